"""GitHub never retries a webhook. This finds the ones that failed, and has them sent again."""

import asyncio
from datetime import UTC, datetime, timedelta

import structlog

from bot.github import deliveries
from bot.github.client import Client
from bot.github.deliveries import REDELIVERY_WINDOW, Delivery
from bot.github.errors import Refused
from bot.github.events import INTERESTING
from bot.store import limits, replicas, tasks
from bot.store.database import Database

MARK = "deliveries checked"
OVERLAP = timedelta(minutes=10)  # GitHub can be minutes late in recording a delivery
LISTED_DELIVERIES = 100_000
PERMANENT_STATUSES = (400, 413)  # the same body would get the same answer

log = structlog.get_logger(__name__)


async def redeliver_failed(database: Database, app: Client) -> bool:
    """Whether any were asked for. One that fails again is a recent failure, which the next sweep finds."""
    now = datetime.now(UTC)
    checked = await database.read(replicas.get_mark, MARK)
    since = max(now - REDELIVERY_WINDOW, checked - OVERLAP) if checked else now - REDELIVERY_WINDOW
    asked = False
    for delivery in reversed(await _failed(app, since)):
        if await database.read(tasks.is_delivered, delivery.guid):  # only our answer was lost
            continue
        try:
            await deliveries.redeliver(app, delivery.id)
            log.info("redelivery requested", delivery=delivery.guid)
            asked = True
        except Refused as error:
            log.warning("redelivery refused", delivery=delivery.guid, error=str(error))
        await asyncio.sleep(limits.WRITE_GAP.total_seconds())
    await database.write(replicas.set_mark, MARK, now)
    return asked


async def _failed(app: Client, since: datetime) -> list[Delivery]:
    """The latest attempt of each webhook of interest that never got through, newest first."""
    failed: dict[str, Delivery] = {}
    succeeded: set[str] = set()
    listed = 0
    async for delivery in deliveries.list_since(app, since):
        if delivery.event in INTERESTING and delivery.action in INTERESTING[delivery.event][1]:
            if delivery.succeeded:
                succeeded.add(delivery.guid)
            else:
                failed.setdefault(delivery.guid, delivery)
        if (listed := listed + 1) == LISTED_DELIVERIES:
            log.warning("older deliveries were not checked", before=delivery.delivered_at)
            break
    return [one for one in failed.values() if one.guid not in succeeded and one.status_code not in PERMANENT_STATUSES]
