"""The outbox of alerts, and the repositories that ask for them."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime

import sqlalchemy as sa

from bot.alerts.messages import Alert
from bot.model.period import Period
from bot.model.usage import Selection
from bot.store import repositories
from bot.store.database import Connection, upsert
from bot.store.repositories import StoredRepository
from bot.store.schema import Scope, history
from bot.store.schema.notices import alerts
from bot.store.totals import owned_by, select_days


@dataclass(frozen=True, slots=True)
class Unsent:
    key: str
    created: datetime
    alert: Alert


def add(connection: Connection, scope: Scope, channel: str, key: str, alert: Alert) -> None:
    row = dict(channel=channel, key=key, created=datetime.now(UTC), unsent=alert.model_dump(mode="json"))
    connection.execute(upsert(connection, alerts).on_conflict_do_nothing(), scope.columns | row)


def list_told(connection: Connection, installation: int, channel: str) -> dict[str, datetime]:
    """When each alert was raised, by its key, oldest first. The installation's repositories share the channel."""
    query = sa.select(alerts.c.key, alerts.c.created).where(
        alerts.c.installation == installation, alerts.c.channel == channel
    )
    return dict(connection.execute(query.order_by(alerts.c.created)).tuples().all())


def list_unsent(connection: Connection, scope: Scope, channel: str) -> list[Unsent]:
    query = alerts.select().where(scope.owns(alerts), alerts.c.channel == channel, alerts.c.unsent.is_not(None))
    rows = connection.execute(query.order_by(alerts.c.created))
    return [Unsent(row.key, row.created, Alert.model_validate(row.unsent)) for row in rows]


def mark_sent(connection: Connection, scope: Scope, channel: str, key: str) -> None:
    this = scope.owns(alerts), alerts.c.channel == channel, alerts.c.key == key
    connection.execute(alerts.update().where(*this).values(unsent=None))


def list_subscribers(connection: Connection, channel: str, installation: int | None = None) -> list[StoredRepository]:
    """Those whose settings named the channel when they were last read, by id. They may be of any account."""
    table = history.repositories
    query = sa.select(table.c.repository).where(table.c.settings["alerts", "channel"].as_string() == channel)
    if installation:
        query = query.where(table.c.installation == installation)
    found = repositories.find(connection, set(connection.scalars(query)))
    wanted = (found[id] for id in sorted(found) if found[id].config.alerts.channel == channel)
    return [one for one in wanted if installation in (None, one.scope.installation)]


def sum_runner_seconds(connection: Connection, scopes: Collection[Scope], period: Period) -> dict[int, float]:
    """By repository."""
    days = history.job_daily
    query = sa.select(days.c.repository, sa.func.sum(days.c.seconds)).where(
        owned_by(scopes, days), select_days(Selection(period))
    )
    return dict(connection.execute(query.group_by(days.c.repository)).tuples().all()) if scopes else {}
