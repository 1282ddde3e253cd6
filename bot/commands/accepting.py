"""`/ci-compare accept` and `unaccept`."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta

from bot.analysis.acceptance import accept_findings, digest_of, list_acceptable
from bot.commands import replies
from bot.commands.names import Choice, select
from bot.commands.replies import Reply
from bot.commands.reply import CommandTask
from bot.config import Config
from bot.github.pulls import Pull
from bot.model.finding import Accepted, AnyFinding
from bot.services.evaluation import evaluate_pull, load_overview, save_evaluation
from bot.store import pulls
from bot.store.database import Connection
from bot.store.pulls import PullState
from bot.store.schema import Scope
from bot.tasks.context import TaskContext

CLOCK_SKEW = timedelta(seconds=5)


async def accept(context: TaskContext, task: CommandTask, pull: Pull, state: PullState, config: Config) -> Reply:
    scope = context.scope
    await context.write(save_evaluation, scope, pull, await evaluate_pull(context.run_repository, pull, config))
    overview = await context.read(load_overview, scope, state)
    findings = list_acceptable(overview)
    named, unknown = select([Choice(one, one.key, one.subjects) for one in findings], task.names)
    if unknown or task.unknown:
        choices = [Choice(one, one.key, one.subjects).name for one in findings if one.is_open]
        return Reply(replies.unknown_names("accept", task.unknown or unknown[0], choices))
    wanted = [finding for finding in named if finding.is_open]
    unseen = await context.read(_list_unseen, scope, task, state, wanted)
    seen = [finding for finding in wanted if finding not in unseen]
    if (accepted := await context.write(_record, scope, task, seen)) is None:
        return Reply(replies.overruled_by("unaccept"))
    return replies.accepted(accepted, unseen, overview)


def _list_unseen(
    connection: Connection, scope: Scope, task: CommandTask, state: PullState, findings: Sequence[AnyFinding]
) -> list[AnyFinding]:
    """Those that the command's writer cannot have read: the comment was muted, or has changed since."""
    shown = pulls.get_shown(connection, scope, task.pull)
    if shown is None:  # a comment from before 0.2.0 has no record
        return [] if state.digest and not state.muted else list(findings)
    seen = {digest for digest, since in shown.items() if since <= task.written + CLOCK_SKEW}
    return [finding for finding in findings if digest_of(finding) not in seen]


def _record(
    connection: Connection, scope: Scope, task: CommandTask, findings: Sequence[AnyFinding]
) -> list[Accepted] | None:
    """What this command has accepted, in this try or an earlier one. None if it is overruled."""
    if not pulls.record_accept(connection, scope, task.pull, task.comment):
        return None
    for workflow in {finding.workflow_id for finding in findings}:
        entries = accept_findings((one for one in findings if one.workflow_id == workflow), task.login, task.reason)
        pulls.accept(connection, scope, task.pull, workflow, task.comment, entries)
    by_workflow = pulls.accepted(connection, scope, task.pull, task.comment)
    return [entry for entries in by_workflow.values() for entry in entries]


def unaccept(connection: Connection, scope: Scope, task: CommandTask, state: PullState) -> Reply:
    if state.unaccepted_as_of == task.comment:  # an earlier try did it, and failed to reply
        return Reply(replies.UNACCEPTED)
    by_finding = defaultdict(list)
    for workflow, entries in pulls.accepted(connection, scope, task.pull).items():
        for entry in entries:
            by_finding[workflow, entry.finding or entry.name].append(entry)
    # Of one finding that was accepted at several sizes, a name takes back all.
    choices = [
        Choice(entries, key, list({entry.name: entry for entry in entries}.values()))
        for (_, key), entries in by_finding.items()
    ]
    named, unknown = select(choices, task.names)
    if unknown or task.unknown:
        return Reply(replies.unknown_names("unaccept", task.unknown or unknown[0], [one.name for one in choices]))
    taken_back = [entry for entries in named for entry in entries]
    if not pulls.unaccept(connection, scope, task.pull, task.comment, taken_back):
        return Reply(replies.overruled_by("accept"))
    return Reply(replies.unaccepted(taken_back))
