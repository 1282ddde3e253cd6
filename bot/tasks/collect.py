"""A run has finished: store it before GitHub hides or deletes any of it."""

from dataclasses import replace
from datetime import timedelta

from bot.analysis.artifacts import lacks_artifacts_of, listing_may_lag
from bot.analysis.baseline import PULL_EVENTS, Pool, RunQuery, pool_of
from bot.github import pulls
from bot.github.runs import RunHeader
from bot.model.run import Run
from bot.services.evaluation import PoolRequest
from bot.services.run_repository import is_up_to_date
from bot.store import pull_branches, repositories, runs
from bot.store.database import Connection
from bot.tasks.artifacts import schedule_recheck
from bot.tasks.backfill import start_extension
from bot.tasks.context import TaskContext
from bot.tasks.dependents import refresh_pulls_into
from bot.tasks.kinds import Collect, FindShifts, Refresh

MAX_LAG_RETRIES = 6  # failures, about a minute; after that the run is stored as incomplete
RECENT_RUNS = 5
STACK_WINDOW = timedelta(days=1)


async def collect(context: TaskContext, task: Collect) -> None:
    summary = await _with_its_branch(context, task.header)
    stored = next(iter(await context.run_repository.load([summary.run])), None)
    if stored and is_up_to_date(stored, summary.run):
        run = replace(stored, workflow=summary.run.workflow)  # with `run-name`, only the webhook has the real one
    else:
        without_reserve = replace(context.run_repository, repo=context.repo)
        run = await without_reserve.download(summary, insist=context.stored.failures < MAX_LAG_RETRIES)

    def store(connection: Connection) -> None:
        if task.default_branch:
            names = dict(full_name=task.repository_name, url=task.repository_url, default_branch=task.default_branch)
            repositories.save(connection, context.scope, **names)
        if run != stored:
            context.run_repository.save(connection, run)
        if run.event in PULL_EVENTS and summary.owner and run.branch:
            context.enqueue(connection, context.task(Refresh, head=summary.head))
        if run.has_result and (pool := pool_of(run)):
            _after_branch_run(connection, context, run, pool)
        elif run.has_result and run.event in PULL_EVENTS and not run.fork:  # it may excuse one that is stacked on it
            refresh_pulls_into(
                connection, context, run.branch, seen_since=run.started - STACK_WINDOW, only_findings=True
            )

    await context.write(store)


def _after_branch_run(connection: Connection, context: TaskContext, run: Run, pool: Pool) -> None:
    scope = context.scope
    repository = repositories.get(connection, scope)
    is_base = pool.branch == repository.default_branch or pull_branches.is_target(connection, scope, pool.branch)
    if not is_base or repository.config.ignores(run):
        return
    request = PoolRequest(pool, run.summary(), repository.config.baseline.runs)
    start_extension(connection, context, request, repository.config)
    context.enqueue(connection, context.task(FindShifts, workflow_id=run.workflow_id, branch=pool.branch))

    # In a baseline, a listing that lagged would make a usual artifact look optional.
    if run.conclusion == "success" and listing_may_lag(run):
        recent = [
            past.id
            for past in runs.in_pool(connection, scope, pool, RunQuery.before(run), RECENT_RUNS)
            if past.conclusion == "success"
        ]
        usual = runs.load(connection, scope, recent[:2]).values()
        if not usual or any(lacks_artifacts_of(run, past) for past in usual):
            schedule_recheck(connection, scope, run)


async def _with_its_branch(context: TaskContext, summary: RunHeader) -> RunHeader:
    """A run may name no repository or branch. Then only its commit leads to the pull request."""
    if (summary.owner and summary.run.branch) or summary.run.event != "pull_request":
        return summary
    for pull in await pulls.list_recent(context.repo, state="open"):
        if pull.sha == summary.run.sha:
            head = pull.source
            return replace(summary, owner=head.owner, run=replace(summary.run, fork=head.fork, branch=head.branch))
    return summary
