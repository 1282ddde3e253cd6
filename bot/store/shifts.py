"""Shifts and lost artifacts on base branches, and the merges that they may be traced to."""

from collections.abc import Collection, Iterable
from dataclasses import asdict, fields
from datetime import datetime
from typing import Annotated

import sqlalchemy as sa
from pydantic import Field, TypeAdapter

from bot.model.branch_shift import AnyChange, BranchShift, Merge, ShiftKind
from bot.model.period import Period
from bot.store.database import Connection, upsert
from bot.store.schema import Scope
from bot.store.schema.history import run_attempts
from bot.store.schema.results import change_points, merges

_JSON: TypeAdapter[AnyChange] = TypeAdapter(Annotated[AnyChange, Field(discriminator="kind")])


def save(connection: Connection, scope: Scope, found: AnyChange) -> None:
    facts = {name: getattr(found, name) for name in ("workflow_id", "branch", "kind", "began", "pull")}
    facts["details"] = _JSON.dump_python(found, mode="json")
    insert = upsert(connection, change_points).values(**scope.columns, id=found.id, **facts)
    connection.execute(insert.on_conflict_do_update(index_elements=change_points.primary_key, set_=facts))


def delete(connection: Connection, scope: Scope, ids: Collection[str]) -> None:
    connection.execute(change_points.delete().where(scope.owns(change_points), change_points.c.id.in_(ids)))


def in_period(
    connection: Connection, scope: Scope, period: Period, *, branch: str | None = None, kind: ShiftKind | None = None
) -> list[BranchShift]:
    """Newest first."""
    on_branch = change_points.c.branch == branch if branch else sa.true()
    began = change_points.c.began
    found = _select(connection, scope, began >= period.start, began < period.end, on_branch)
    return [one for one in reversed(found) if isinstance(one, BranchShift) and kind in (None, one.kind)]


def of_workflow(connection: Connection, scope: Scope, workflow_id: int, branch: str) -> list[BranchShift]:
    return [one for one in changes_of_workflow(connection, scope, workflow_id, branch) if isinstance(one, BranchShift)]


def changes_of_workflow(connection: Connection, scope: Scope, workflow_id: int, branch: str) -> list[AnyChange]:
    """Oldest first."""
    return _select(connection, scope, change_points.c.workflow_id == workflow_id, change_points.c.branch == branch)


def blamed_on(connection: Connection, scope: Scope, pull: int) -> list[BranchShift]:
    return [one for one in _select(connection, scope, change_points.c.pull == pull) if isinstance(one, BranchShift)]


def told_to(connection: Connection, scope: Scope, pull: int) -> list[AnyChange]:
    """The changes that a merged pull request's comment speaks of, also those that it has been cleared of."""
    target = sa.select(merges.c.target).where(scope.owns(merges), merges.c.pull == pull).scalar_subquery()
    found = _select(connection, scope, change_points.c.branch == target)
    return [one.as_told_to(merge) for one in found for merge in one.told if merge.pull == pull]


def changes_elsewhere(
    connection: Connection, scope: Scope, kind: str, since: datetime, until: datetime
) -> list[tuple[Scope, AnyChange]]:
    """Those that began in the installation's other repositories."""
    query = sa.select(change_points.c.repository, change_points.c.details).where(
        _elsewhere(scope, change_points),
        change_points.c.kind == kind,
        change_points.c.began.between(since, until),
    )
    return [
        (Scope(scope.installation, id), _JSON.validate_python(details)) for id, details in connection.execute(query)
    ]


def count_active_elsewhere(connection: Connection, scope: Scope, since: datetime, until: datetime) -> int:
    """How many of the installation's other repositories built a branch of their own in that time."""
    query = sa.select(sa.func.count(run_attempts.c.repository.distinct())).where(
        _elsewhere(scope, run_attempts), run_attempts.c.branch != "", run_attempts.c.started.between(since, until)
    )
    return connection.scalar(query) or 0


def save_merges(connection: Connection, scope: Scope, found: Iterable[Merge]) -> None:
    if rows := [scope.columns | asdict(merge) for merge in sorted(found, key=lambda merge: merge.pull)]:
        connection.execute(upsert(connection, merges).on_conflict_do_nothing(), rows)


def merges_into(connection: Connection, scope: Scope, target: str, since: datetime, until: datetime) -> list[Merge]:
    """Oldest first."""
    query = sa.select(*(merges.c[field.name] for field in fields(Merge))).where(
        scope.owns(merges), merges.c.target == target, merges.c.merged.between(since, until)
    )
    return [Merge(**row) for row in connection.execute(query.order_by(merges.c.merged, merges.c.pull)).mappings()]


def _elsewhere(scope: Scope, table: sa.Table) -> sa.ColumnElement[bool]:
    return (table.c.installation == scope.installation) & (table.c.repository != scope.repository)


def _select(connection: Connection, scope: Scope, *where: sa.ColumnElement[bool]) -> list[AnyChange]:
    query = sa.select(change_points.c.details).where(scope.owns(change_points), *where)
    return list(
        map(_JSON.validate_python, connection.scalars(query.order_by(change_points.c.began, change_points.c.id)))
    )
