"""Which pools have had their history fetched from GitHub, and for which runs."""

from datetime import UTC, datetime

import sqlalchemy as sa

from bot.analysis.baseline import Pool
from bot.model.run import Run
from bot.store.database import Connection, upsert
from bot.store.schema import Scope
from bot.store.schema.history import backfills


def backfilled_pools(connection: Connection, scope: Scope, run: Run) -> set[Pool]:
    query = sa.select(backfills.c.kind, backfills.c.branch).where(
        scope.owns(backfills),
        backfills.c.workflow_id == run.workflow_id,
        backfills.c.since <= run.started,
        backfills.c.until >= run.started,
        backfills.c.expires > datetime.now(UTC),
    )
    return {Pool(*row) for row in connection.execute(query)}


def record(
    connection: Connection,
    scope: Scope,
    workflow_id: int,
    pool: Pool,
    *,
    since: datetime,
    until: datetime,
    expires: datetime,
) -> None:
    key = dict(workflow_id=workflow_id, kind=pool.kind, branch=pool.branch, until=until)
    facts = dict(since=since, expires=expires)
    insert = upsert(connection, backfills).on_conflict_do_update(index_elements=backfills.primary_key, set_=facts)
    connection.execute(insert, scope.columns | key | facts)
