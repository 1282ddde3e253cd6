"""Fetch the history that a run needs, then wake the reports that wait for it."""

from datetime import UTC, datetime, timedelta

import structlog

from bot.analysis.baseline import members
from bot.github.errors import Refused
from bot.github.pools import BACKFILL_RUNS
from bot.services.run_repository import FRESH, PartlyFetched
from bot.store import backfills, pulls, runs
from bot.store.database import Connection
from bot.tasks.context import Work
from bot.tasks.kinds import Backfill, Refresh

# A few runs that GitHub never manages to list must not hold the reports back.
STRAGGLER_PATIENCE, STRAGGLER_SHARE = 5, 0.25
REMEMBERED, REFUSAL_REMEMBERED = timedelta(days=30), timedelta(minutes=10)

log = structlog.get_logger(__name__)


async def backfill(work: Work, task: Backfill) -> None:
    if task.pool not in await work.read(backfills.serving, work.scope, task.run):
        remembered = REMEMBERED
        try:
            await work.archive.fill(task.pool, task.run, task.days)
        except Refused as error:
            log.warning("no history to fetch", error=str(error))
            remembered = REFUSAL_REMEMBERED
        except PartlyFetched as error:
            if work.stored.failures < STRAGGLER_PATIENCE or error.share > STRAGGLER_SHARE:
                raise
        await work.write(_record, work, task, remembered)
    await work.write(_wake, work)


def _record(connection: Connection, work: Work, task: Backfill, remembered: timedelta) -> None:
    """It serves earlier runs too, if half of what was fetched came before them or there was no more to fetch."""
    run, stored = task.run, runs.in_pool(connection, work.scope, task.pool, task.run, BACKFILL_RUNS)
    found = members(task.pool, stored, run, count=BACKFILL_RUNS, days=task.days)
    since = (
        found[BACKFILL_RUNS // 2].started if len(found) == BACKFILL_RUNS else run.started - timedelta(days=task.days)
    )
    until, expires = run.started + FRESH, datetime.now(UTC) + remembered
    backfills.record(connection, work.scope, run.workflow_id, task.pool, since=since, until=until, expires=expires)


def _wake(connection: Connection, work: Work) -> None:
    work.follow_with(connection, *map(Refresh.of, pulls.take_awaiting(connection, work.scope)))
