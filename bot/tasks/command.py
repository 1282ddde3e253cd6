"""Who may give which command, and the commands that change a pull request's report."""

import contextlib
from datetime import UTC, datetime, timedelta

from bot.analysis.acceptance import accept
from bot.github import comments
from bot.github.accounts import may_write
from bot.github.errors import Refused
from bot.github.pulls import Pull
from bot.github.pulls import get as get_pull
from bot.model.run import Run
from bot.render import replies
from bot.render.marker import Marker
from bot.services.comparisons import own_runs
from bot.store import commands, pulls
from bot.store.database import Connection
from bot.tasks.context import Work
from bot.tasks.kinds import Answer, Command, Refresh
from bot.tasks.publish import reply
from bot.tasks.refresh import remember, report_sections

# In an hour on one pull request. The author and the maintainers each have their own, so neither can lock out the other.
COMMANDS_PER_HOUR = 20
REFUSALS_PER_HOUR = 5  # after that, a stranger's commands no longer cost a request
CLOCK_SKEW = timedelta(seconds=5)


async def command(work: Work, task: Command) -> None:
    if await work.read(commands.is_done, work.scope, task.comment, "answered"):
        return
    since = datetime.now(UTC) - timedelta(hours=1)
    standing: commands.Standing = "author" if task.by_author else "writer"
    taken = await work.read(
        commands.taken_before, work.scope, task.comment, pull=task.pull, standing=standing, since=since
    )
    refusals = 0 if task.by_author else await work.read(commands.refused_since, work.scope, task.login, since)
    if taken > COMMANDS_PER_HOUR or refusals >= REFUSALS_PER_HOUR:
        return
    if not (task.by_author or await may_write(work.repo, task.login)):
        standing = "stranger"
    await work.write(commands.record, work.scope, task.comment, pull=task.pull, login=task.login, standing=standing)
    if standing == "stranger":
        return

    await _react(work, task)
    if task.verb == "compare" and taken < COMMANDS_PER_HOUR:
        await work.write(work.follow_with, Answer(**dict(task)))
        return
    pull = await get_pull(work.repo, task.pull)
    text = await _carry_out(work, task, pull) if taken < COMMANDS_PER_HOUR else replies.too_many(COMMANDS_PER_HOUR)
    await say(work, task, pull, text)


async def say(work: Work, task: Command, pull: Pull, text: str) -> None:
    """Reply with words rather than a comparison."""
    await reply(work, task, f"{Marker(pull.sha, 'pending', reply_to=task.comment).line()}\n{text}")


async def _react(work: Work, task: Command) -> None:
    """Once, or each attempt would spend the turn that the reply is waiting for."""
    if not await work.read(commands.is_done, work.scope, task.comment, "reacted"):
        await work.turn_to_write(creates=True)
        with contextlib.suppress(Refused):  # the command's comment may be gone already
            await comments.react(work.repo, task.comment, "eyes")
        await work.write(commands.set_done, work.scope, task.comment, "reacted")


async def _carry_out(work: Work, task: Command, pull: Pull) -> str:
    match task.verb:
        case "mute" | "unmute":
            await work.write(_set_muted, work, task, pull)
            return replies.MUTED if task.verb == "mute" else replies.UNMUTED
        case "accept" if task.by_author and not await may_write(work.repo, task.login):
            return replies.NEEDS_WRITE_ACCESS
        case "accept":
            return await _accept(work, task, pull)
    return replies.HELP


def _set_muted(connection: Connection, work: Work, task: Command, pull: Pull) -> None:
    state = remember(connection, work.scope, pull)
    pulls.set_muted(connection, work.scope, pull.number, task.verb == "mute", task.comment)
    work.follow_with(connection, Refresh.of(state))


async def _accept(work: Work, task: Command, pull: Pull) -> str:
    # If an earlier attempt got this far, the findings are accepted already and no longer open.
    accepted = await work.read(pulls.accepted, work.scope, pull.number, task.comment)
    if not accepted:
        installation = work.scope.installation
        config, _ = await work.services.settings_files.read(work.repo, pull.repository, installation, fresh=True)
        sections, _ = await report_sections(work, pull, await own_runs(work.archive, pull), config)
        reports = [section.report for section in sections if section.report.run.sha == pull.sha]
        if any(report.has_findings and _came_after(report.run, task) for report in reports):
            return replies.NEWER_FINDINGS
        accepted = {report.run.workflow_id: found for report in reports if (found := accept(report, task.login))}

        def record(connection: Connection) -> None:
            state = remember(connection, work.scope, pull)
            for workflow, findings in accepted.items():
                pulls.accept(connection, work.scope, pull.number, workflow, task.comment, findings)
            work.follow_with(connection, Refresh.of(state))

        await work.write(record)
    return replies.accepted([finding for findings in accepted.values() for finding in findings], task.login, pull.sha)


def _came_after(run: Run, task: Command) -> bool:
    """A command can be carried out hours after it was written, and must not accept what its writer never saw."""
    return all(moment and moment > task.written + CLOCK_SKEW for moment in (run.finished, run.collected))
