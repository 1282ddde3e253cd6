"""The dashboard's queries. Each reads daily totals or a bounded number of runs, so more runs cost no more time."""

import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, TypeVar

import sqlalchemy as sa

from bot.analysis.baseline import PULL_EVENTS
from bot.analysis.waits import AttemptOutcome
from bot.model.period import Period
from bot.model.usage import PULL_REQUESTS, DailyUsage, JobUsage, Selection, Usage
from bot.store.database import Connection
from bot.store.runs import load_attempt
from bot.store.schema import Scope
from bot.store.schema.history import (
    failures,
    job_daily,
    job_runs,
    job_series,
    repositories,
    run_attempts,
    runs,
    workflows,
)
from bot.store.schema.results import change_points
from bot.store.totals import SUMS, owned_by, read_usage, select_days, select_started

T = TypeVar("T")

_RUNNER = sa.cast(job_series.c.labels, sa.Text)  # PostgreSQL cannot group by JSON


@dataclass(frozen=True, slots=True, kw_only=True)
class Execution:
    """One run of one job."""

    run_id: int
    number: int  # with the title and the author, the run's; empty for one that was stored before 0.2.0
    title: str
    author: str
    attempt: int
    position: int
    series: int
    branch: str
    conclusion: str
    started: datetime
    seconds: float
    url: str
    queued: float = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class FailedExecution(Execution):
    job: str
    step: str  # empty if it is not known
    cause: str  # the excerpt; empty if there is none
    cured: bool


def sum_by_runner(
    connection: Connection, scopes: Collection[Scope], selection: Selection
) -> list[tuple[int, tuple[str, ...], Usage]]:
    """For each repository and set of runner labels."""
    query = _select_sums(job_daily.c.repository).where(owned_by(scopes, job_daily), select_days(selection))
    return [(row.repository, tuple(json.loads(row.runner)), read_usage(row)) for row in connection.execute(query)]


def sum_days_by_runner(
    connection: Connection, scope: Scope, selection: Selection, series: int | None = None
) -> list[DailyUsage]:
    query = _select_sums(job_daily.c.day).where(scope.owns(job_daily), select_days(selection))
    query = query.where(sa.true() if series is None else job_daily.c.series == series).order_by(job_daily.c.day)
    return [DailyUsage(row.day, tuple(json.loads(row.runner)), read_usage(row)) for row in connection.execute(query)]


def _select_sums(key: sa.ColumnElement[Any]) -> sa.Select[*tuple[Any, ...]]:
    its_series = _same_repository(job_series, job_daily) & (job_series.c.id == job_daily.c.series)
    return sa.select(key, _RUNNER.label("runner"), *SUMS).join(job_series, its_series).group_by(key, _RUNNER)


def sum_seconds_by_day(
    connection: Connection, scopes: Collection[Scope], selection: Selection
) -> dict[int, dict[date, float]]:
    """By repository."""
    keys = job_daily.c["installation", "repository", "day"]
    query = sa.select(*keys, sa.func.sum(job_daily.c.seconds).label("seconds")).where(
        owned_by(scopes, job_daily), select_days(selection)
    )
    found: dict[int, dict[date, float]] = defaultdict(dict)
    for row in connection.execute(query.group_by(*keys)):
        found[row.repository][row.day] = row.seconds
    return found


def find_first_days(connection: Connection, scopes: Collection[Scope], branch: str | None) -> dict[int, date | None]:
    """By repository, when its recorded history begins, or that of one branch."""
    on_branch = sa.true() if branch is None else job_daily.c.branch == branch
    first = sa.select(sa.func.min(job_daily.c.day)).where(_same_repository(job_daily, repositories), on_branch)
    query = sa.select(repositories.c.repository, first.label("day")).where(owned_by(scopes, repositories))
    return {row.repository: row.day for row in connection.execute(query)}


def list_busiest_branches(connection: Connection, scopes: Collection[Scope], period: Period, limit: int) -> list[str]:
    # From the totals, since they outlive the runs. Grouping by the bare column would have SQLite read every day.
    branch = job_daily.c.branch.concat(sa.literal_column("''"))
    query = sa.select(branch).where(owned_by(scopes, job_daily), select_days(Selection(period)), branch != "")
    ranked = query.group_by(branch).order_by(sa.func.sum(job_daily.c.runs).desc(), branch)
    return list(connection.scalars(ranked.limit(limit)))


def list_days_of_jobs(
    connection: Connection, scope: Scope, selection: Selection, branch: str
) -> list[tuple[int, date, bool]]:
    """Each series with each day on which it ran, and whether it ran on `branch` that day."""
    keys, on_branch = job_daily.c["series", "day"], sa.func.count().filter(job_daily.c.branch == branch)
    query = sa.select(*keys, on_branch.label("on_branch")).where(scope.owns(job_daily), select_days(selection))
    return [(row.series, row.day, row.on_branch > 0) for row in connection.execute(query.group_by(*keys))]


