"""Fetch a pool's history once, then wake the reports that wait for it."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import structlog

from bot.github.errors import Refused
from bot.store import backfills, pulls
from bot.store.database import Connection
from bot.tasks.archive import PartlyFetched
from bot.tasks.kinds import Backfill, Refresh
from bot.tasks.work import Work

# A few runs that GitHub never manages to list must not hold the reports back.
STRAGGLER_PATIENCE, STRAGGLER_SHARE = 5, 0.25

log = structlog.get_logger(__name__)


async def backfill(work: Work, task: Backfill) -> None:
    workflow = task.run.workflow_id
    if task.pool not in await work.read(backfills.finished, work.scope, workflow):
        try:
            await _fill(work, task)
        except Refused as error:
            log.warning("no history to fetch", error=str(error))
        except PartlyFetched as error:
            if work.stored.failures < STRAGGLER_PATIENCE or error.share > STRAGGLER_SHARE:
                raise

    def finish(connection: Connection) -> None:
        backfills.finish(connection, work.scope, workflow, task.pool)
        work.follow_with(connection, *map(Refresh.of, pulls.take_awaiting(connection, work.scope)))

    await work.write(finish)


async def _fill(work: Work, task: Backfill) -> None:
    await work.archive.fill(task.pool, task.run, task.days)
    now = datetime.now(UTC)
    if now - task.run.started > timedelta(days=1):  # there is no second backfill, so see to newer pull requests too
        await work.archive.fill(task.pool, replace(task.run, started=now), task.days)
