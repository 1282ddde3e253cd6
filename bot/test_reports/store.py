"""Stored test reports."""

import zlib
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray
from pydantic import TypeAdapter

from bot.model.period import Period
from bot.model.run import RunSummary
from bot.model.tests import Unread
from bot.store.database import Connection, upsert
from bot.store.schema import Scope
from bot.store.schema.tests import GENERATION_AGE, daily_totals, name_lists, reports
from bot.test_reports.encoding import Indices, NameList, decode_tests, encode_tests
from bot.test_reports.failures import Flake, symptom_of
from bot.test_reports.report import FLAKY, Origin, Report

GENERATION_NAMES = 2_500_000
MAX_FLAKES, MAX_FLAKY_REPORTS = 200, 5000  # of one report; the newest of a workflow

# Which of a report's tests to load, so that a history need not be in memory whole.
Keep = Callable[[NameList, Indices, NDArray[np.float32]], NDArray[np.bool_]]

_DETAILS = TypeAdapter(tuple[Origin, Mapping[str, str], Sequence[Unread]])


class StoredReport(NamedTuple):
    run_id: int
    workflow_id: int
    generation: int
    details: bytes
    tests: bytes

    def decode(self, names: NameList, keep: Keep | None = None) -> Report:
        origin, messages, unread = _DETAILS.validate_json(zlib.decompress(self.details))
        indices, outcomes, seconds = decode_tests(self.tests)
        kept = np.flatnonzero(keep(names, indices, seconds)) if keep else slice(None)
        return Report(names.names[indices[kept]], outcomes[kept], seconds[kept], messages, unread, origin)


class Day(NamedTuple):
    """A workflow's reports of one day, over one list of names."""

    day: date
    workflow_id: int
    generation: int
    reports: int


@dataclass(frozen=True, slots=True)
class NewRows:
    """Made apart from `save`, so that a large report is not encoded inside a transaction."""

    names: Mapping[str, object] | None
    report: Mapping[str, object]


_STORED = sa.select(*reports.c[StoredReport._fields]).order_by(reports.c.started, reports.c.run_id)


def encode(run: RunSummary, artifact_id: int, report: Report, names: NameList) -> NewRows:
    """It adds to `names`, which is then ahead of the store until the rows are saved."""
    start = len(names)
    indices, new_names = names.extend(report.names.tolist())
    flaky = report.with_outcome(FLAKY)[:MAX_FLAKES]
    report = replace(report, unread=[replace(one, artifact=report.origin.artifact) for one in report.unread])
    row = dict(
        run_id=run.id,
        artifact_id=artifact_id,
        workflow_id=run.workflow_id,
        fork=run.fork,
        branch=run.branch,
        started=run.started,
        day=run.started.astimezone(UTC).date(),
        generation=names.generation if len(indices) else 0,
        is_final=all(one.reason != "unavailable" for one in report.unread),
        flakes={name: symptom_of(report.messages.get(name, "")) for name in flaky} or None,
        details=zlib.compress(_DETAILS.dump_json((report.origin, report.messages, report.unread))),
        tests=encode_tests(indices, report.outcomes, report.seconds),
    )
    part = dict(workflow_id=run.workflow_id, generation=names.generation, start=start, names=new_names)
    return NewRows(part if new_names else None, row)


def save(connection: Connection, scope: Scope, rows: NewRows) -> bool:
    """False, with nothing saved, if somebody else has added to the list of names since it was read."""
    if rows.names:
        insert = upsert(connection, name_lists).values(**scope.columns, **rows.names).on_conflict_do_nothing()
        if connection.scalar(insert.returning(name_lists.c.start)) is None:
            return False
    row = upsert(connection, reports).values(**scope.columns, **rows.report)
    connection.execute(
        row.on_conflict_do_update(index_elements=reports.primary_key, set_=rows.report, where=~reports.c.is_final)
    )
    return True


def load_name_parts(connection: Connection, scope: Scope, workflow: int, generation: int) -> list[bytes]:
    its = scope.owns(name_lists) & (name_lists.c.workflow_id == workflow) & (name_lists.c.generation == generation)
    return list(connection.scalars(sa.select(name_lists.c.names).where(its).order_by(name_lists.c.start)))


