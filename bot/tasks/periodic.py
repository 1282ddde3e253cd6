"""What happens by the clock rather than by webhook."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from datetime import UTC, datetime, timedelta

import structlog

from bot.failure import Failure
from bot.github.errors import Postponed
from bot.settings import Settings
from bot.store import pulls, rechecks, replicas, retention, runs, tasks
from bot.store.database import Connection
from bot.tasks.context import Services
from bot.tasks.kinds import Audit, RecheckArtifacts, Refresh, Reindex
from bot.tasks.redelivery import SWEEP_PERIOD, redeliver_failed
from bot.tasks.unreadable import find_readable_again

EXPIRY_SECONDS = 10
RECHECK_SECONDS = 2
REINDEX_SECONDS = 10
DAILY = timedelta(days=1)
CLEAN_UP_LEASE = timedelta(minutes=15)  # after which a replica that died while cleaning up is relieved
FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 1, 600

log = structlog.get_logger(__name__)


async def run_every(seconds: float, job: Callable[[], Awaitable[object]]) -> None:
    """Now and from then on, whatever goes wrong. After a failure it tries again sooner, backing off."""
    retry = FIRST_RETRY_SECONDS
    while True:
        try:
            await job()
            wait, retry = seconds, FIRST_RETRY_SECONDS
        except Exception as error:
            log.warning("chore failed", chore=job.__name__, error=str(error), exc_info=not isinstance(error, Failure))
            wait = error.seconds if isinstance(error, Postponed) else min(retry, max(seconds, FIRST_RETRY_SECONDS))
            retry = min(2 * retry, LONGEST_RETRY_SECONDS)
        await asyncio.sleep(wait)


class PeriodicJobs:
    def __init__(self, services: Services, settings: Settings) -> None:
        self._database, self._engine, self._app = services.database, services.engine, services.app
        self._retention = timedelta(days=settings.retention_days)
        self._totals_retention = timedelta(days=settings.totals_retention_days)
        self._must_redeliver = True  # at start-up, and until a sweep finds nothing to do
        self._must_clean_up = False  # from taking the turn until the work has succeeded

    def loops(self) -> list[Coroutine[None, None, None]]:
        return [
            run_every(EXPIRY_SECONDS, self.notice_expiries),
            run_every(RECHECK_SECONDS, self.queue_rechecks),
            run_every(REINDEX_SECONDS, self.queue_reindex),
            run_every(10, self.requeue_unreadable),
            run_every(30, self.redeliver),
            run_every(60, self._engine.prune),
            run_every(300, self.clean_up),
        ]

    async def notice_expiries(self) -> None:
        def refresh_due(connection: Connection) -> None:
            due = pulls.take_due(connection)
            self._engine.add(connection, [Refresh.of(pull, may_create=False).stored() for pull in due])

        await self._database.write(refresh_due)
        self._engine.wake()

    async def queue_rechecks(self) -> None:
        def queue_due(connection: Connection) -> None:
            due = rechecks.take_due(connection)
            self._engine.add(
                connection,
                [
                    RecheckArtifacts(installation=scope.installation, repository=scope.repository, run=run).stored()
                    for scope, run in due
                ],
            )

        if await self._database.read(rechecks.any_due):
            await self._database.write(queue_due)
            self._engine.wake()

    async def queue_reindex(self) -> None:
        """Again and again, because a replica of the first release may still be storing runs."""
        if scopes := await self._database.read(runs.scopes_to_reindex):
            await self._database.write(
                self._engine.add,
                [Reindex(installation=scope.installation, repository=scope.repository).stored() for scope in scopes],
            )
            self._engine.wake()

    async def requeue_unreadable(self) -> None:
        if ids := await self._database.read(find_readable_again):
            await self._database.write(tasks.requeue, ids)
            log.info("unreadable tasks queued again", count=len(ids))

    async def redeliver(self) -> None:
        self._must_redeliver |= await self._database.write(replicas.claim_periodic_job, "redeliver", SWEEP_PERIOD)
        if self._must_redeliver:
            self._must_redeliver = await redeliver_failed(self._database, self._app.client)

    async def clean_up(self) -> None:
        self._must_clean_up |= await self._database.write(
            replicas.claim_periodic_job, "clean up", DAILY, CLEAN_UP_LEASE
        )
        if not self._must_clean_up:
            return
        old = await self._database.read(retention.old_runs, self._retention)
        for scope, ids in [*old.items(), *(await self._database.read(retention.orphaned_runs)).items()]:
            for start in range(0, len(ids), retention.PRUNED_AT_ONCE):  # short transactions let webhooks in between
                await self._database.write(retention.delete_runs, scope, ids[start : start + retention.PRUNED_AT_ONCE])
        await self._database.write(retention.prune_results, self._retention, self._totals_retention)
        await self._database.write(retention.prune_records)
        installations = {scope.installation for scope in await self._database.read(retention.stored_scopes)}
        await self._database.write(self._engine.add, [Audit(installation=id).stored() for id in installations])
        await self._database.write(replicas.set_mark, "clean up", datetime.now(UTC))
        self._must_clean_up = False
        log.info("cleaned up", runs=sum(map(len, old.values())))
