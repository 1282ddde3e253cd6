"""Finds the bot's own comments on a pull request, by author and marker.

GitHub has no idempotency key, and a request that got no answer may have been carried out. So the pull request
itself is the record of what was posted, and its comments are listed before every creation.
"""

import contextlib
from datetime import datetime

import structlog

from bot.github import comments
from bot.github.comments import Comment
from bot.github.errors import NotFound, Refused, Unavailable
from bot.render.marker import Marker
from bot.store.pulls import PullState
from bot.tasks.context import TaskContext

log = structlog.get_logger(__name__)


async def list_comments_early(context: TaskContext, pull: PullState) -> None:
    """Publishing for the first time starts with this request, so it can be made while the report is computed."""
    if pull.digest is None and not (pull.comment or pull.posts or pull.queued_report or pull.muted):
        with contextlib.suppress(Unavailable, Refused):  # then publishing asks again
            context.early_listings[pull.number] = await comments.list_bot_comments(context.repo, pull.number)


async def find_own_comment(
    context: TaskContext, pull: int, reply_to: int | None = None, since: datetime | None = None
) -> Comment | None:
    """The report, or the reply to a command. If it was posted more than once, the later copies are removed."""
    listed = context.early_listings.pop(pull, None)
    marked = [
        comment
        for comment in (await comments.list_bot_comments(context.repo, pull, since) if listed is None else listed)
        if (marker := Marker.read(comment.body or "")) and marker.reply_to == reply_to
    ]
    if not marked:
        return None
    identity = await context.services.app.identity()
    copies = [comment for comment in marked if comment.is_by(identity)]
    for later in copies[1:]:
        await context.wait_for_write_slot()
        with contextlib.suppress(NotFound):
            await comments.delete(context.repo, later.id)
        log.warning("duplicate comment removed", comment=later.id)
    return copies[0] if copies else None
