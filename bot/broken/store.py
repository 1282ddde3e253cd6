"""The record of breakages."""

from collections.abc import Collection
from datetime import datetime

import sqlalchemy as sa
from pydantic import TypeAdapter

from bot.broken.model import Breakage
from bot.store.database import Connection, upsert
from bot.store.schema import Scope
from bot.store.schema.notices import breakages
from bot.store.totals import owned_by

_JSON = TypeAdapter(Breakage)


def save(connection: Connection, scope: Scope, found: Breakage) -> None:
    facts = {name: getattr(found, name) for name in ("workflow_id", "branch", "began", "recovered")}
    facts["details"] = _JSON.dump_python(found, mode="json")
    insert = upsert(connection, breakages).values(**scope.columns, id=found.id, **facts)
    connection.execute(insert.on_conflict_do_update(index_elements=breakages.primary_key, set_=facts))


def of_workflow(connection: Connection, scope: Scope, workflow_id: int, branch: str, since: datetime) -> list[Breakage]:
    """Those that were not yet mended at that time, newest first."""
    return [one for _, one in _select(connection, [scope], since, branch, breakages.c.workflow_id == workflow_id)]


def lasting_into(
    connection: Connection, scopes: Collection[Scope], since: datetime, branch: str | None = None
) -> list[tuple[int, Breakage]]:
    """Likewise for all workflows of several repositories, each with its repository's id."""
    return _select(connection, scopes, since, branch, sa.true()) if scopes else []


def _select(
    connection: Connection, scopes: Collection[Scope], since: datetime, branch: str | None, also: sa.ColumnElement[bool]
) -> list[tuple[int, Breakage]]:
    query = sa.select(breakages.c.repository, breakages.c.details).where(
        owned_by(scopes, breakages),
        breakages.c.recovered.is_(None) | (breakages.c.recovered >= since),
        sa.true() if branch is None else breakages.c.branch == branch,
        also,
    )
    rows = connection.execute(query.order_by(breakages.c.began.desc(), breakages.c.id))
    return [(repository, _JSON.validate_python(details)) for repository, details in rows]
