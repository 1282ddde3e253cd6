"""Writes comments, each exactly once.

GitHub has no idempotency key, and a request that got no answer may have been carried out. So the pull request
itself is the record: before every write, its comments are listed and ours are told by author and marker.
"""

import contextlib
import hashlib
from datetime import datetime, timedelta

import structlog

from bot.github import comments
from bot.github.comments import Comment
from bot.github.errors import NotFound
from bot.render.marker import Marker
from bot.store import commands, pulls
from bot.store.pulls import PullState
from bot.tasks.context import TaskContext
from bot.tasks.kinds import Command

NO_REPORT = ""

log = structlog.get_logger(__name__)


async def publish(
    context: TaskContext, pull: PullState, body: str, *, create: bool, look_again: datetime | None
) -> bool:
    """Whether the pull request has a report afterwards."""
    digest = hashlib.sha256(body.encode()).hexdigest()
    if pull.digest == NO_REPORT and not create:
        return False
    if pull.digest != digest and not await _write_report(context, pull.number, body, create):
        digest, look_again = NO_REPORT, None
    if (digest, look_again) != (pull.digest, pull.look_again):
        await context.write(pulls.set_report, context.scope, pull.number, digest, look_again)
    return bool(digest)


async def _write_report(context: TaskContext, number: int, body: str, create: bool) -> bool:
    """Whether there is a report afterwards."""
    if report := await _remove_duplicates(context, await _list_own_comments(context, number)):
        with contextlib.suppress(NotFound):  # deleted a moment ago
            await _edit(context, number, report, body)
            return True
    if not create:
        return False
    await context.wait_for_write_slot(creates=True)
    await context.write(pulls.record_post_attempt, context.scope, number)
    await comments.create(context.repo, number, body)
    context.commented()
    log.info("report created")
    # Another attempt, given up for lost or on a replica taken for dead, may have come through meanwhile.
    rivalled = await context.read(pulls.posts, context.scope, number) > 1
    if rivalled and (report := await _remove_duplicates(context, await _list_own_comments(context, number))):
        await _edit(context, number, report, body)
    return True


async def _edit(context: TaskContext, number: int, report: Comment, body: str) -> None:
    if report.body == body:
        return
    await context.wait_for_write_slot()
    await context.write(pulls.record_edit_attempt, context.scope, number)
    await comments.edit(context.repo, report.id, body)
    context.commented()
    log.info("report edited")


async def reply(context: TaskContext, command: Command, body: str) -> None:
    since = command.written - timedelta(seconds=1)
    if not await _remove_duplicates(context, await _list_own_comments(context, command.pull, command.comment, since)):
        await context.wait_for_write_slot(creates=True)
        await comments.create(context.repo, command.pull, body)
        context.commented()
        log.info("command answered", verb=command.verb)
        if context.stored.failures:
            await _remove_duplicates(context, await _list_own_comments(context, command.pull, command.comment, since))
    await context.write(commands.set_done, context.scope, command.comment, "answered")


async def _list_own_comments(
    context: TaskContext, number: int, reply_to: int | None = None, since: datetime | None = None
) -> list[Comment]:
    marked = [
        comment
        for comment in await comments.list_bot_comments(context.repo, number, since)
        if (marker := Marker.read(comment.body or "")) and marker.reply_to == reply_to
    ]
    if not marked:
        return []
    identity = await context.services.app.identity()
    return [comment for comment in marked if comment.is_by(identity)]


async def _remove_duplicates(context: TaskContext, copies: list[Comment]) -> Comment | None:
    """The first, after removing the rest."""
    for later in copies[1:]:
        await context.wait_for_write_slot()
        with contextlib.suppress(NotFound):
            await comments.delete(context.repo, later.id)
        log.warning("duplicate comment removed", comment=later.id)
    return copies[0] if copies else None
