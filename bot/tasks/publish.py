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
from bot.tasks.context import Work
from bot.tasks.kinds import Command

NO_REPORT = ""

log = structlog.get_logger(__name__)


async def publish(work: Work, pull: PullState, body: str, *, create: bool, look_again: datetime | None) -> None:
    digest = hashlib.sha256(body.encode()).hexdigest()
    if pull.digest == NO_REPORT and not create:
        return
    if pull.digest != digest and not await _write_report(work, pull.number, body, create):
        digest, look_again = NO_REPORT, None
    if (digest, look_again) != (pull.digest, pull.look_again):
        await work.write(pulls.set_report, work.scope, pull.number, digest, look_again)


async def _write_report(work: Work, number: int, body: str, create: bool) -> bool:
    """Whether there is a report afterwards."""
    if report := await _only(work, await _ours(work, number)):
        with contextlib.suppress(NotFound):  # deleted a moment ago
            await _edit(work, number, report, body)
            return True
    if not create:
        return False
    await work.turn_to_write(creates=True)
    await work.write(pulls.about_to_post, work.scope, number)
    await comments.create(work.repo, number, body)
    work.commented()
    log.info("report created")
    # Another attempt, given up for lost or on a replica taken for dead, may have come through meanwhile.
    rivalled = await work.read(pulls.posts, work.scope, number) > 1
    if rivalled and (report := await _only(work, await _ours(work, number))):
        await _edit(work, number, report, body)
    return True


async def _edit(work: Work, number: int, report: Comment, body: str) -> None:
    if report.body == body:
        return
    await work.turn_to_write()
    await work.write(pulls.about_to_edit, work.scope, number)
    await comments.edit(work.repo, report.id, body)
    work.commented()
    log.info("report edited")


async def reply(work: Work, command: Command, body: str) -> None:
    since = command.written - timedelta(seconds=1)
    if not await _only(work, await _ours(work, command.pull, command.comment, since)):
        await work.turn_to_write(creates=True)
        await comments.create(work.repo, command.pull, body)
        work.commented()
        log.info("command answered", verb=command.verb)
        if work.stored.failures:
            await _only(work, await _ours(work, command.pull, command.comment, since))
    await work.write(commands.set_done, work.scope, command.comment, "answered")


async def _ours(work: Work, number: int, reply_to: int | None = None, since: datetime | None = None) -> list[Comment]:
    marked = [
        comment
        for comment in await comments.by_bots(work.repo, number, since)
        if (marker := Marker.read(comment.body or "")) and marker.reply_to == reply_to
    ]
    if not marked:
        return []
    identity = await work.services.app.identity()
    return [comment for comment in marked if comment.is_by(identity)]


async def _only(work: Work, copies: list[Comment]) -> Comment | None:
    """The first, after removing the rest."""
    for later in copies[1:]:
        await work.turn_to_write()
        with contextlib.suppress(NotFound):
            await comments.delete(work.repo, later.id)
        log.warning("duplicate comment removed", comment=later.id)
    return copies[0] if copies else None
