"""Which pools have had their history fetched from GitHub."""

from datetime import UTC, datetime

import sqlalchemy as sa

from bot.analysis.baseline import Pool
from bot.store.database import Connection, upsert
from bot.store.schema import Scope, backfills


def finished(connection: Connection, scope: Scope, workflow_id: int) -> set[Pool]:
    query = sa.select(backfills.c.kind, backfills.c.branch)
    found = connection.execute(query.where(scope.owns(backfills), backfills.c.workflow_id == workflow_id))
    return {Pool(*row) for row in found}


def finish(connection: Connection, scope: Scope, workflow_id: int, pool: Pool) -> None:
    row = dict(workflow_id=workflow_id, kind=pool.kind, branch=pool.branch, finished=datetime.now(UTC))
    connection.execute(upsert(connection, backfills).on_conflict_do_nothing(), scope.columns | row)
