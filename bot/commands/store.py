"""The slash commands that were seen: to answer each once, and to count them."""

from datetime import UTC, datetime
from typing import Literal

import sqlalchemy as sa

from bot.store.database import Connection, upsert
from bot.store.schema import Scope
from bot.store.schema.pulls import commands

Role = Literal["author", "writer", "stranger"]
Step = Literal["reacted", "answered"]


def record(connection: Connection, scope: Scope, id: int, *, pull: int, login: str, role: Role) -> None:
    row = dict(id=id, pull=pull, login=login, role=role, received=datetime.now(UTC))
    connection.execute(upsert(connection, commands).on_conflict_do_nothing(), scope.columns | row)


def _count(connection: Connection, scope: Scope, *where: sa.ColumnElement[bool]) -> int:
    return connection.scalar(sa.select(sa.func.count()).where(scope.owns(commands), *where)) or 0


def count_refused(connection: Connection, scope: Scope, login: str, since: datetime) -> int:
    theirs = (commands.c.login == login) & (commands.c.role == "stranger")
    return _count(connection, scope, theirs, commands.c.received >= since)


def count_before(connection: Connection, scope: Scope, id: int, *, pull: int, role: Role, since: datetime) -> int:
    """How many commands of this role came between `since` and this one, which need not be recorded yet."""
    this = sa.select(commands.c.received).where(scope.owns(commands), commands.c.id == id)
    received = connection.scalar(this) or datetime.now(UTC)
    alike = (commands.c.pull == pull) & (commands.c.role == role)
    return _count(connection, scope, alike, commands.c.received >= since, commands.c.received < received)


def is_done(connection: Connection, scope: Scope, id: int, step: Step) -> bool:
    return bool(_count(connection, scope, commands.c.id == id, commands.c[step].is_(True)))


def set_done(connection: Connection, scope: Scope, id: int, step: Step) -> None:
    connection.execute(commands.update().where(scope.owns(commands), commands.c.id == id).values({step: True}))
