"""Fetch the history that a run needs, then wake the reports that wait for it."""

from datetime import UTC, datetime, timedelta

import structlog

from bot.analysis.baseline import select_pool_runs
from bot.github.errors import Refused
from bot.github.pools import BACKFILL_RUNS
from bot.services.run_repository import MAX_BASELINE_GAP, PartlyFetched
from bot.store import backfills, pulls, runs
from bot.store.database import Connection
from bot.tasks.context import TaskContext
from bot.tasks.kinds import Backfill, Refresh

# A few runs that GitHub never manages to list must not hold the reports back.
MAX_PARTIAL_RETRIES, MAX_MISSING_SHARE = 5, 0.25
RECORD_LIFETIME, REFUSAL_LIFETIME = timedelta(days=30), timedelta(minutes=10)

log = structlog.get_logger(__name__)


async def backfill(context: TaskContext, task: Backfill) -> None:
    if task.pool not in await context.read(backfills.backfilled_pools, context.scope, task.run):
        remembered = RECORD_LIFETIME
        try:
            await context.run_repository.fill(task.pool, task.run, task.days)
        except Refused as error:
            log.warning("no history to fetch", error=str(error))
            remembered = REFUSAL_LIFETIME
        except PartlyFetched as error:
            if context.stored.failures < MAX_PARTIAL_RETRIES or error.share > MAX_MISSING_SHARE:
                raise
        await context.write(_record, context, task, remembered)
    await context.write(_refresh_waiting_pulls, context)


def _record(connection: Connection, context: TaskContext, task: Backfill, remembered: timedelta) -> None:
    """It serves earlier runs too, if half of what was fetched came before them or there was no more to fetch."""
    run, stored = task.run, runs.in_pool(connection, context.scope, task.pool, task.run, BACKFILL_RUNS)
    found = select_pool_runs(task.pool, stored, run, count=BACKFILL_RUNS, days=task.days)
    since = (
        found[BACKFILL_RUNS // 2].started if len(found) == BACKFILL_RUNS else run.started - timedelta(days=task.days)
    )
    until, expires = run.started + MAX_BASELINE_GAP, datetime.now(UTC) + remembered
    backfills.record(connection, context.scope, run.workflow_id, task.pool, since=since, until=until, expires=expires)


def _refresh_waiting_pulls(connection: Connection, context: TaskContext) -> None:
    context.enqueue(connection, *map(Refresh.of, pulls.take_awaiting(connection, context.scope)))
