"""GitHub never retries a webhook. This finds the ones that failed, and has them sent again."""

import asyncio
from datetime import UTC, datetime, timedelta

import structlog

from bot.github.client import Client
from bot.github.errors import Refused
from bot.github.events import INTERESTING, REDELIVERY_WINDOW, list_deliveries, redeliver
from bot.store import limits, redeliveries, replicas
from bot.store.database import Connection, Database
from bot.store.redeliveries import MissedWebhook
from bot.tasks.context import Services
from bot.tasks.feature import Feature

MARK = "deliveries checked"
SWEEP_PERIOD = timedelta(minutes=5)
OVERLAP = timedelta(minutes=10)  # GitHub can be minutes late in recording a delivery
LISTED_DELIVERIES = 100_000
PERMANENT_STATUSES = (400, 413)  # the same body would get the same answer
REQUESTS_PER_SWEEP = 200
MAX_REQUESTS = 10  # for one webhook, which with the waits below takes a day and a half
FIRST_WAIT, LONGEST_WAIT = timedelta(seconds=30), timedelta(hours=12)

feature = Feature()
log = structlog.get_logger(__name__)


@feature.every(SWEEP_PERIOD.total_seconds())
async def sweep(services: Services) -> None:
    while await redeliver_failed(services.database, services.app.client):  # noqa: ASYNC110
        await asyncio.sleep(FIRST_WAIT.total_seconds())


async def redeliver_failed(database: Database, app: Client) -> bool:
    """Whether to sweep again sooner than usual."""
    now = datetime.now(UTC)
    checked = await database.read(replicas.get_mark, MARK)
    since = max(now - REDELIVERY_WINDOW, checked - OVERLAP) if checked else now - REDELIVERY_WINDOW
    failed, settled = await _list_outcomes(app, since)

    def record(connection: Connection) -> None:
        redeliveries.record_missed(connection, failed)
        redeliveries.remove_settled(connection, settled, noticed_before=now - REDELIVERY_WINDOW)
        replicas.set_mark(connection, MARK, now)

    await database.write(record)
    for missed in await database.read(redeliveries.due_by, datetime.now(UTC), REQUESTS_PER_SWEEP):
        await _request_redelivery(database, app, missed)
    return bool(await database.read(redeliveries.due_by, datetime.now(UTC) + SWEEP_PERIOD, 1))


async def _request_redelivery(database: Database, app: Client, missed: MissedWebhook) -> None:
    is_last = missed.requests + 1 >= MAX_REQUESTS
    next_request = None if is_last else datetime.now(UTC) + min(FIRST_WAIT * 3**missed.requests, LONGEST_WAIT)
    if not await database.write(redeliveries.claim_request, missed, next_request):
        return
    try:
        await redeliver(app.without_retrying_refusals(), missed.delivery)
        (log.warning if is_last else log.info)("redelivery requested", delivery=missed.guid, last=is_last)
    except Refused as error:
        log.warning("redelivery refused", delivery=missed.guid, error=str(error))
    await asyncio.sleep(limits.WRITE_GAP.total_seconds())


async def _list_outcomes(app: Client, since: datetime) -> tuple[dict[str, int], set[str]]:
    """Of the webhooks of interest: the delivery ids of those that failed, and those that need no further try."""
    failed: dict[str, int] = {}
    settled: set[str] = set()
    listed = 0
    async for delivery in list_deliveries(app, since):
        if delivery.action in INTERESTING.get(delivery.event, ()):
            if delivery.succeeded or delivery.status_code in PERMANENT_STATUSES:
                settled.add(delivery.guid)
            else:
                failed.setdefault(delivery.guid, delivery.id)
        if (listed := listed + 1) == LISTED_DELIVERIES:
            log.warning("older deliveries were not checked", before=delivery.delivered_at)
            break
    return {guid: id for guid, id in failed.items() if guid not in settled}, settled
