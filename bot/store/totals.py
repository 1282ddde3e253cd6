"""What jobs took over a period."""

from dataclasses import dataclass
from datetime import datetime
from statistics import median

import sqlalchemy as sa

from bot.model.period import Period
from bot.store.database import Connection
from bot.store.schema import Scope
from bot.store.schema.history import job_daily, job_runs, job_series, workflows

USUAL_OVER_RUNS = 30


@dataclass(frozen=True, kw_only=True)
class JobTotals:
    series: int
    workflow_id: int
    workflow: str
    name: str
    labels: list[str]
    runs: int
    successes: int
    failures: int
    seconds: float
    success_seconds: float
    failed_seconds: float
    cancelled_seconds: float
    rerun_seconds: float
    queued_seconds: float
    billable_minutes: int


def job_totals(connection: Connection, scope: Scope, period: Period, branch: str | None = None) -> list[JobTotals]:
    """Most runner time first. They are read from the daily totals, so the cost follows the period alone."""
    figures = [column for column in job_daily.c if column.name in JobTotals.__annotations__ and not column.primary_key]
    sums = (
        sa.select(job_daily.c.series, *(sa.func.sum(column).label(column.name) for column in figures))
        .where(scope.owns(job_daily), job_daily.c.day.between(period.first_day, period.last_day))
        .where(sa.true() if branch is None else job_daily.c.branch == branch)
        .group_by(job_daily.c.series)
        .subquery()
    )
    query = (
        sa.select(sums, *job_series.c["workflow_id", "name", "labels"], workflows.c.name.label("workflow"))
        .join(job_series, scope.owns(job_series) & (job_series.c.id == sums.c.series))
        .join(workflows, scope.owns(workflows) & (workflows.c.id == job_series.c.workflow_id))
        .order_by(sums.c.seconds.desc(), sums.c.series)
    )
    return [JobTotals(**row) for row in connection.execute(query).mappings()]


# Built once, since a page runs it for every job.
_LATEST_SUCCESSES = (
    sa.select(job_runs.c.seconds)
    .where(*(job_runs.c[name] == sa.bindparam(name) for name in ("installation", "repository", "series")))
    .where(job_runs.c.started >= sa.bindparam("since"), job_runs.c.started < sa.bindparam("until"))
    .where(job_runs.c.conclusion == "success")
    .order_by(job_runs.c.started.desc())
    .limit(USUAL_OVER_RUNS)
)
_LATEST_SUCCESSES_ON_BRANCH = _LATEST_SUCCESSES.where(job_runs.c.branch == sa.bindparam("branch"))


def median_of_latest(
    connection: Connection,
    scope: Scope,
    series: int,
    period: Period,
    branch: str | None,
    shifted: datetime | None = None,
) -> float | None:
    """The median of the job's latest successes in the period. If it has `shifted`, of those since then, if any."""
    query = _LATEST_SUCCESSES if branch is None else _LATEST_SUCCESSES_ON_BRANCH
    for since in filter(None, [shifted, period.start]):
        values = scope.columns | dict(series=series, since=since, until=period.end, branch=branch)
        if latest := connection.scalars(query, values).all():
            return float(median(latest))
    return None


def usual_seconds(
    connection: Connection,
    scope: Scope,
    job: JobTotals,
    period: Period,
    branch: str | None = None,
    shifted: datetime | None = None,
) -> float | None:
    """Once the period's runs are pruned, the mean of its successes stands in for their median."""
    if (latest := median_of_latest(connection, scope, job.series, period, branch, shifted)) is not None:
        return latest
    return job.success_seconds / job.successes if job.successes else None


def runs_per_week(connection: Connection, scope: Scope, series: list[int], period: Period) -> dict[int, float]:
    """How often each job ran on any branch, since the first day of the period on which it ran."""
    query = (
        sa.select(job_daily.c.series, sa.func.sum(job_daily.c.runs), sa.func.min(job_daily.c.day))
        .where(scope.owns(job_daily), job_daily.c.day.between(period.first_day, period.last_day))
        .where(job_daily.c.series.in_(series))
        .group_by(job_daily.c.series)
    )
    return {id: 7 * runs / Period(first, period.last_day).days for id, runs, first in connection.execute(query)}
