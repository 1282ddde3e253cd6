"""Who may give which command, and the commands that change a pull request's report."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from bot.analysis.acceptance import accept_findings
from bot.commands import replies
from bot.commands import store as commands
from bot.commands.answer import Answer
from bot.commands.parsing import parse_command
from bot.commands.reply import CommandTask, react, reply_with_text
from bot.github import events
from bot.github.accounts import may_write
from bot.github.pulls import Pull
from bot.github.pulls import get as get_pull
from bot.model.run import Run
from bot.services.evaluation import load_overview, save_pull
from bot.store import pulls
from bot.store.database import Connection
from bot.tasks.context import TaskContext
from bot.tasks.dependents import Refresh
from bot.tasks.feature import Feature, place_of

# In an hour on one pull request. The author and the maintainers each have their own, so neither can lock out the other.
COMMANDS_PER_HOUR = 20
REFUSALS_PER_HOUR = 5  # after that, a stranger's commands no longer cost a request
CLOCK_SKEW = timedelta(seconds=5)

feature = Feature()


class Command(CommandTask):
    """Check who gave a slash command, acknowledge it, and carry it out unless it is a comparison."""

    kind = "pull_command"


@feature.on(events.Commented, is_slow=True)  # a stranger's Markdown can be slow to parse
def route(event: events.Commented) -> Iterator[Command]:
    issue, comment, user = event.issue, event.comment, event.comment.user
    if issue.pull_request is not None and user and not user.is_bot and (given := parse_command(comment.body or "")):
        yield Command(
            **place_of(event),
            pull=issue.number,
            comment=comment.id,
            written=comment.created_at,
            login=user.login,
            by_author=bool(issue.user and issue.user.login == user.login),
            verb=given.verb,
            ref=given.ref,
        )


@feature.handles(Command)
async def command(context: TaskContext, task: Command) -> None:
    if await context.read(commands.is_done, context.scope, task.comment, "answered"):
        return
    since = datetime.now(UTC) - timedelta(hours=1)
    role: commands.Role = "author" if task.by_author else "writer"
    taken = await context.read(
        commands.count_before, context.scope, task.comment, pull=task.pull, role=role, since=since
    )
    refusals = 0 if task.by_author else await context.read(commands.count_refused, context.scope, task.login, since)
    if taken > COMMANDS_PER_HOUR or refusals >= REFUSALS_PER_HOUR:
        return
    task = task.model_copy(update={"may_write": await may_write(context.repo, task.login)})
    if not (task.by_author or task.may_write):
        role = "stranger"
    await context.write(commands.record, context.scope, task.comment, pull=task.pull, login=task.login, role=role)
    if role == "stranger":
        return

    if task.verb == "compare" and taken < COMMANDS_PER_HOUR:
        await react(context, task)
        await context.write(context.enqueue, Answer(**dict(task)))
        return
    # The command takes effect at once. Only its reaction and its reply wait for their turns.
    pull = await get_pull(context.repo, task.pull)
    text = await _carry_out(context, task, pull) if taken < COMMANDS_PER_HOUR else replies.too_many(COMMANDS_PER_HOUR)
    await react(context, task)
    await reply_with_text(context, task, pull, text)


async def _carry_out(context: TaskContext, task: Command, pull: Pull) -> str:
    match task.verb:
        case "mute" | "unmute":
            await context.write(_set_muted, context, task, pull)
            return replies.MUTED if task.verb == "mute" else replies.UNMUTED
        case "accept" | "unaccept" if not task.may_write:
            return replies.needs_write_access(task.verb)
        case "accept":
            return await _accept(context, task, pull)
        case "unaccept":
            return await context.write(_unaccept, context, task, pull)
    return replies.HELP


def _unaccept(connection: Connection, context: TaskContext, task: Command, pull: Pull) -> str:
    context.enqueue(connection, Refresh.of(save_pull(connection, context.scope, pull)))
    if not pulls.unaccept(connection, context.scope, pull.number, task.comment):
        return replies.overruled_by("accept")
    return replies.UNACCEPTED


def _set_muted(connection: Connection, context: TaskContext, task: Command, pull: Pull) -> None:
    state = save_pull(connection, context.scope, pull)
    pulls.set_muted(connection, context.scope, pull.number, task.verb == "mute", task.comment)
    context.enqueue(connection, Refresh.of(state).model_copy(update={"after_mute": task.verb == "mute"}))


async def _accept(context: TaskContext, task: Command, pull: Pull) -> str:
    # If an earlier attempt got this far, the findings are accepted already and no longer open.
    accepted = await context.read(pulls.accepted, context.scope, pull.number, task.comment)
    if not accepted:
        overview = await context.read(load_overview, context.scope, await context.write(save_pull, context.scope, pull))
        if any(result.has_findings and _came_after(result.run, task) for result in overview.judged):
            return replies.NEWER_FINDINGS
        for finding in overview.open_findings:
            if entries := accept_findings([finding], task.login):
                accepted.setdefault(finding.workflow_id, []).extend(entries)

        def record(connection: Connection) -> bool:
            context.enqueue(connection, Refresh.of(save_pull(connection, context.scope, pull)))
            if not pulls.record_accept(connection, context.scope, pull.number, task.comment):
                return False
            for workflow, findings in accepted.items():
                pulls.accept(connection, context.scope, pull.number, workflow, task.comment, findings)
            return True

        if not await context.write(record):
            return replies.overruled_by("unaccept")
    return replies.accepted([finding for findings in accepted.values() for finding in findings], task.login, pull.sha)


def _came_after(run: Run, task: Command) -> bool:
    """A command can be carried out hours after it was written, and must not accept what its writer never saw."""
    return all(moment and moment > task.written + CLOCK_SKEW for moment in (run.finished, run.collected))
