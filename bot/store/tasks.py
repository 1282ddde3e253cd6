"""Work that was promised and is not done yet, and the webhooks that asked for it."""

import uuid
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from bot.store.database import Connection, upsert
from bot.store.schema.work import deliveries, tasks

UNDISPATCHED = ""  # the claim of a task that DBOS has not been told of


@dataclass(frozen=True, kw_only=True)
class StoredTask:
    id: str
    kind: str
    payload: str
    installation: int
    repository: int
    lane: str
    waiting_as: str | None
    claim: str
    delivery: str | None
    created: datetime
    due: datetime
    failures: int = 0
    failures_by_error: Mapping[str, int] | None = None  # by the name of the error's class
    error: str | None = None
    given_up: datetime | None = None

    def failures_with(self, error: type[Exception]) -> int:
        return (self.failures_by_error or {}).get(error.__name__, 0)


@dataclass(frozen=True)
class Backlog:
    pending: int
    oldest: datetime | None
    given_up: int


@dataclass(frozen=True)
class WaitingLane:
    """A lane with tasks that DBOS has not been told of."""

    name: str
    undispatched: int
    dispatched: int  # that are running or ready to


_PENDING = tasks.c.given_up.is_(None)
_DISPATCHED = tasks.c.claim > UNDISPATCHED  # unlike "!=", this can use the index


def record_deliveries(connection: Connection, guids: Collection[str]) -> set[str]:
    """Returns those that are new."""
    insert = upsert(connection, deliveries).on_conflict_do_nothing().returning(deliveries.c.guid)
    return set(connection.scalars(insert, [{"guid": guid, "received": datetime.now(UTC)} for guid in sorted(guids)]))


def add(connection: Connection, new: Sequence[StoredTask]) -> list[StoredTask]:
    """Returns those that were not merged into a waiting task."""
    if plain := [vars(task) for task in new if not task.waiting_as]:
        connection.execute(tasks.insert(), plain)
    added = set()
    if mergeable := {task.waiting_as: task for task in reversed(new) if task.waiting_as}:
        insert = upsert(connection, tasks)
        # The update changes nothing, but locks the waiting task: it cannot start, and miss our news, until we commit.
        merge = insert.on_conflict_do_update(index_elements=["waiting_as"], set_={"kind": insert.excluded.kind})
        added = set(
            connection.scalars(merge.returning(tasks.c.id), [vars(mergeable[key]) for key in sorted(mergeable)])
        )
    return [task for task in new if not task.waiting_as or task.id in added]


def store_and_remove_sample(connection: Connection) -> None:
    """Fails if a webhook could not be stored."""
    id, now = uuid.uuid4().hex, datetime.now(UTC)
    record_deliveries(connection, [id])
    blank = dict(kind="", payload="", installation=0, repository=0, lane="", claim=UNDISPATCHED)
    connection.execute(tasks.insert().values(id=id, created=now, due=now, **blank))
    connection.execute(tasks.delete().where(tasks.c.id == id))
    connection.execute(deliveries.delete().where(deliveries.c.guid == id))


def waiting_lanes(connection: Connection) -> list[WaitingLane]:
    by_lane = sa.select(tasks.c.lane, sa.func.count()).group_by(tasks.c.lane)
    if not (waiting := connection.execute(by_lane.where(tasks.c.claim == UNDISPATCHED)).all()):
        return []
    ready = dict(
        connection.execute(by_lane.where(_DISPATCHED, _PENDING, tasks.c.due <= datetime.now(UTC))).tuples().all()
    )
    return [WaitingLane(lane, count, ready.get(lane, 0)) for lane, count in waiting]


def assign_claims(connection: Connection, lane: str, limit: int) -> list[StoredTask]:
    """The lane's oldest undispatched tasks, which the caller must enqueue in the same transaction."""
    waiting = tasks.select().where(tasks.c.claim == UNDISPATCHED, tasks.c.lane == lane).order_by(tasks.c.due)
    found = _select(connection, waiting.limit(limit).with_for_update(skip_locked=True))
    if assigned := [replace(task, claim=uuid.uuid4().hex) for task in found]:
        update = tasks.update().where(tasks.c.id == sa.bindparam("task"))
        connection.execute(update, [{"task": task.id, "claim": task.claim} for task in assigned])
    return assigned


def _select(connection: Connection, query: sa.Select[*tuple[Any, ...]]) -> list[StoredTask]:
    return [StoredTask(**dict(zip(tasks.c.keys(), row, strict=True))) for row in connection.execute(query)]


def _this_try(task: StoredTask) -> sa.ColumnElement[bool]:
    return (tasks.c.id == task.id) & (tasks.c.claim == task.claim) & _PENDING


def get(connection: Connection, id: str, claim: str) -> StoredTask | None:
    found = _select(connection, tasks.select().where(tasks.c.id == id, tasks.c.claim == claim, _PENDING))
    return found[0] if found else None


def lock_if_pending(connection: Connection, task: StoredTask) -> bool:
    """Whether this try is still wanted. If so, it stays wanted until the transaction ends."""
    return connection.scalar(sa.select(tasks.c.id).where(_this_try(task)).with_for_update()) is not None


def change(connection: Connection, /, task: StoredTask, **values: object) -> bool:
    return connection.execute(tasks.update().where(_this_try(task)).values(**values)).rowcount > 0


def finish(connection: Connection, task: StoredTask) -> None:
    connection.execute(tasks.delete().where(_this_try(task)))


def give_up(connection: Connection, task: StoredTask, error: str) -> None:
    change(connection, task, given_up=datetime.now(UTC), error=error, waiting_as=None, failures=task.failures + 1)
    # A redelivery from GitHub's page is then no duplicate.
    connection.execute(deliveries.delete().where(deliveries.c.guid == task.delivery))


def overdue(connection: Connection, before: datetime, limit: int) -> list[StoredTask]:
    late = tasks.select().where(_PENDING, _DISPATCHED, tasks.c.due < before)
    return _select(connection, late.order_by(tasks.c.due).limit(limit))


def count_ahead(connection: Connection, task: StoredTask) -> int:
    """The installation's older tasks of the same kind."""
    alike = (tasks.c.installation == task.installation) & (tasks.c.kind == task.kind) & _PENDING
    older = (tasks.c.created < task.created) | ((tasks.c.created == task.created) & (tasks.c.id < task.id))
    return connection.scalar(sa.select(sa.func.count()).where(alike, older)) or 0


def given_up(connection: Connection) -> list[StoredTask]:
    return _select(connection, tasks.select().where(~_PENDING).order_by(tasks.c.given_up))


def requeue(connection: Connection, ids: Sequence[str]) -> None:
    """A running server dispatches them within a second."""
    again = dict(given_up=None, failures=0, failures_by_error=None, claim=UNDISPATCHED)
    connection.execute(tasks.update().where(tasks.c.id.in_(ids), ~_PENDING).values(again))


def backlog(connection: Connection) -> Backlog:
    """A task that is set for later does not count until then."""
    pending = _PENDING & (tasks.c.created <= datetime.now(UTC))
    counts = sa.select(
        sa.func.count().filter(pending), sa.func.min(tasks.c.created).filter(pending), sa.func.count(tasks.c.given_up)
    )
    return Backlog(*connection.execute(counts).one())
