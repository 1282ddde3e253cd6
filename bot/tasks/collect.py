"""A run has finished: store it before GitHub hides or deletes any of it."""

from dataclasses import replace

from bot.analysis.baseline import PULL_EVENTS
from bot.github import pulls
from bot.github.details import fetch_run
from bot.github.runs import RunSummary
from bot.services.run_repository import is_up_to_date
from bot.store.database import Connection
from bot.tasks.context import TaskContext
from bot.tasks.kinds import Collect, Refresh

MAX_LAG_RETRIES = 6  # failures, about a minute; after that the run is stored as incomplete


async def collect(context: TaskContext, task: Collect) -> None:
    summary = await _with_its_branch(context, task.header)
    stored = next(iter(await context.run_repository.load([summary.run])), None)
    if stored and is_up_to_date(stored, summary.run):
        run = replace(stored, workflow=summary.run.workflow)  # with `run-name`, only the webhook has the real one
    else:
        run = await fetch_run(context.repo, summary, insist=context.stored.failures < MAX_LAG_RETRIES)

    def store(connection: Connection) -> None:
        context.run_repository.save(connection, run)
        if summary.run.event in PULL_EVENTS and summary.owner and summary.run.branch:
            context.enqueue(connection, context.task(Refresh, head=summary.head))

    await context.write(store)


async def _with_its_branch(context: TaskContext, summary: RunSummary) -> RunSummary:
    """A run may name no repository or branch. Then only its commit leads to the pull request."""
    if (summary.owner and summary.run.branch) or summary.run.event != "pull_request":
        return summary
    for pull in await pulls.list_recent(context.repo, state="open"):
        if pull.sha == summary.run.sha:
            head = pull.source
            return replace(summary, owner=head.owner, run=replace(summary.run, fork=head.fork, branch=head.branch))
    return summary
