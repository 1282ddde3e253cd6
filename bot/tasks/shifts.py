"""After a run of a base branch: looks for lasting shifts, and queues what follows from them."""

import structlog

from bot.github.pulls import SourceBranch
from bot.services.shifts import find_branch_shifts, save_branch_shifts
from bot.store import shifts
from bot.store.database import Connection
from bot.tasks.context import TaskContext
from bot.tasks.dependents import refresh_pulls_into
from bot.tasks.kinds import Announce, FindShifts

log = structlog.get_logger(__name__)


async def look_for_shifts(context: TaskContext, task: FindShifts) -> None:
    found = await find_branch_shifts(context.run_repository, task.workflow_id, task.branch, context.read_config)

    def record(connection: Connection) -> None:
        """A shift and the task that announces it are stored together, so that no kill can part them."""
        update = save_branch_shifts(connection, context.scope, task.workflow_id, task.branch, found)
        for merge in update.notices:
            head = SourceBranch(merge.fork, merge.owner, merge.branch)
            context.enqueue(connection, context.task(Announce, head=head, pull=merge.pull))
        for slowdown in update.new_slowdowns:
            log.info("slowdown found", began=slowdown.began.isoformat(), blame=slowdown.blame)
            refresh_pulls_into(connection, context, task.branch, seen_since=slowdown.began, only_findings=True)
        for scope, other in update.coinciding:
            place = dict(repository=scope.repository, repository_name="")
            context.enqueue(
                connection, context.task(FindShifts, **place, workflow_id=other.workflow_id, branch=other.branch)
            )

    if found or await context.read(shifts.of_workflow, context.scope, task.workflow_id, task.branch):
        await context.write(record)
