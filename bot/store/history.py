"""Derives rows that can be queried from a stored run: its attempts, its jobs' executions and the daily totals.

Everything here is recomputed rather than added to, because a task may run twice.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, timedelta

import sqlalchemy as sa

from bot.analysis.cost import billable_minutes
from bot.model.identity import JobKey, job_keys, normalise_labels
from bot.model.period import Period
from bot.model.run import Job, Run, conclusion_of
from bot.store.database import Connection, upsert
from bot.store.schema import Scope
from bot.store.schema.history import job_daily, job_runs, job_series, run_attempts


def series_id(key: JobKey) -> int:
    """A hash, so that replicas agree on it without asking the database. It is stored, so it may never change."""
    digest = hashlib.sha256(json.dumps([key.workflow_id, key.name, key.labels]).encode()).digest()
    return int.from_bytes(digest[:8]) >> 1


def series_ids(connection: Connection, scope: Scope, run: Run, jobs: Sequence[Job]) -> list[int]:
    """The series of each of these executions of the run."""
    exact = {JobKey(run.workflow_id, job.name, normalise_labels(job.labels)) for job in jobs}
    doubtful = {series_id(key): key for key in exact - set(job_keys(run, jobs))}
    query = sa.select(job_series.c.id).where(scope.owns(job_series), job_series.c.id.in_(doubtful))
    known = {doubtful[id] for id in connection.scalars(query)} if doubtful else set()
    return [series_id(key) for key in job_keys(run, jobs, known=known)]


def executions_of(run: Run) -> list[Job]:
    """Those that have a row, in the order of the rows' keys."""
    ran = (job for job in (*run.superseded_jobs, *run.jobs) if job.conclusion != "skipped")
    return sorted(ran, key=lambda job: job.execution)


def index_run(connection: Connection, scope: Scope, run: Run) -> None:
    """Replace the run's rows. The caller holds its workflow's lock, or two runs could miss each other in the totals."""
    executions = executions_of(run)
    series = series_ids(connection, scope, run, executions)
    is_for_pull = run.fork or run.event.startswith(("pull_request", "merge_group"))
    shared = scope.columns | dict(run_id=run.id, branch="" if is_for_pull else run.branch)

    connection.execute(run_attempts.delete().where(_of_run(scope, run_attempts, run)))
    connection.execute(run_attempts.insert(), [shared | row for row in _attempt_rows(run, executions)])
    counted = (job_runs.c.started, job_runs.c.series)
    replaced = connection.execute(job_runs.delete().where(_of_run(scope, job_runs, run)).returning(*counted))
    changed = [(started, id) for started, id in replaced]
    if executions:
        _save_series(connection, scope, run, dict(zip(series, executions, strict=True)))
        connection.execute(job_runs.insert(), [shared | row for row in _execution_rows(run, executions, series)])
        changed += [(job.started or run.started, id) for job, id in zip(executions, series, strict=True)]

    by_day = defaultdict(set)
    for started, id in changed:
        by_day[Period.last_days(1, started)].add(id)
    for day, ids in by_day.items():
        _recount_day(connection, scope, day, ids)


def finalise_totals(connection: Connection, scope: Scope, run_ids: Sequence[int]) -> None:
    """Call before pruning these runs, so that their days are never counted again without them."""
    query = sa.select(job_runs.c.started, job_runs.c.series).where(scope.owns(job_runs), job_runs.c.run_id.in_(run_ids))
    by_day: dict[date, set[int]] = defaultdict(set)
    for started, id in connection.execute(query):
        by_day[started.date()].add(id)
    for day, ids in by_day.items():
        connection.execute(job_daily.update().where(_of_day(scope, day, ids)).values(is_final=True))


def _of_run(scope: Scope, table: sa.Table, run: Run) -> sa.ColumnElement[bool]:
    return scope.owns(table) & (table.c.run_id == run.id)


def _of_day(scope: Scope, day: date, series: Iterable[int]) -> sa.ColumnElement[bool]:
    return scope.owns(job_daily) & (job_daily.c.day == day) & job_daily.c.series.in_(series)