def find_repositories_with_shifts(connection: Connection, scopes: Collection[Scope], period: Period) -> set[int]:
    in_period = change_points.c.began >= period.start, change_points.c.began < period.end
    return set(
        connection.scalars(sa.select(change_points.c.repository).where(owned_by(scopes, change_points), *in_period))
    )


def find_series(connection: Connection, scope: Scope, ids: Collection[int]) -> dict[int, JobUsage]:
    """Without their totals."""
    names = job_series.c.id.label("series"), workflows.c.name.label("workflow")
    query = (
        sa.select(*job_series.c["workflow_id", "name", "labels"], *names)
        .join(workflows, scope.owns(workflows) & (workflows.c.id == job_series.c.workflow_id))
        .where(scope.owns(job_series), job_series.c.id.in_(ids))
    )
    return {row["series"]: JobUsage(**row) for row in connection.execute(query).mappings()}


def sample_attempts(
    connection: Connection, scope: Scope, selection: Selection, max_runs: int
) -> tuple[list[AttemptOutcome], float]:
    """The attempts of runs that somebody waited for, oldest first, and the share of all commits that they cover.

    Past `max_runs`, the commits with the lowest hashes are taken. That is a random sample, with all runs of each.
    """
    events = {*PULL_EVENTS, "merge_group"}
    if selection.branch is not None:
        events = events - {"push"} if selection.branch == PULL_REQUESTS else {"push"}
    of_runs = select_started(Selection(selection.period, selection.branch or None), runs)
    sample = sa.select(runs.c.id, runs.c.sha, runs.c.started.label("run_started"))
    taken = sample.where(scope.owns(runs), of_runs, runs.c.event.in_(sorted(events))).order_by(runs.c.sha)
    chosen = taken.limit(max_runs).subquery()
    query = (
        sa.select(*run_attempts.c["run_id", "workflow_id", "branch", "conclusion", "finished"])
        .add_columns(chosen.c.sha, chosen.c.run_started)
        .join_from(chosen, run_attempts, scope.owns(run_attempts) & (run_attempts.c.run_id == chosen.c.id))
        .order_by(chosen.c.run_started, run_attempts.c.attempt)
    )
    attempts = [AttemptOutcome(**row) for row in connection.execute(query).mappings()]
    if len({attempt.run_id for attempt in attempts}) < max_runs:
        return attempts, 1
    last = max(attempt.sha for attempt in attempts)  # some of its runs may have been cut off
    return [attempt for attempt in attempts if attempt.sha != last], (int(last[:8], 16) + 1) / 16**8


def list_executions(
    connection: Connection, scope: Scope, selection: Selection, series: int, limit: int | None
) -> list[Execution]:
    """The job's latest executions, newest first."""
    query = _select_executions(scope, selection, job_runs, "queued").where(job_runs.c.series == series)
    return [Execution(**row) for row in connection.execute(query.limit(limit)).mappings()]


def list_failures(
    connection: Connection,
    scope: Scope,
    selection: Selection,
    limit: int | None,
    *,
    series: int | None = None,
    cured_fingerprints: Collection[str] = (),
) -> list[FailedExecution]:
    """The latest that match whichever conditions are given, newest first."""
    query = _select_executions(scope, selection, failures, "job", "step", "cause", "cured").where(
        failures.c.series == series if series is not None else sa.true(),
        failures.c.cured & failures.c.fingerprint.in_(cured_fingerprints) if cured_fingerprints else sa.true(),
    )
    return [FailedExecution(**row) for row in connection.execute(query.limit(limit)).mappings()]


def _select_executions(scope: Scope, selection: Selection, table: sa.Table, *more: str) -> sa.Select[*tuple[Any, ...]]:
    shared = "run_id", "attempt", "position", "series", "branch", "conclusion", "started", "seconds", "url"
    return (
        sa.select(*table.c[*shared, *more], *runs.c["number", "title", "author"])
        .join_from(table, runs, scope.owns(runs) & (runs.c.id == table.c.run_id))
        .where(scope.owns(table), select_started(selection, table))
        .order_by(table.c.started.desc())
    )


def load_steps(connection: Connection, scope: Scope, execution: Execution) -> dict[str, float]:
    jobs = load_attempt(connection, scope, execution.run_id, execution.attempt)
    return dict(jobs[execution.position].steps) if execution.position < len(jobs) else {}


def _same_repository(table: sa.Table, other: sa.Table) -> sa.ColumnElement[bool]:
    return (table.c.installation == other.c.installation) & (table.c.repository == other.c.repository)


def sample_evenly(items: Sequence[T], count: int) -> Sequence[T]:
    """At most `count` of them, in order, with the first and the last."""
    if len(items) <= count:
        return items
    return [items[index * (len(items) - 1) // (count - 1)] for index in range(count)]
