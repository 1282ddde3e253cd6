"""Deletes all of a repository or an installation, and remembers its id, so that late webhooks bring nothing back."""

from collections.abc import Collection
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from bot.store.database import Connection, upsert
from bot.store.schema import REPOSITORY_TABLES, Scope
from bot.store.schema.work import absences, limits, tasks

_TABLES = (tasks, *REPOSITORY_TABLES)  # the tasks go first: a task whose row is gone can store nothing more


def stored_scopes(connection: Connection, installation: int | None = None) -> set[Scope]:
    found: set[Scope] = set()
    for table in _TABLES:
        query = sa.select(table.c.installation, table.c.repository).where(table.c.repository != 0).distinct()
        if installation is not None:
            query = query.where(table.c.installation == installation)
        found.update(Scope(*row) for row in connection.execute(query))
    return found


def absent(connection: Connection, scope: Scope) -> list[Scope]:
    """Which of the installation and the repository were absent when GitHub was last asked."""
    either = (absences.c.installation == scope.installation) & absences.c.repository.in_((0, scope.repository))
    query = sa.select(absences.c.installation, absences.c.repository).where(either).order_by(absences.c.repository)
    return [Scope(*row) for row in connection.execute(query)]


def record_present(connection: Connection, scope: Scope) -> None:
    connection.execute(absences.delete().where(scope.owns(absences)))


def record_absent(connection: Connection, scope: Scope, grace: timedelta = timedelta(0)) -> bool:
    """Whether the time has come to forget it. An earlier deadline stands."""
    now = datetime.now(UTC)
    insert = upsert(connection, absences).values(**scope.columns, forget_after=now + grace)
    old, new = absences.c.forget_after, insert.excluded.forget_after
    earlier = {"forget_after": sa.case((old < new, old), else_=new)}
    statement = insert.on_conflict_do_update(index_elements=absences.primary_key, set_=earlier)
    return bool(connection.execute(statement.returning(old)).scalar_one() <= now)


def drop_work(connection: Connection, installation: int) -> None:
    connection.execute(tasks.delete().where(tasks.c.installation == installation))


def forget_installation(connection: Connection, installation: int) -> None:
    for table in (*_TABLES, limits):
        connection.execute(table.delete().where(table.c.installation == installation))


def forget_repositories(connection: Connection, installation: int, repositories: Collection[int]) -> None:
    for table in _TABLES:
        connection.execute(
            table.delete().where(table.c.installation == installation, table.c.repository.in_(repositories))
        )
    for repository in sorted(repositories):
        record_absent(connection, Scope(installation, repository))
