"""A run has finished: store it before GitHub hides or deletes any of it."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from bot.analysis.artifacts import lacks_artifacts_of, listing_may_lag
from bot.analysis.baseline import PULL_EVENTS, Pool, RunQuery, pool_of
from bot.github import events
from bot.github.artifacts import list_artifacts
from bot.github.errors import Lagging
from bot.github.pulls import list_recent
from bot.github.runs import RunHeader
from bot.model.run import Run
from bot.queue.task import Task, one_of
from bot.services.evaluation import PoolRequest
from bot.services.run_repository import is_up_to_date
from bot.store import pulls, repositories, runs
from bot.store.database import Connection
from bot.tasks.backfill import start_extension
from bot.tasks.context import TaskContext
from bot.tasks.dependents import Refresh, revise_pulls_into
from bot.tasks.feature import Feature, place_of
from bot.tasks.revise import revise_after_branch_run
from bot.tasks.shifts import BranchBuilt

MAX_LAG_RETRIES = 6  # about a minute; after that the run is stored as incomplete
RECENT_RUNS = 5
STACK_WINDOW = timedelta(days=1)
RECHECK_AFTER = timedelta(seconds=6)  # GitHub can list an artifact some seconds after it says that the run finished

feature = Feature()


class Collect(Task):
    """Store a run that has finished."""

    kind = "collect"
    header: RunHeader
    repository_url: str = ""
    default_branch: str = ""

    @property
    def lane(self) -> str:
        return one_of(4, self.kind, self.header.run.id)

    @property
    def subject(self) -> dict[str, str | int]:
        return super().subject | {"run": self.header.run.id}


@feature.on(events.RunFinished)
def route(event: events.RunFinished) -> Iterator[Collect]:
    header = event.workflow_run.summary(event.workflow.name if event.workflow else None)
    if header.run.conclusion != "skipped":
        url, default_branch = event.repository.html_url, event.repository.default_branch
        yield Collect(**place_of(event), header=header, repository_url=url, default_branch=default_branch)


@feature.handles(Collect)
async def collect(context: TaskContext, task: Collect) -> None:
    summary = await _with_its_branch(context, task.header)
    stored = next(iter(await context.run_repository.load([summary.run])), None)
    if stored and is_up_to_date(stored, summary.run):
        run = replace(stored, workflow=summary.run.workflow)  # with `run-name`, only the webhook has the real one
    else:
        without_reserve = replace(context.run_repository, repo=context.repo)
        run = await without_reserve.download(summary, insist=context.stored.failures_with(Lagging) < MAX_LAG_RETRIES)

    for collect_more in context.services.features.collectors:
        await collect_more(context, run)

    def store(connection: Connection) -> None:
        if task.default_branch:
            names = dict(full_name=task.repository_name, url=task.repository_url, default_branch=task.default_branch)
            repositories.save(connection, context.scope, **names)
        if run != stored:
            context.run_repository.save(connection, run)
        if run.event in PULL_EVENTS and summary.owner and run.branch:
            was_completed = stored and stored != run and stored.attempt == run.attempt
            revise = run.workflow_id if was_completed else 0
            context.enqueue(connection, context.task(Refresh, head=summary.head, revise=revise))
        if (pool := pool_of(run)) and (run.has_result or any(job.failed for job in run.jobs)):
            revise_after_branch_run(connection, context, run, pool.branch)
        if run.has_result and pool:
            _after_branch_run(connection, context, run, pool)
        elif run.has_result and run.event in PULL_EVENTS and not run.fork:  # it may excuse one that is stacked on it
            revise_pulls_into(
                connection,
                context,
                run.branch,
                run.workflow_id,
                seen_since=run.started - STACK_WINDOW,
                only_findings=True,
            )

    await context.write(store)
    if run.event != "pull_request":  # whose refresh reads them
        await context.renew_stored_settings()


def _after_branch_run(connection: Connection, context: TaskContext, run: Run, pool: Pool) -> None:
    scope = context.scope
    repository = repositories.get(connection, scope)
    is_base = pool.branch == repository.default_branch or pulls.is_target(connection, scope, pool.branch)
    if not is_base or repository.config.ignores(run):
        return
    request = PoolRequest(pool, run.summary(), repository.config.baseline.runs)
    start_extension(connection, context, request, repository.config)
    context.notify(connection, BranchBuilt(run.workflow_id, pool.branch, run))

    # In a baseline, a listing that lagged would make a usual artifact look optional.
    if run.conclusion == "success" and listing_may_lag(run):
        recent = [
            past.id
            for past in runs.in_pool(connection, scope, pool, RunQuery.before(run), RECENT_RUNS)
            if past.conclusion == "success"
        ]
        usual = runs.load(connection, scope, recent[:2]).values()
        if not usual or any(lacks_artifacts_of(run, past) for past in usual):
            schedule_recheck(connection, context, run)


async def _with_its_branch(context: TaskContext, summary: RunHeader) -> RunHeader:
    """A run may name no repository or branch. Then only its commit leads to the pull request."""
    if (summary.owner and summary.run.branch) or summary.run.event != "pull_request":
        return summary
    for pull in await list_recent(context.repo, state="open"):
        if pull.sha == summary.run.sha:
            head = pull.source
            return replace(summary, owner=head.owner, run=replace(summary.run, fork=head.fork, branch=head.branch))
    return summary


class RecheckArtifacts(Task):
    """List a run's artifacts a second time, because one seemed to be missing just after it finished."""

    kind = "recheck"
    run: int

    @property
    def lane(self) -> str:
        return one_of(4, Collect.kind, self.run)

    @property
    def merge_key(self) -> str:
        return str(self.run)


def schedule_recheck(connection: Connection, context: TaskContext, run: Run) -> None:
    due = (run.collected or datetime.now(UTC)) + RECHECK_AFTER
    context.enqueue(connection, context.task(RecheckArtifacts, run=run.id), due=due)


@feature.handles(RecheckArtifacts)
async def recheck_artifacts(context: TaskContext, task: RecheckArtifacts) -> None:
    now = datetime.now(UTC)
    listed, _ = await list_artifacts(context.repo, task.run, now)

    def store(connection: Connection) -> None:
        run = runs.load(connection, context.scope, [task.run]).get(task.run)
        if not run:
            return
        artifacts = {artifact.name: artifact for artifact in (*run.artifacts, *listed)}
        runs.save(connection, context.scope, replace(run, artifacts=list(artifacts.values()), artifacts_rechecked=True))
        own = pulls.from_branch(connection, context.scope, run.fork, run.branch)
        context.enqueue(connection, *(Refresh.of(pull, revise=run.workflow_id) for pull in own if pull.is_open))
        if len(artifacts) > len(run.artifacts) and (pool := pool_of(run)):
            revise_pulls_into(
                connection, context, pool.branch, run.workflow_id, seen_since=(run.collected or now) - RECHECK_AFTER
            )

    await context.write(store)
