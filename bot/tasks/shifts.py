"""After a run of a base branch: looks for lasting shifts, and queues what follows from them."""

from dataclasses import dataclass

import structlog

from bot.model.run import RunSummary
from bot.queue.task import Task
from bot.services.shifts import find_branch_changes, save_branch_changes
from bot.store import shifts
from bot.store.database import Connection
from bot.tasks.context import TaskContext
from bot.tasks.dependents import Announce, revise_pulls_into
from bot.tasks.feature import Feature

MAX_LOG_RETRIES = 4  # then a slowdown is judged without knowing the runner images

feature = Feature()
log = structlog.get_logger(__name__)


@dataclass(frozen=True)
class BranchBuilt:
    """An event: a run of a base branch was stored or, without a `run`, its history was fetched."""

    workflow_id: int
    branch: str
    run: RunSummary | None = None


class BranchChanged:
    """An event: what is on record about a base branch has changed."""


class BaseBranchTask(Task):
    """Work on one workflow's runs on a base branch."""

    workflow_id: int
    branch: str

    @property
    def lane(self) -> str:
        return self.kind  # just one, since the changes of one repository bear on those of the others

    @property
    def merge_key(self) -> str:
        return f"{self.workflow_id}:{self.branch}"

    @property
    def subject(self) -> dict[str, str | int]:
        return super().subject | {"workflow": self.workflow_id, "branch": self.branch}


class FindShifts(BaseBranchTask):
    """Look for lasting shifts."""

    kind = "shifts"


@feature.listens(BranchBuilt)
def look_again(connection: Connection, context: TaskContext, built: BranchBuilt) -> None:
    context.enqueue(connection, context.task(FindShifts, workflow_id=built.workflow_id, branch=built.branch))


@feature.handles(FindShifts)
async def look_for_shifts(context: TaskContext, task: FindShifts) -> None:
    insist, reviewers = context.stored.failures < MAX_LOG_RETRIES, context.services.features.shift_reviewers
    found = await find_branch_changes(
        context.run_repository, task.workflow_id, task.branch, context.read_config, reviewers, insist=insist
    )

    def record(connection: Connection) -> None:
        """A shift and the task that announces it are stored together, so that no kill can part them."""
        update = save_branch_changes(connection, context.scope, task.workflow_id, task.branch, found)
        for merge, is_new in update.notices.items():
            context.enqueue(connection, Announce.to(context, merge, may_create=is_new))
        if update.has_changed:
            context.notify(connection, BranchChanged())
        for slowdown in update.new_slowdowns:
            log.info("slowdown found", began=slowdown.began.isoformat(), blame=slowdown.blame)
            revise_pulls_into(
                connection, context, task.branch, task.workflow_id, seen_since=slowdown.began, only_findings=True
            )
        for scope, other in update.coinciding:
            place = dict(repository=scope.repository, repository_name="")
            context.enqueue(
                connection, context.task(FindShifts, **place, workflow_id=other.workflow_id, branch=other.branch)
            )

    if found or await context.read(shifts.changes_of_workflow, context.scope, task.workflow_id, task.branch):
        await context.write(record)
