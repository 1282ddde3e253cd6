"""Which pools have had their history fetched from GitHub."""

from datetime import UTC, datetime

import sqlalchemy as sa

from bot.analysis.baseline import Pool
from bot.store.database import Connection, upsert
from bot.store.runs import pool_key
from bot.store.schema import Scope, backfills


def is_finished(connection: Connection, scope: Scope, workflow_id: int, pool: Pool) -> bool:
    this = (backfills.c.workflow_id == workflow_id) & (backfills.c.pool == pool_key(pool))
    return connection.scalar(sa.select(backfills.c.finished).where(scope.owns(backfills), this)) is not None


def note(connection: Connection, scope: Scope, workflow_id: int, pool: Pool, *, finished: bool) -> None:
    """Locks the row, so that one who starts to wait for a backfill cannot miss its end."""
    insert = upsert(connection, backfills).values(
        **scope.columns, workflow_id=workflow_id, pool=pool_key(pool), finished=datetime.now(UTC) if finished else None
    )
    first_end = sa.func.coalesce(backfills.c.finished, insert.excluded.finished)
    connection.execute(insert.on_conflict_do_update(index_elements=backfills.primary_key, set_={"finished": first_end}))
