"""Deleting: what has grown old, and all of a repository or an installation."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from bot.store.database import Connection
from bot.store.schema import REPOSITORY_TABLES, Scope
from bot.store.schema.history import backfills, runs
from bot.store.schema.pulls import acceptances, commands, pulls
from bot.store.schema.work import deliveries, limits, tasks

KEPT_RUNS = 100  # of each pool, beyond the retention: the longest baseline that a repository can ask for
LONG_LIVED_RUNS = 20
MAX_AGE = timedelta(days=730)
DELIVERIES = timedelta(days=8)  # Enterprise Server redelivers for seven
GIVEN_UP = timedelta(days=30)

RunKey = tuple[int, int, int]


def old_runs(connection: Connection, retention: timedelta) -> list[RunKey]:
    """Those past the retention, except what a quiet repository still needs as its baseline."""
    now, workflow = datetime.now(UTC), [runs.c.installation, runs.c.repository, runs.c.workflow_id]

    def among_newest(column: sa.Column[str]) -> sa.ColumnElement[bool]:
        rank = sa.func.row_number().over(partition_by=[*workflow, column], order_by=runs.c.started.desc())
        return column.is_not(None) & (rank <= KEPT_RUNS)

    # Every topic branch and tag is a pool too, but only a target or a long-lived branch is anybody's baseline.
    other = runs.alias()
    is_target = sa.exists().where(*(other.c[key.name] == key for key in workflow), other.c.target == runs.c.branch)
    long_lived = sa.func.count().over(partition_by=[*workflow, runs.c.pool]) >= LONG_LIVED_RUNS
    teaches = among_newest(runs.c.target) | (among_newest(runs.c.pool) & (is_target | long_lived))
    ranked = sa.select(*runs.primary_key, runs.c.finished, teaches.label("teaches")).subquery()
    kept = ranked.c.teaches & (ranked.c.finished >= now - MAX_AGE)
    query = sa.select(ranked.c.installation, ranked.c.repository, ranked.c.id)
    return list(connection.execute(query.where(ranked.c.finished < now - retention, ~kept)))


def delete_runs(connection: Connection, keys: Sequence[RunKey]) -> None:
    one = [column == sa.bindparam(f"old_{column.name}") for column in runs.primary_key]
    names = [f"old_{column.name}" for column in runs.primary_key]
    connection.execute(runs.delete().where(*one), [dict(zip(names, key, strict=True)) for key in keys])


def prune_records(connection: Connection) -> None:
    now = datetime.now(UTC)
    connection.execute(deliveries.delete().where(deliveries.c.received < now - DELIVERIES))
    connection.execute(commands.delete().where(commands.c.received < now - DELIVERIES))
    connection.execute(tasks.delete().where(tasks.c.given_up < now - GIVEN_UP))
    connection.execute(backfills.delete().where(backfills.c.expires < now))
    connection.execute(pulls.delete().where(pulls.c.touched < now - MAX_AGE))
    its_pull = sa.tuple_(acceptances.c.installation, acceptances.c.repository, acceptances.c.pull)
    connection.execute(acceptances.delete().where(its_pull.not_in(sa.select(*pulls.primary_key))))


def stored_scopes(connection: Connection, installation: int | None = None) -> set[Scope]:
    found: set[Scope] = set()
    for table in REPOSITORY_TABLES:
        query = sa.select(table.c.installation, table.c.repository).distinct()
        if installation is not None:
            query = query.where(table.c.installation == installation)
        found.update(Scope(*row) for row in connection.execute(query))
    return found


def drop_work(connection: Connection, installation: int) -> None:
    connection.execute(tasks.delete().where(tasks.c.installation == installation))


# In each of these the tasks go first: a task whose row is gone can store nothing more.


def forget_installation(connection: Connection, installation: int) -> None:
    for table in (tasks, *REPOSITORY_TABLES, limits):
        connection.execute(table.delete().where(table.c.installation == installation))


def forget_repositories(connection: Connection, installation: int, repositories: Collection[int]) -> None:
    for table in (tasks, *REPOSITORY_TABLES):
        connection.execute(
            table.delete().where(table.c.installation == installation, table.c.repository.in_(repositories))
        )


def forget_former_owners(connection: Connection, scope: Scope) -> None:
    for table in (tasks, *REPOSITORY_TABLES):
        former = (table.c.repository == scope.repository) & (table.c.installation != scope.installation)
        connection.execute(table.delete().where(former))
