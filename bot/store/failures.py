"""Failed executions with their causes, derived from stored runs, and which of those causes are flaky."""

from collections import Counter
from datetime import datetime

import sqlalchemy as sa

from bot.analysis.baseline import pool_of
from bot.analysis.failures.flaky import list_failed_executions, rank_flaky_causes
from bot.model.failures import FailedExecution, FlakyCause, StoredFailure
from bot.model.identity import JobKey
from bot.model.run import Cause, Job, Run
from bot.store.database import Connection
from bot.store.history import series_ids
from bot.store.schema import Scope
from bot.store.schema.history import failures

# Flaky causes are ranked from this many of the period's newest cured failures.
MAX_CURED_FAILURES = 5000


def index_run(connection: Connection, scope: Scope, run: Run) -> None:
    """Replace the run's rows. `run` is its latest version, with the executions of all its attempts."""
    connection.execute(failures.delete().where(scope.owns(failures), failures.c.run_id == run.id))
    executions = list_failed_executions(run)
    if not executions:
        return
    pool = pool_of(run)
    branch = pool.branch if pool and pool.kind == "branch" else ""
    shared = scope.columns | dict(run_id=run.id, workflow_id=run.workflow_id, branch=branch)
    series = series_ids(connection, scope, run, [execution.job for execution in executions])
    positions: Counter[int] = Counter()
    rows = []
    for execution, id in zip(executions, series, strict=True):
        attempt = execution.job.attempt or run.attempt
        rows.append(shared | dict(attempt=attempt, position=positions[attempt], series=id) | _to_row(run, execution))
        positions[attempt] += 1
    connection.execute(failures.insert(), rows)


def flaky_causes(
    connection: Connection,
    scope: Scope,
    *,
    since: datetime,
    until: datetime | None = None,
    workflow_id: int | None = None,
    branch: str | None = None,
) -> list[FlakyCause]:
    """Those that wasted the most runner time first. The `branch` of a pull request's run is empty."""
    query = _select_newest(scope, since, until, branch).where(failures.c.cured, failures.c.fingerprint != "")
    if workflow_id is not None:
        query = query.where(failures.c.workflow_id == workflow_id)
    return rank_flaky_causes(map(_from_row, connection.execute(query.limit(MAX_CURED_FAILURES)).mappings()))


def recent_failures(
    connection: Connection,
    scope: Scope,
    series: int,
    *,
    since: datetime,
    until: datetime | None = None,
    branch: str | None = None,
    limit: int = 20,
) -> list[StoredFailure]:
    """One job's failures, newest first."""
    query = _select_newest(scope, since, until, branch).where(failures.c.series == series).limit(limit)
    return [
        StoredFailure(
            started=row.started,
            url=row.url,
            conclusion=row.conclusion,
            step=row.step,
            cause=row.cause,
            cured_by_rerun=row.cured,
        )
        for row in connection.execute(query)
    ]


def _select_newest(
    scope: Scope, since: datetime, until: datetime | None, branch: str | None
) -> sa.Select[tuple[object, ...]]:
    query = sa.select(failures).where(scope.owns(failures), failures.c.started >= since)
    if until is not None:
        query = query.where(failures.c.started < until)
    if branch is not None:
        query = query.where(failures.c.branch == branch)
    return query.order_by(failures.c.started.desc(), failures.c.run_id.desc(), failures.c.position)


def _to_row(run: Run, execution: FailedExecution) -> dict[str, object]:
    job, cause = execution.job, execution.cause or Cause(lines=())
    return dict(
        job=job.name,
        stable_name=execution.key.name,
        labels=execution.key.labels,
        conclusion="timed_out" if job.timed_out else job.conclusion,
        started=job.started or run.started,
        seconds=job.seconds,
        url=job.url,
        step=execution.step,
        cured=execution.cured,
        cause="\n".join(cause.lines),
        faults=list(cause.faults),
        fingerprint=cause.fingerprint,
        fingerprint_version=cause.version,
    )


def _from_row(row: sa.RowMapping) -> FailedExecution:
    cause = Cause(
        lines=row["cause"].split("\n"),
        faults=dict.fromkeys(row["faults"], ""),
        fingerprint=row["fingerprint"],
        version=row["fingerprint_version"],
    )
    return FailedExecution(
        Job(name=row["job"], seconds=row["seconds"], started=row["started"], url=row["url"]),
        JobKey(row["workflow_id"], row["stable_name"], tuple(row["labels"])),
        row["run_id"],
        row["step"],
        cause,
        cured=row["cured"],
    )
