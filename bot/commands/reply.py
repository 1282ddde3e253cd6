"""Reacts to a command and replies to it, each exactly once."""

import contextlib
from collections.abc import Sequence
from datetime import datetime, timedelta

import structlog

from bot.commands import store as commands
from bot.commands.parsing import Verb
from bot.commands.replies import Reply
from bot.github import comments
from bot.github.errors import Refused
from bot.github.pulls import Pull
from bot.queue.task import Task
from bot.render.marker import Marker
from bot.store import pulls
from bot.store.database import Connection
from bot.tasks.context import TaskContext
from bot.tasks.publish import find_own_comment

# The share of an installation's burst of creations that people without write access leave for everything else.
CONTRIBUTORS_RESERVE = 0.5

log = structlog.get_logger(__name__)


class CommandTask(Task):
    """Work on one slash command."""

    pull: int
    comment: int
    written: datetime
    login: str
    by_author: bool
    verb: Verb
    ref: str = ""
    names: tuple[str, ...] = ()
    reason: str = ""
    unknown: str = ""
    may_write: bool = False  # until GitHub has been asked

    @property
    def lane(self) -> str:
        """One for each person on each pull request, so that nobody's commands wait for another's."""
        return f"{self.kind}-{self.repository}-{self.pull}-{self.login}"

    @property
    def subject(self) -> dict[str, str | int]:
        return super().subject | {"pull": self.pull, "comment": self.comment}


async def react(context: TaskContext, command: CommandTask) -> None:
    if not await context.read(commands.is_done, context.scope, command.comment, "reacted"):
        await _wait_for_turn(context, command)
        with contextlib.suppress(Refused):  # the command's comment may be gone already
            await comments.react(context.repo, command.comment, "eyes")
        await context.write(commands.set_done, context.scope, command.comment, "reacted")


async def reply(context: TaskContext, command: CommandTask, body: str, shows: Sequence[str]) -> None:
    since = command.written - timedelta(seconds=1)
    await _wait_for_turn(context, command)  # first, or the listing could be minutes old
    if not await find_own_comment(context, command.pull, command.comment, since):
        await comments.create(context.repo, command.pull, body)
        context.commented()
        log.info("command answered", verb=command.verb)
        # An earlier POST that timed out may also have created a reply. Remove duplicates.
        await find_own_comment(context, command.pull, command.comment, since)

    def record(connection: Connection) -> None:
        commands.set_done(connection, context.scope, command.comment, "answered")
        if shows:
            pulls.set_shown(connection, context.scope, command.pull, shows, replaces=False)

    await context.write(record)


async def reply_with_text(context: TaskContext, command: CommandTask, pull: Pull, answer: Reply) -> None:
    """Reply with words rather than a comparison."""
    marker = Marker(pull.sha, "pending", reply_to=command.comment)
    await reply(context, command, f"{marker.line()}\n{answer.text}", answer.shows)


async def _wait_for_turn(context: TaskContext, command: CommandTask) -> None:
    """Each maintainer has a place in the line of writes. Everybody else shares one, however much they ask."""
    if command.may_write:
        await context.queue_for_creation(command.login)
    else:
        await context.queue_for_creation(None, reserve=CONTRIBUTORS_RESERVE)
