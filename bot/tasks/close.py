"""A pull request was closed or merged."""

from collections.abc import Iterable
from dataclasses import replace

from bot.store import evaluations, pull_branches, shifts
from bot.store.database import Connection
from bot.store.pull_branches import PullBranches
from bot.store.schema import Scope
from bot.tasks.context import TaskContext
from bot.tasks.kinds import Close


async def close(context: TaskContext, task: Close) -> None:
    """A merge is for good. If this webhook is late and the pull request is open again, its next refresh says so."""

    def record(connection: Connection) -> None:
        shifts.save_merges(connection, context.scope, [task.merge] if task.merge else [])
        known = pull_branches.from_branch(connection, context.scope, task.head.fork, task.head.branch)
        record_closed(connection, context.scope, (one for one in known if one.pull == task.pull))

    await context.write(record)


def record_closed(connection: Connection, scope: Scope, closed: Iterable[PullBranches]) -> None:
    for one in closed:
        pull_branches.save(connection, scope, replace(one, is_open=False))
        latest = evaluations.latest(connection, scope, one.pull)
        if latest and latest.silent_because == "pending":
            evaluations.set_silent_because(connection, scope, one.pull, "closed")
