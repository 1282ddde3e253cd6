"""Upkeep of what is stored. None of it asks GitHub."""

from datetime import UTC, datetime, timedelta

import structlog

from bot.queue.task import Task
from bot.store import departures, pulls, replicas, retention, runs
from bot.store.database import Connection
from bot.tasks.context import Services, TaskContext
from bot.tasks.dependents import Refresh
from bot.tasks.feature import Feature
from bot.tasks.installation import Audit

REINDEXED_PER_TASK = 50
DAILY = timedelta(days=1)
CLEAN_UP_LEASE = timedelta(minutes=15)  # after which a clean-up that did not finish is tried again

feature = Feature()
log = structlog.get_logger(__name__)


class Reindex(Task):
    """Derive anew the rows of a repository's runs, newest first. A migration queues it."""

    kind = "reindex"
    obeys_pause = False
    last_run: int  # the newest that is still to do

    @property
    def lane(self) -> str:
        return self.kind

    @property
    def merge_key(self) -> str:
        return str(self.last_run)


@feature.handles(Reindex)
async def reindex(context: TaskContext, task: Reindex) -> None:
    """One run in each transaction, so that webhooks get in between, and a few in each task, so that it can resume."""
    ids = await context.read(runs.ids_up_to, context.scope, task.last_run, REINDEXED_PER_TASK)
    for id in ids:
        await context.write(runs.reindex, context.scope, id)
    if len(ids) == REINDEXED_PER_TASK:
        await context.write(context.enqueue, context.task(Reindex, last_run=ids[-1] - 1))
    else:
        log.info("runs reindexed")


@feature.every(10)
async def notice_expiries(services: Services) -> None:
    def refresh_due(connection: Connection) -> None:
        due = pulls.take_due(connection)
        services.engine.add(connection, [Refresh.of(pull, may_create=False).stored() for pull in due])

    await services.database.write(refresh_due)
    services.engine.wake()


@feature.every(30)
async def clean_up(services: Services) -> None:
    database, settings = services.database, services.settings
    if not await database.write(replicas.claim_periodic_job, "clean up", DAILY, CLEAN_UP_LEASE):
        return
    kept_for = timedelta(days=settings.retention_days)
    old = await database.read(retention.old_runs, kept_for)
    for scope, ids in old.items():
        for start in range(0, len(ids), retention.PRUNED_AT_ONCE):  # short transactions let webhooks in between
            await database.write(retention.delete_runs, scope, ids[start : start + retention.PRUNED_AT_ONCE])
    await database.write(retention.prune_results, kept_for, timedelta(days=settings.totals_retention_days))
    await database.write(retention.prune_records)
    installations = {scope.installation for scope in await database.read(departures.stored_scopes)}
    await database.write(services.engine.add, [Audit(installation=id).stored() for id in installations])
    await database.write(replicas.set_mark, "clean up", datetime.now(UTC))
    log.info("cleaned up", runs=sum(map(len, old.values())))
