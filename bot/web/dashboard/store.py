"""The dashboard's queries. Each reads one period through an index, so older history costs nothing."""

import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import fields
from datetime import date, datetime
from typing import TypeVar

import sqlalchemy as sa

from bot.analysis.baseline import PULL_EVENTS
from bot.model.period import Period
from bot.model.run import Job
from bot.model.usage import DailyUsage, Execution, JobUsage, Selection
from bot.store.database import Connection
from bot.store.runs import load_attempt
from bot.store.schema import Scope
from bot.store.schema.history import job_daily, job_runs, job_series, run_attempts, runs, workflows
from bot.store.totals import SUMS, read_usage
from bot.web.dashboard.waits import AttemptOutcome

T = TypeVar("T")


def sum_days_by_runner(
    connection: Connection, scope: Scope, selection: Selection, series: int | None = None
) -> list[DailyUsage]:
    labels = sa.cast(job_series.c.labels, sa.Text)  # PostgreSQL cannot group by JSON
    query = (
        sa.select(job_daily.c.day, labels.label("runner"), *SUMS)
        .join(job_series, scope.owns(job_series) & (job_series.c.id == job_daily.c.series))
        .where(_days_of(scope, selection.period), _on_branch(job_daily, selection))
        .where(sa.true() if series is None else job_daily.c.series == series)
        .group_by(job_daily.c.day, labels)
        .order_by(job_daily.c.day)
    )
    return [DailyUsage(row.day, tuple(json.loads(row.runner)), read_usage(row)) for row in connection.execute(query)]


def find_first_day(connection: Connection, scope: Scope, branch: str | None = None) -> date | None:
    """When the recorded history of the repository, or of one branch, begins."""
    query = sa.select(job_daily.c.day).where(
        scope.owns(job_daily), sa.true() if branch is None else job_daily.c.branch == branch
    )
    first: date | None = connection.scalar(query.order_by(job_daily.c.day).limit(1))
    return first


def find_first_stored_day(connection: Connection, scope: Scope) -> date | None:
    """The day of the oldest run that has not been pruned."""
    first = connection.scalar(sa.select(sa.func.min(run_attempts.c.started)).where(scope.owns(run_attempts)))
    return first.date() if first else None


def list_busiest_branches(connection: Connection, scope: Scope, period: Period, limit: int) -> list[str]:
    # From the totals, since they outlive the runs.
    query = sa.select(job_daily.c.branch).where(_days_of(scope, period), job_daily.c.branch != "")
    ranked = query.group_by(job_daily.c.branch).order_by(sa.func.sum(job_daily.c.runs).desc(), job_daily.c.branch)
    return list(connection.scalars(ranked.limit(limit)))


def find_series(connection: Connection, scope: Scope, ids: Collection[int]) -> dict[int, JobUsage]:
    """Without their totals."""
    query = (
        sa.select(
            *job_series.c["workflow_id", "name", "labels"],
            job_series.c.id.label("series"),
            workflows.c.name.label("workflow"),
        )
        .join(workflows, scope.owns(workflows) & (workflows.c.id == job_series.c.workflow_id))
        .where(scope.owns(job_series), job_series.c.id.in_(ids))
    )
    return {row["series"]: JobUsage(**row) for row in connection.execute(query).mappings()}


def list_attempt_outcomes(connection: Connection, scope: Scope, selection: Selection) -> list[AttemptOutcome]:
    """Those of runs that a push or a pull request started, oldest first. Nobody waits for a scheduled run."""
    query = (
        sa.select(
            *run_attempts.c["run_id", "attempt", "workflow_id", "branch", "conclusion", "finished"],
            runs.c.sha,
            runs.c.started.label("run_started"),
        )
        .join(runs, scope.owns(runs) & (runs.c.id == run_attempts.c.run_id))
        .where(_started_in(scope, run_attempts, selection), runs.c.event.in_([*PULL_EVENTS, "merge_group"]))
        .order_by(run_attempts.c.started)
    )
    return [AttemptOutcome(**row) for row in connection.execute(query).mappings()]


def list_first_attempts(connection: Connection, scope: Scope, selection: Selection) -> list[tuple[int, int, str]]:
    """The run, workflow and branch of each first attempt that came to a result, oldest first."""
    query = sa.select(*run_attempts.c["run_id", "workflow_id", "branch"]).where(
        _started_in(scope, run_attempts, selection),
        run_attempts.c.attempt == 1,
        run_attempts.c.conclusion.in_(["success", "failure"]),
    )
    return [
        (id, workflow, branch) for id, workflow, branch in connection.execute(query.order_by(run_attempts.c.started))
    ]


def load_first_attempts(connection: Connection, scope: Scope, run_ids: Sequence[int]) -> list[dict[int, Job]]:
    """The jobs of each run's first attempt, with their steps, by series."""
    series = defaultdict(list)
    query = sa.select(job_runs.c.run_id, job_runs.c.series).where(
        scope.owns(job_runs), job_runs.c.run_id.in_(run_ids), job_runs.c.attempt == 1
    )
    for run_id, id in connection.execute(query.order_by(job_runs.c.run_id, job_runs.c.position)):
        series[run_id].append(id)
    # A run that is stored again between the two queries may have other jobs by now, so lengths can differ.
    return [dict(zip(series[id], load_attempt(connection, scope, id, 1), strict=False)) for id in run_ids]


def list_executions(
    connection: Connection,
    scope: Scope,
    series: int,
    selection: Selection,
    *,
    limit: int,
    conclusion: str | None = None,
) -> list[Execution]:
    """The job's latest executions, oldest first."""
    query = sa.select(*(job_runs.c[field.name] for field in fields(Execution))).where(
        _started_in(scope, job_runs, selection),
        job_runs.c.series == series,
        sa.true() if conclusion is None else job_runs.c.conclusion == conclusion,
    )
    newest = connection.execute(query.order_by(job_runs.c.started.desc()).limit(limit))
    return [Execution(**row) for row in newest.mappings()][::-1]


def load_steps(connection: Connection, scope: Scope, execution: Execution) -> dict[str, float]:
    jobs = load_attempt(connection, scope, execution.run_id, execution.attempt)
    return dict(jobs[execution.position].steps) if execution.position < len(jobs) else {}


def _days_of(scope: Scope, period: Period) -> sa.ColumnElement[bool]:
    return scope.owns(job_daily) & job_daily.c.day.between(period.first_day, period.last_day)


def _on_branch(table: sa.Table, selection: Selection) -> sa.ColumnElement[bool]:
    return sa.true() if selection.branch is None else table.c.branch == selection.branch


def _started_in(scope: Scope, table: sa.Table, selection: Selection) -> sa.ColumnElement[bool]:
    started: sa.ColumnElement[datetime] = table.c.started
    in_period = (started >= selection.period.start) & (started < selection.period.end)
    return scope.owns(table) & in_period & _on_branch(table, selection)


def sample_evenly(items: Sequence[T], count: int) -> Sequence[T]:
    """At most `count` of them, in order, with the first and the last."""
    if len(items) <= count:
        return items
    return [items[index * (len(items) - 1) // (count - 1)] for index in range(count)]
