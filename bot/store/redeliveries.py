"""Webhooks that did not arrive, and how often GitHub was asked to send each again."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

import sqlalchemy as sa

from bot.store.database import Connection, upsert
from bot.store.schema.work import deliveries, redeliveries


@dataclass(frozen=True)
class MissedWebhook:
    guid: str
    delivery: int
    noticed: datetime
    requests: int
    next_request: datetime | None


def record_missed(connection: Connection, ids_by_guid: Mapping[str, int]) -> None:
    """One that is known already keeps its count and its time."""
    now = datetime.now(UTC)
    rows = [dict(guid=guid, delivery=id, noticed=now, next_request=now) for guid, id in sorted(ids_by_guid.items())]
    if rows:
        connection.execute(upsert(connection, redeliveries).on_conflict_do_nothing(), rows)


def remove_settled(connection: Connection, guids: Collection[str], noticed_before: datetime) -> None:
    """These, the old ones, and those that we did store, of which only our answer was lost."""
    stored = sa.exists().where(deliveries.c.guid == redeliveries.c.guid)
    connection.execute(redeliveries.delete().where(stored | (redeliveries.c.noticed < noticed_before)))
    if settled := [{"settled": guid} for guid in connection.scalars(sa.select(redeliveries.c.guid)) if guid in guids]:
        connection.execute(redeliveries.delete().where(redeliveries.c.guid == sa.bindparam("settled")), settled)


def due_by(connection: Connection, moment: datetime, limit: int) -> list[MissedWebhook]:
    """Those with the fewest requests first, so that hopeless ones cannot crowd out the rest; then the oldest."""
    due = redeliveries.select().where(redeliveries.c.next_request <= moment)
    rows = connection.execute(due.order_by(redeliveries.c.requests, redeliveries.c.delivery).limit(limit))
    return [MissedWebhook(**row) for row in rows.mappings()]


def claim_request(connection: Connection, missed: MissedWebhook, next_request: datetime | None) -> bool:
    """False if another replica was first."""
    unchanged = (redeliveries.c.guid == missed.guid) & (redeliveries.c.requests == missed.requests)
    claim = redeliveries.update().where(unchanged).values(requests=missed.requests + 1, next_request=next_request)
    return connection.execute(claim).rowcount > 0
