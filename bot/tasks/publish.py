"""Creates and edits a pull request's one comment.

GitHub has no idempotency key, and a request that got no answer may have been carried out. So the pull request
itself is the record of what was posted, and its comments are listed before every creation.

A comment whose turn to be written is far off is stored with its pull request, and a `Publish` task writes it later.
That task shares a lane with the branch's refreshes, so the two never write at the same time.
"""

import contextlib
import hashlib
from datetime import datetime

import structlog

from bot.github import comments
from bot.github.comments import Comment
from bot.github.errors import NotFound, Refused, Unavailable
from bot.render.marker import Marker
from bot.store import limits, pulls, results, tasks
from bot.store.database import Connection
from bot.store.pulls import NO_COMMENT, PullState, RenderedComment
from bot.tasks.context import TaskContext, WriteSlotTooFar
from bot.tasks.dependents import BranchTask, Refresh
from bot.tasks.feature import Feature

MAX_QUEUE_DELAY_SECONDS = 600  # the comments ahead may be withdrawn, so look again this often

feature = Feature()
log = structlog.get_logger(__name__)


class _MuteChanged(Exception):
    """The comment was muted or unmuted since it was rendered. That command queued a refresh of its own."""


async def publish(context: TaskContext, pull: PullState, rendered: RenderedComment) -> bool:
    """Whether the pull request has a comment afterwards, or is queued to get one. Call it from a refresh's lane."""
    try:
        return await _bring_up_to_date(context, pull, rendered)
    except WriteSlotTooFar:
        await context.write(_queue, context, pull, rendered)
        return True


def _queue(connection: Connection, context: TaskContext, pull: PullState, rendered: RenderedComment) -> None:
    pulls.queue_comment(connection, context.scope, pull.number, rendered)
    context.enqueue(connection, context.task(Publish, head=Refresh.of(pull).head, pull=pull.number))


class Publish(BranchTask):
    """Write a comment that was rendered earlier, and has waited for its turn."""

    kind = "publish"
    pull: int

    @property
    def merge_key(self) -> str:
        return str(self.pull)

    @property
    def subject(self) -> dict[str, str | int]:
        return super().subject | {"pull": self.pull}


@feature.handles(Publish)
async def publish_queued(context: TaskContext, task: Publish) -> None:
    pull = await context.read(pulls.get, context.scope, task.pull)
    if not (pull and (rendered := pull.queued_comment)):
        return
    is_overtaken = rendered.as_of != pull.touched  # by a command, or by a refresh that did not replace it
    config = await context.read_config()
    if is_overtaken or config.comment == "never" or not (pull.is_open or config.after_merge):
        await context.write(_refresh_instead, context, pull, rendered)
        return
    try:
        await _bring_up_to_date(context, pull, rendered)
    except WriteSlotTooFar as wait:
        # Come back when those ahead have had their turns, or every waiting comment would wake at each turn.
        ahead = await context.read(tasks.count_ahead, context.stored)
        gap = limits.CREATION_COST if wait.creates else limits.WRITE_GAP
        wait.seconds += min(ahead * gap.total_seconds(), MAX_QUEUE_DELAY_SECONDS)
        raise
    except Refused:
        if not pull.digest:
            await context.write(pulls.set_silent_because, context.scope, pull.number, "refused")
        # `ci-compare tasks --retry` may come days later, and must then refresh rather than post this text.
        await context.write(pulls.touch, context.scope, pull.number)
        raise


def _refresh_instead(connection: Connection, context: TaskContext, pull: PullState, rendered: RenderedComment) -> None:
    pulls.queue_comment(connection, context.scope, pull.number, None)
    refresh = Refresh.of(pull, may_create=rendered.create)
    context.enqueue(connection, refresh.model_copy(update={"after_mute": pull.muted}))


async def _bring_up_to_date(context: TaskContext, pull: PullState, rendered: RenderedComment) -> bool:
    digest = hashlib.sha256(rendered.body.encode()).hexdigest()
    if pull.digest == NO_COMMENT and not rendered.create:
        digest = NO_COMMENT
    elif pull.digest != digest:
        try:
            if not await _write(context, pull, rendered):
                digest = NO_COMMENT
        except _MuteChanged:
            return bool(pull.digest)
    look_again = rendered.look_again if digest else None
    if (digest, look_again) != (pull.digest, pull.look_again) or pull.queued_comment:

        def record(connection: Connection) -> None:
            pulls.set_published(connection, context.scope, pull.number, digest, look_again)
            if digest:
                pulls.set_shown(connection, context.scope, pull.number, rendered.shows)

        await context.write(record)
    return bool(digest)


async def _write(context: TaskContext, pull: PullState, rendered: RenderedComment) -> bool:
    """Whether there is a comment afterwards. Waiting for a turn comes before any request that it would repeat."""
    if pull.comment:
        await context.wait_for_write_slot()
        with contextlib.suppress(NotFound):
            await _edit(context, pull, pull.comment, rendered.body, may_be_gone=True)
            return True
    likely_to_create = rendered.create and not (pull.comment or pull.digest)
    if likely_to_create:
        await context.wait_for_write_slot(creates=True)
    if found := await find_own_comment(context, pull.number):
        await context.write(pulls.set_comment, context.scope, pull.number, found.id)
        await _edit_if_different(context, pull, found, rendered.body)
        return True
    if not likely_to_create:
        await context.write(pulls.set_comment, context.scope, pull.number, None)
        if not rendered.create:
            return False
        await context.wait_for_write_slot(creates=True)
    await _create(context, pull, rendered.body)
    return True


async def _create(context: TaskContext, pull: PullState, body: str) -> None:
    if not await context.write(pulls.record_post_attempt, context.scope, pull):
        raise _MuteChanged
    created = await comments.create(context.repo, pull.number, body)
    context.commented()
    log.info("comment created")
    if await context.write(pulls.set_comment_if_only_post, context.scope, pull.number, created.id):
        return
    # An earlier POST that timed out may also have created a comment. Remove duplicates now and, by not recording
    # this comment's id, once more before the next edit.
    if first := await find_own_comment(context, pull.number):
        await _edit_if_different(context, pull, first, body)


async def _edit_if_different(context: TaskContext, pull: PullState, found: Comment, body: str) -> None:
    if found.body != body:
        await context.wait_for_write_slot()
        await _edit(context, pull, found.id, body)


async def _edit(context: TaskContext, pull: PullState, comment: int, body: str, *, may_be_gone: bool = False) -> None:
    if not await context.write(pulls.record_edit_attempt, context.scope, pull):
        raise _MuteChanged
    await comments.edit(context.repo.expecting_not_found() if may_be_gone else context.repo, comment, body)
    context.commented()
    log.info("comment edited")


async def list_comments_early(context: TaskContext, pull: PullState) -> None:
    """Publishing for the first time starts with this request, so it can be made while the result is computed.

    A repository's first result waits for history, and then the listing would be wasted.
    """
    is_first = pull.digest is None and not (pull.comment or pull.posts or pull.queued_comment or pull.muted)
    if is_first and await context.read(results.exist, context.scope):
        with contextlib.suppress(Unavailable, Refused):  # then publishing asks again
            context.early_listings[pull.number] = await comments.list_bot_comments(context.repo, pull.number)


async def find_own_comment(
    context: TaskContext, pull: int, reply_to: int | None = None, since: datetime | None = None
) -> Comment | None:
    """The bot's comment, or its reply to a command. If it was posted more than once, the later copies are removed."""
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
