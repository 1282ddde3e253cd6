"""Work that was promised and is not done yet, and the webhooks that asked for it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import sqlalchemy as sa

from bot.store.database import Connection, upsert
from bot.store.schema.work import deliveries, tasks


@dataclass(frozen=True, kw_only=True)
class StoredTask:
    id: str
    kind: str
    payload: str
    installation: int
    repository: int
    lane: str
    waiting_as: str | None
    execution: str
    delivery: str | None
    created: datetime
    due: datetime
    failures: int = 0
    error: str | None = None
    given_up: datetime | None = None


@dataclass(frozen=True)
class Backlog:
    pending: int
    oldest: datetime | None
    given_up: int


_PENDING = tasks.c.given_up.is_(None)


def record_deliveries(connection: Connection, guids: Collection[str]) -> set[str]:
    """Returns those that are new."""
    insert = upsert(connection, deliveries).on_conflict_do_nothing().returning(deliveries.c.guid)
    return set(connection.scalars(insert, [{"guid": guid, "received": datetime.now(UTC)} for guid in sorted(guids)]))


def is_delivered(connection: Connection, guid: str) -> bool:
    return connection.scalar(sa.select(deliveries.c.guid).where(deliveries.c.guid == guid)) is not None


def add(connection: Connection, new: Sequence[StoredTask]) -> list[StoredTask]:
    """Returns those that were not merged into a waiting task."""
    distinct = {task.waiting_as or task.id: task for task in reversed(new)}
    if not distinct:
        return []
    insert = upsert(connection, tasks)
    # The update changes nothing, but locks the waiting task: it cannot start, and miss our news, until we commit.
    merge = insert.on_conflict_do_update(index_elements=["waiting_as"], set_={"kind": insert.excluded.kind})
    added = set(connection.scalars(merge.returning(tasks.c.id), [vars(distinct[key]) for key in sorted(distinct)]))
    return [task for task in new if task.id in added]


def _select(connection: Connection, query: sa.Select[*tuple[object, ...]]) -> list[StoredTask]:
    return [StoredTask(**row) for row in connection.execute(query).mappings()]


def _attempt(task: StoredTask) -> sa.ColumnElement[bool]:
    return (tasks.c.id == task.id) & (tasks.c.execution == task.execution) & _PENDING


def get(connection: Connection, id: str, execution: str) -> StoredTask | None:
    found = _select(connection, tasks.select().where(tasks.c.id == id, tasks.c.execution == execution, _PENDING))
    return found[0] if found else None


def lock_if_pending(connection: Connection, task: StoredTask) -> bool:
    """Whether this attempt is still wanted. If so, it stays wanted until the transaction ends."""
    return connection.scalar(sa.select(tasks.c.id).where(_attempt(task)).with_for_update()) is not None


def change(connection: Connection, /, task: StoredTask, **values: object) -> bool:
    return connection.execute(tasks.update().where(_attempt(task)).values(**values)).rowcount > 0


def finish(connection: Connection, task: StoredTask) -> None:
    connection.execute(tasks.delete().where(_attempt(task)))


def give_up(connection: Connection, task: StoredTask, error: str) -> None:
    change(connection, task, given_up=datetime.now(UTC), error=error, waiting_as=None, failures=task.failures + 1)
    # A redelivery from GitHub's page is then no duplicate.
    connection.execute(deliveries.delete().where(deliveries.c.guid == task.delivery))


def overdue(connection: Connection, before: datetime, limit: int) -> list[StoredTask]:
    return _select(connection, tasks.select().where(_PENDING, tasks.c.due < before).order_by(tasks.c.due).limit(limit))


def given_up(connection: Connection) -> list[StoredTask]:
    return _select(connection, tasks.select().where(~_PENDING).order_by(tasks.c.given_up))


def failed_alike_before(connection: Connection, task: StoredTask, error: str, moment: datetime) -> bool:
    alike = (tasks.c.installation == task.installation) & (tasks.c.error == error)
    return bool(_select(connection, tasks.select().where(alike, tasks.c.given_up < moment).limit(1)))


def requeue(connection: Connection, ids: Sequence[str]) -> None:
    """Their executions have ended, so a running server finds them stranded and starts them again."""
    connection.execute(tasks.update().where(tasks.c.id.in_(ids), ~_PENDING).values(given_up=None, failures=0))


def backlog(connection: Connection) -> Backlog:
    counts = sa.select(
        sa.func.count().filter(_PENDING), sa.func.min(tasks.c.created).filter(_PENDING), sa.func.count(tasks.c.given_up)
    )
    return Backlog(*connection.execute(counts).one())
