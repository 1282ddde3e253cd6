"""Fetches history that no webhook brought: first what a comment waits for, and then more in the background."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import structlog

from bot.analysis.baseline import Pool, RunQuery, select_pool_runs
from bot.config import Config
from bot.github.accounts import by_id
from bot.github.errors import Postponed, Refused, Unavailable
from bot.github.pools import BACKFILL_RUNS
from bot.github.runs import RunHeader
from bot.model.run import RunSummary
from bot.queue.task import Task, one_of
from bot.services.baselines import MAX_BASELINE_GAP
from bot.services.evaluation import PoolRequest
from bot.services.run_repository import PartlyFetched
from bot.store import backfills, pulls, runs
from bot.store.database import Connection
from bot.tasks.context import TaskContext
from bot.tasks.dependents import Refresh, revise_pulls_into
from bot.tasks.feature import Feature
from bot.tasks.shifts import BranchBuilt

# A few runs that GitHub never manages to list must not hold the comments back.
MAX_PARTIAL_RETRIES, MAX_MISSING_SHARE = 5, 0.25
RECORD_LIFETIME, REFUSAL_LIFETIME = timedelta(days=30), timedelta(minutes=10)

EXTENSION_RESERVE = 0.5  # the share of the hourly allowance that the background leaves untouched
RUNS_PER_TASK = 8  # a backfill that a comment waits for shares the lane, and gets its turn in between
MAX_DEFERRAL = timedelta(minutes=2)

feature = Feature()
log = structlog.get_logger(__name__)


class Backfill(Task):
    """Fetch the history that a run needs, and that no webhook brought."""

    kind = "backfill"
    pool: Pool
    run: RunSummary
    days: int
    count: int = 20

    @property
    def lane(self) -> str:
        return one_of(2, Backfill.kind, f"{self.repository}:{self.run.workflow_id}")

    @property
    def merge_key(self) -> str:
        return f"{self.run.workflow_id}:{self.pool.kind}:{self.pool.branch}"

    @property
    def subject(self) -> dict[str, str | int]:
        return super().subject | {"workflow": self.run.workflow, "branch": self.pool.branch}


class ExtendHistory(Backfill):
    """Fetch more of a pool than a comment can wait for, a few runs in each task."""

    kind = "extend"
    remaining: list[RunHeader] | None = None  # None until the pool has been listed


def await_backfill(
    connection: Connection, context: TaskContext, pull: int, wanted: PoolRequest, config: Config
) -> None:
    """A backfill refreshes all who wait when it ends, even one that found its work done."""
    pulls.await_baseline(connection, context.scope, pull)
    context.enqueue(connection, context.task(Backfill, **vars(wanted), days=config.baseline.days))


@feature.handles(Backfill)
async def backfill(context: TaskContext, task: Backfill) -> None:
    if task.pool not in await context.read(backfills.backfilled_pools, context.scope, task.run):
        lifetime = RECORD_LIFETIME
        try:
            await context.run_repository.fill(task.pool, task.run, task.days, task.count)
        except Refused as error:
            log.warning("no history to fetch", error=str(error))
            lifetime = REFUSAL_LIFETIME
        except PartlyFetched as error:
            _retry_unless_hopeless(context, error, error.share)
        await context.write(_record, context, task, lifetime)
    await context.write(_refresh_waiting_pulls, context)


def _retry_unless_hopeless(context: TaskContext, error: PartlyFetched, missing_share: float) -> None:
    """Many missing runs are an outage, which must not use up the retries that a few missing runs get."""
    if missing_share > MAX_MISSING_SHARE:
        raise Unavailable(str(error))
    if context.stored.failures_with(PartlyFetched) < MAX_PARTIAL_RETRIES:
        raise error


def _record(connection: Connection, context: TaskContext, task: Backfill, lifetime: timedelta) -> None:
    """It serves earlier runs too, if half of what was fetched came before them or there was no more to fetch."""
    run, stored = task.run, runs.in_pool(connection, context.scope, task.pool, RunQuery.before(task.run), task.count)
    found = select_pool_runs(task.pool, stored, RunQuery.before(run), count=task.count, days=task.days)
    since = found[task.count // 2].started if len(found) == task.count else run.started - timedelta(days=task.days)
    until, expires = run.started + MAX_BASELINE_GAP, datetime.now(UTC) + lifetime
    backfills.record(connection, context.scope, run.workflow_id, task.pool, since=since, until=until, expires=expires)


def _refresh_waiting_pulls(connection: Connection, context: TaskContext) -> None:
    context.enqueue(connection, *map(Refresh.of, pulls.take_awaiting(connection, context.scope)))


def start_extension(connection: Connection, context: TaskContext, wanted: PoolRequest, config: Config) -> None:
    """Only the first call for a pool starts anything."""
    if backfills.claim_extension(connection, context.scope, wanted.run.workflow_id, wanted.pool):
        count = min(wanted.count, BACKFILL_RUNS) if wanted.pool.kind == "pulls" else wanted.count
        task = context.task(ExtendHistory, pool=wanted.pool, run=wanted.run, days=config.baseline.days, count=count)
        context.enqueue(connection, task)


@feature.handles(ExtendHistory)
async def extend_history(context: TaskContext, task: ExtendHistory) -> None:
    may_defer = datetime.now(UTC) - context.stored.created < MAX_DEFERRAL
    if may_defer and await context.read(backfills.has_urgent_fetches, context.scope):
        raise Postponed("runs that comments wait for are fetched first", 1)
    frugal = by_id(context.client.with_reserve(EXTENSION_RESERVE), task.repository)
    run_repository = replace(context.run_repository, repo=frugal)
    remaining = task.remaining
    try:
        if remaining is None:
            listed = await run_repository.list_pool(task.pool, task.run, task.days, task.count)
            stored = await context.read(runs.load_summaries, context.scope, [one.run.id for one in listed])
            remaining = [one for one in listed if one.run.id not in stored]
        await run_repository.fetch(remaining[:RUNS_PER_TASK])
    except Refused as error:
        log.warning("no history to fetch", error=str(error))
        return
    except PartlyFetched as error:
        _retry_unless_hopeless(context, error, error.missing / RUNS_PER_TASK)

    def carry_on(connection: Connection) -> None:
        if remaining and (rest := remaining[RUNS_PER_TASK:]):
            context.enqueue(connection, task.model_copy(update={"remaining": rest}))
            return
        backfills.finish_extension(connection, context.scope, task.run.workflow_id, task.pool)
        if remaining:
            revise_pulls_into(
                connection, context, task.pool.branch, task.run.workflow_id, seen_since=context.stored.created
            )
        if task.pool.kind != "pulls":
            context.notify(connection, BranchBuilt(task.run.workflow_id, task.pool.branch))

    await context.write(carry_on)