def _attempt_rows(run: Run, executions: Sequence[Job]) -> Iterable[dict[str, object]]:
    for attempt in {run.result_attempt, *(job.attempt for job in executions)}:
        jobs = [job for job in executions if job.attempt == attempt]
        created = [job.started - timedelta(seconds=job.queued) for job in jobs if job.started]
        yield dict(
            attempt=attempt,
            workflow_id=run.workflow_id,
            conclusion=run.conclusion if attempt == run.result_attempt else conclusion_of(jobs),
            started=min(created) if created and attempt > 1 else run.started,
            finished=max((job.finished for job in jobs if job.finished), default=run.finished or run.started),
        )


def _execution_rows(run: Run, executions: Sequence[Job], series: Sequence[int]) -> Iterable[dict[str, object]]:
    first_attempt: dict[int, int] = {}
    for job, id in zip(executions, series, strict=True):
        yield dict(
            attempt=job.attempt,
            position=job.position,
            series=id,
            conclusion="timed_out" if job.timed_out else job.conclusion,
            is_rerun=first_attempt.setdefault(id, job.attempt) < job.attempt,
            started=job.started or run.started,
            seconds=job.seconds,
            queued=job.queued,
            billable_minutes=billable_minutes(job.seconds),
            url=job.url,
        )


def _save_series(connection: Connection, scope: Scope, run: Run, jobs: Mapping[int, Job]) -> None:
    insert = upsert(connection, job_series)
    new = insert.excluded
    shared = scope.columns | dict(workflow_id=run.workflow_id, last_run=run.started)
    connection.execute(
        insert.on_conflict_do_update(
            index_elements=job_series.primary_key,
            set_=dict(name=new.name, last_run=new.last_run),
            where=new.last_run > job_series.c.last_run,
        ),
        [shared | dict(id=id, name=job.name, labels=normalise_labels(job.labels)) for id, job in jobs.items()],
    )


def _total(column: sa.Column[float], where: sa.ColumnElement[bool]) -> sa.ColumnElement[float]:
    return sa.func.coalesce(sa.func.sum(column).filter(where), 0)


_SUCCEEDED = job_runs.c.conclusion == "success"
_FAILED = (job_runs.c.conclusion == "failure") | (job_runs.c.conclusion == "timed_out")
_TOTALS: dict[str, sa.ColumnElement[float] | sa.ColumnElement[int]] = dict(
    runs=sa.func.count(),
    successes=sa.func.count().filter(_SUCCEEDED),
    failures=sa.func.count().filter(_FAILED),
    seconds=sa.func.sum(job_runs.c.seconds),
    success_seconds=_total(job_runs.c.seconds, _SUCCEEDED),
    failed_seconds=_total(job_runs.c.seconds, _FAILED),
    cancelled_seconds=_total(job_runs.c.seconds, job_runs.c.conclusion == "cancelled"),
    rerun_seconds=_total(job_runs.c.seconds, job_runs.c.is_rerun),
    queued_seconds=sa.func.sum(job_runs.c.queued),
    billable_minutes=sa.func.sum(job_runs.c.billable_minutes),
)


def _recount_day(connection: Connection, scope: Scope, day: Period, series: set[int]) -> None:
    connection.execute(job_daily.delete().where(_of_day(scope, day.first_day, series), ~job_daily.c.is_final))
    keys = job_runs.c["installation", "repository", "series", "branch"]
    totals = (
        sa.select(sa.literal(day.first_day, sa.Date), *keys, *_TOTALS.values())
        .where(scope.owns(job_runs), job_runs.c.series.in_(series))
        .where(job_runs.c.started >= day.start, job_runs.c.started < day.end)
        .group_by(*keys)
    )
    insert = upsert(connection, job_daily).from_select(["day", *keys.keys(), *_TOTALS], totals)
    connection.execute(insert.on_conflict_do_nothing())  # a row that is still there is final
