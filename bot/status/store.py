"""What was last written to each commit's status."""

from dataclasses import asdict
from datetime import UTC, datetime

import sqlalchemy as sa

from bot.status.budget import Status
from bot.store.database import Connection, upsert
from bot.store.schema import Scope
from bot.store.schema.pulls import pulls, statuses

# While a request is on its way. It equals no real status, and counts as one that may block a merge.
UNKNOWN = Status("pending", "")


def get(connection: Connection, scope: Scope, sha: str) -> Status | None:
    query = sa.select(*statuses.c["state", "description", "url"]).where(scope.owns(statuses), statuses.c.sha == sha)
    row = connection.execute(query).first()
    return Status(*row) if row else None


def save(connection: Connection, scope: Scope, sha: str, status: Status) -> None:
    facts = asdict(status) | dict(written=datetime.now(UTC))
    insert = upsert(connection, statuses).values(**scope.columns, sha=sha, **facts)
    connection.execute(insert.on_conflict_do_update(index_elements=statuses.primary_key, set_=facts))


def list_pulls_at(connection: Connection, scope: Scope, sha: str) -> list[int]:
    """The open pull requests with this head. Several can share one, and so share its status."""
    query = sa.select(pulls.c.number).where(scope.owns(pulls), pulls.c.is_open, pulls.c.head == sha)
    return list(connection.scalars(query.order_by(pulls.c.number)))
