"""What jobs took over a period, and how much of it their flaky failures wasted."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import fields, replace
from datetime import datetime
from statistics import median
from typing import Any

import sqlalchemy as sa

from bot.analysis.failures.causes import refresh_cause
from bot.analysis.failures.flaky import identify_flake
from bot.model.period import Period
from bot.model.run import Cause
from bot.model.usage import Flake, FlakyTotal, JobUsage, Selection, Usage
from bot.store import shifts
from bot.store.database import Connection
from bot.store.history import series_id
from bot.store.schema import Scope
from bot.store.schema.history import failures, job_daily, job_runs, job_series, workflows

USUAL_OVER_RUNS = 30
_OF_LATEST = ("workflow_id", "series", "job", "cause", "url", "last_seen")
SUMS = [sa.func.sum(job_daily.c[one.name]).label(one.name) for one in fields(Usage) if one.name in job_daily.c]


def read_usage(row: sa.Row[Any]) -> Usage:
    """From a row that has the columns of `SUMS`."""
    return Usage(**{total.name: getattr(row, total.name) for total in SUMS})


def owned_by(scopes: Iterable[Scope], table: sa.Table) -> sa.ColumnElement[bool]:
    """`Scope.owns`, for several repositories at once."""
    ids = defaultdict(list)
    for scope in scopes:
        ids[scope.installation].append(scope.repository)
    return sa.or_(*((table.c.installation == one) & table.c.repository.in_(ids[one]) for one in ids))


def select_started(selection: Selection, table: sa.Table) -> sa.ColumnElement[bool]:
    """The condition on a table of attempts or executions."""
    in_period = (table.c.started >= selection.period.start) & (table.c.started < selection.period.end)
    return in_period if selection.branch is None else in_period & (table.c.branch == selection.branch)


def select_days(selection: Selection) -> sa.ColumnElement[bool]:
    """The condition on `job_daily`."""
    in_period = job_daily.c.day.between(selection.period.first_day, selection.period.last_day)
    return in_period if selection.branch is None else in_period & (job_daily.c.branch == selection.branch)


def sum_by_job(connection: Connection, scope: Scope, selection: Selection) -> list[JobUsage]:
    """Most runner time first. They are read from the daily totals, so the cost follows the period alone."""
    sums = (
        sa.select(job_daily.c.series, *SUMS)
        .where(scope.owns(job_daily), select_days(selection))
        .group_by(job_daily.c.series)
        .subquery()
    )
    query = (
        sa.select(sums, *job_series.c["workflow_id", "name", "labels"], workflows.c.name.label("workflow"))
        .join(job_series, scope.owns(job_series) & (job_series.c.id == sums.c.series))
        .join(workflows, scope.owns(workflows) & (workflows.c.id == job_series.c.workflow_id))
        .order_by(sums.c.seconds.desc(), sums.c.series)
    )
    return [
        JobUsage(row.series, row.workflow_id, row.workflow, row.name, row.labels, read_usage(row))
        for row in connection.execute(query)
    ]


def add_usual_seconds(
    connection: Connection, scope: Scope, selection: Selection, jobs: list[JobUsage]
) -> list[JobUsage]:
    """The median of each job's latest successes. What it took before its latest shift is no longer usual."""
    newest_first = shifts.in_period(connection, scope, selection.period, branch=selection.branch or None)
    shifted = {series_id(job.key): found.began for found in reversed(newest_first) for job in found.shift.jobs}
    return [
        replace(job, usual_seconds=_find_usual_seconds(connection, scope, selection, job, shifted.get(job.series)))
        for job in jobs
    ]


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


def _find_usual_seconds(
    connection: Connection, scope: Scope, selection: Selection, job: JobUsage, shifted: datetime | None
) -> float | None:
    if not job.usage.successes:
        return None
    query = _LATEST_SUCCESSES if selection.branch is None else _LATEST_SUCCESSES_ON_BRANCH
    wanted = scope.columns | dict(series=job.series, until=selection.period.end, branch=selection.branch)
    for since in filter(None, [shifted, selection.period.start]):
        if latest := connection.scalars(query, wanted | dict(since=since)).all():
            return float(median(latest))
    return job.usage.success_seconds / job.usage.successes  # the period's runs are pruned


def runs_per_week(connection: Connection, scope: Scope, series: list[int], period: Period) -> dict[int, float]:
    """How often each job ran on any branch, since the first day of the period on which it ran."""
    query = (
        sa.select(job_daily.c.series, sa.func.sum(job_daily.c.runs), sa.func.min(job_daily.c.day))
        .where(scope.owns(job_daily), job_daily.c.day.between(period.first_day, period.last_day))
        .where(job_daily.c.series.in_(series))
        .group_by(job_daily.c.series)
    )
    return {id: 7 * runs / Period(first, period.last_day).days for id, runs, first in connection.execute(query)}


def list_flakes(connection: Connection, scopes: Collection[Scope], selection: Selection) -> list[Flake]:
    """Most wasted runner time first. The database adds the failures up, so that none has to be left out."""
    keys = failures.c["installation", "repository", "series", "fingerprint"]
    sums = (
        sa.select(
            *keys,
            sa.func.count().label("executions"),
            sa.func.aggregate_strings(sa.cast(failures.c.run_id, sa.Text), ",").label("run_ids"),
            sa.func.sum(failures.c.seconds).label("wasted_seconds"),
            sa.func.max(failures.c.started).label("last_seen"),
        )
        .where(owned_by(scopes, failures), select_started(selection, failures))
        .where(failures.c.cured, failures.c.fingerprint != "")
        .group_by(*keys)
        .subquery()
    )
    same_cause = sa.and_(failures.c.cured, *(key == sums.c[key.name] for key in keys))
    is_latest = same_cause & (failures.c.started == sums.c.last_seen)
    latest = failures.c["workflow_id", "job", "cause", "url", "faults", "fingerprint_version"]
    query = sa.select(sums, *latest).join(failures, is_latest).order_by(sums.c.last_seen.desc())
    rows = {tuple(row[: len(keys)]): row for row in connection.execute(query)}

    # One cause can have several fingerprints, such as those that an earlier release stored.
    causes: dict[tuple[int, frozenset[str]], dict[int, list[sa.Row[Any]]]] = defaultdict(lambda: defaultdict(list))
    for row in rows.values():
        stored = Cause(
            lines=row.cause.split("\n"), faults=dict.fromkeys(row.faults, ""), version=row.fingerprint_version
        )
        if faults := identify_flake(refresh_cause(stored)):
            causes[row.repository, faults][row.series].append(row)
    found = [
        Flake(repository, sorted(map(_add_up, jobs.values()), key=lambda job: (-job.wasted_seconds, job.job)))
        for (repository, _), jobs in causes.items()
    ]
    return sorted(found, key=lambda flake: (-flake.wasted_seconds, flake.latest.fingerprints[0]))


def _add_up(newest_first: Sequence[sa.Row[Any]]) -> FlakyTotal:
    return FlakyTotal(
        **{name: getattr(newest_first[0], name) for name in _OF_LATEST},
        fingerprints=[row.fingerprint for row in newest_first],
        executions=sum(row.executions for row in newest_first),
        run_ids=",".join(row.run_ids for row in newest_first),
        wasted_seconds=sum(row.wasted_seconds for row in newest_first),
    )
