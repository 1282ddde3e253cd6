"""A pull request was closed or merged."""

from collections.abc import Iterator

from bot.github import events
from bot.model.branch_shift import Merge
from bot.store import evaluations, pull_branches, pulls, shifts
from bot.store.database import Connection
from bot.store.schema import Scope
from bot.tasks.context import TaskContext
from bot.tasks.dependents import Refresh
from bot.tasks.feature import Feature, place_of

feature = Feature()


class Close(Refresh):
    """Note that a pull request was closed, and the commit that it made if it was merged."""

    kind = "close"
    merge: Merge | None = None

    @property
    def merge_key(self) -> str:
        return f"{self.pull}:{bool(self.merge)}"


@feature.on(events.PullChanged)
def route(event: events.PullChanged) -> Iterator[Close]:
    if event.action == "closed":
        pull = event.pull_request
        yield Close(**place_of(event), head=pull.source, pull=pull.number, merge=pull.merge)


@feature.handles(Close)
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