def choose_generation(connection: Connection, scope: Scope, run: RunSummary) -> int:
    """The list of names for a report of this run. All of a run's reports share one."""
    of_run = sa.select(sa.func.max(reports.c.generation)).where(scope.owns(reports), reports.c.run_id == run.id)
    newest = (
        sa.select(name_lists.c.generation, name_lists.c.start)
        .where(scope.owns(name_lists), name_lists.c.workflow_id == run.workflow_id)
        .order_by(name_lists.c.generation.desc(), name_lists.c.start.desc())
    )
    generation, names = connection.execute(newest.limit(1)).first() or (0, 0)
    now = datetime.now(UTC)
    has_room = generation > (now - GENERATION_AGE).timestamp() and names < GENERATION_NAMES
    return connection.scalar(of_run) or (generation if has_room else max(int(now.timestamp()), generation + 1))


def read_artifacts(connection: Connection, scope: Scope, runs: Collection[int]) -> set[int]:
    """The ids of those that need no further download."""
    query = sa.select(reports.c.artifact_id).where(scope.owns(reports), reports.c.run_id.in_(runs), reports.c.is_final)
    return set(connection.scalars(query))


def of_run(connection: Connection, scope: Scope, run: int) -> list[StoredReport]:
    query = _STORED.where(scope.owns(reports), reports.c.run_id == run).order_by(reports.c.artifact_id)
    return [StoredReport(*row) for row in connection.execute(query)]


def list_flakes(connection: Connection, scope: Scope, run: RunSummary, since: datetime) -> list[Flake]:
    """In the run's workflow, but not on its own branch: a test that a pull request made flaky is its own doing."""
    query = sa.select(reports.c.run_id, reports.c.flakes).where(
        scope.owns(reports),
        reports.c.day >= since.astimezone(UTC).date(),
        reports.c.workflow_id == run.workflow_id,
        reports.c.flakes.is_not(None),
        (reports.c.fork != run.fork) | (reports.c.branch != run.branch),
    )
    rows = connection.execute(query.order_by(reports.c.started.desc()).limit(MAX_FLAKY_REPORTS))
    return [Flake(name, symptom, run_id) for run_id, flakes in rows for name, symptom in flakes.items()]


def latest_runs(connection: Connection, scope: Scope, workflow: int, period: Period, count: int) -> list[int]:
    """Of those with tests, newest first."""
    query = (
        sa.select(reports.c.run_id, reports.c.started)
        .where(scope.owns(reports), reports.c.workflow_id == workflow, _within(period))
        .distinct()
    )
    return list(connection.scalars(query.order_by(reports.c.started.desc(), reports.c.run_id.desc()).limit(count)))


def list_days(connection: Connection, scope: Scope, period: Period) -> list[Day]:
    """Oldest first."""
    key = reports.c["day", "workflow_id", "generation"]
    query = sa.select(*key, sa.func.count()).where(scope.owns(reports), _within(period)).group_by(*key).order_by(*key)
    return [Day._make(row) for row in connection.execute(query)]


def days_to_sum(connection: Connection, before: date) -> list[tuple[Scope, Day]]:
    """Those whose totals are missing or out of date."""
    key = ("installation", "repository", "day", "workflow_id", "generation")
    counted = sa.select(*reports.c[key], sa.func.count()).where(reports.c.day < before, reports.c.generation > 0)
    query = counted.group_by(*reports.c[key]).except_(sa.select(*daily_totals.c[*key, "reports"]))
    return [(Scope(*row[:2]), Day._make(row[2:])) for row in connection.execute(query)]


def runs_of_day(connection: Connection, scope: Scope, day: Day) -> list[int]:
    """Oldest first."""
    query = sa.select(reports.c.run_id, reports.c.started).where(scope.owns(reports), _is_of(reports, day)).distinct()
    return list(connection.scalars(query.order_by(reports.c.started, reports.c.run_id)))


def load_totals(connection: Connection, scope: Scope, day: Day) -> bytes | None:
    its = scope.owns(daily_totals) & _is_of(daily_totals, day) & (daily_totals.c.reports == day.reports)
    return next(iter(connection.scalars(sa.select(daily_totals.c.totals).where(its))), None)


def save_totals(connection: Connection, scope: Scope, day: Day, totals: bytes) -> None:
    """Unless the day's reports have gone meanwhile, as when the App is uninstalled."""
    if runs_of_day(connection, scope, day):
        row = day._asdict() | dict(totals=totals)
        insert = upsert(connection, daily_totals).values(**scope.columns, **row)
        connection.execute(insert.on_conflict_do_update(index_elements=daily_totals.primary_key, set_=row))


def _within(period: Period) -> sa.ColumnElement[bool]:
    return reports.c.day.between(period.first_day, period.last_day) & (reports.c.generation > 0)


def _is_of(table: sa.Table, day: Day) -> sa.ColumnElement[bool]:
    return (table.c.day == day.day) & (table.c.workflow_id == day.workflow_id) & (table.c.generation == day.generation)
