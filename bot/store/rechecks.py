"""Timers for a second look at a run's artifacts."""

from datetime import UTC, datetime

import sqlalchemy as sa

from bot.store.database import Connection, upsert
from bot.store.schema import Scope
from bot.store.schema.history import artifact_rechecks


def schedule(connection: Connection, scope: Scope, run: int, due: datetime) -> None:
    insert = upsert(connection, artifact_rechecks).values(**scope.columns, run_id=run, due=due)
    connection.execute(insert.on_conflict_do_nothing())


def any_due(connection: Connection) -> bool:
    return bool(connection.scalar(sa.select(sa.exists().where(artifact_rechecks.c.due <= datetime.now(UTC)))))


def take_due(connection: Connection) -> list[tuple[Scope, int]]:
    due = artifact_rechecks.delete().where(artifact_rechecks.c.due <= datetime.now(UTC))
    return [(Scope(*scope), run) for *scope, run in connection.execute(due.returning(*artifact_rechecks.primary_key))]
