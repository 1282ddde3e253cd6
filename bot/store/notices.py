"""What features have to tell merged pull requests."""

from datetime import UTC, datetime

import sqlalchemy as sa
from pydantic import TypeAdapter

from bot.model.result import Notice
from bot.store.database import Connection, upsert
from bot.store.schema import Scope
from bot.store.schema.notices import notices

_JSON = TypeAdapter(Notice)


def replace(connection: Connection, scope: Scope, pull: int, key: str, notice: Notice) -> Notice | None:
    """Returns the one that was there."""
    before = _select(connection, scope, pull, notices.c.key == key)
    facts = dict(details=_JSON.dump_python(notice, mode="json"), written=datetime.now(UTC))
    insert = upsert(connection, notices).values(**scope.columns, pull=pull, key=key, **facts)
    connection.execute(insert.on_conflict_do_update(index_elements=notices.primary_key, set_=facts))
    return next(iter(before), None)


def of_pull(connection: Connection, scope: Scope, pull: int) -> list[Notice]:
    """The open ones first."""
    return sorted(_select(connection, scope, pull), key=lambda notice: not notice.counts_as)


def _select(connection: Connection, scope: Scope, pull: int, *where: sa.ColumnElement[bool]) -> list[Notice]:
    query = sa.select(notices.c.details).where(scope.owns(notices), notices.c.pull == pull, *where)
    return list(map(_JSON.validate_python, connection.scalars(query.order_by(notices.c.key))))
