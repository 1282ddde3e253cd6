"""A pull request was closed or merged."""

from bot.store import evaluations, pull_branches, pulls, shifts
from bot.store.database import Connection
from bot.store.schema import Scope
from bot.tasks.context import TaskContext
from bot.tasks.kinds import Close


async def close(context: TaskContext, task: Close) -> None:
    """A merge is for good. If this webhook is late and the pull request is open again, its next refresh says so."""

    def record(connection: Connection) -> None:
        shifts.save_merges(connection, context.scope, [task.merge] if task.merge else [])
        record_closed(connection, context.scope, task.pull)

    await context.write(record)


def record_closed(connection: Connection, scope: Scope, pull: int) -> None:
    pull_branches.set_closed(connection, scope, pull)
    latest = evaluations.latest(connection, scope, pull)
    if latest and latest.silent_because == "pending":
        evaluations.set_silent_because(connection, scope, pull, "closed")
    pulls.touch(connection, scope, pull)  # a report that waits for its turn is then thought over, and not just posted
