"""Deletes what has grown old."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from bot.store import history
from bot.store.database import Connection
from bot.store.results import IS_LIVE, runs_in_use
from bot.store.schema import RUN_TABLES, Scope, results
from bot.store.schema.history import backfills, job_daily, job_series, runs, workflows
from bot.store.schema.notices import alerts, breakages, notices
from bot.store.schema.pulls import acceptances, commands, pulls, statuses
from bot.store.schema.tests import GENERATION_AGE, daily_totals, name_lists, reports
from bot.store.schema.work import absences, deliveries, tasks

KEPT_RUNS = 100  # of each pool, beyond the retention: the longest baseline that a repository can ask for
LONG_LIVED_RUNS = 20
MAX_AGE = timedelta(days=730)
DELIVERIES = timedelta(days=8)  # Enterprise Server redelivers for seven
ALERTS = timedelta(days=365)  # each prevents a repeat for as long as it is kept
GIVEN_UP = timedelta(days=30)
MAX_RERUN_DELAY = timedelta(days=31)
PRUNED_AT_ONCE = 50


def old_runs(connection: Connection, retention: timedelta) -> dict[Scope, list[int]]:
    """Past the retention, except what a quiet repository needs as its baseline, or an open result rests on."""
    now, workflow = datetime.now(UTC), [runs.c.installation, runs.c.repository, runs.c.workflow_id]

    def among_newest(column: sa.Column[str]) -> sa.ColumnElement[bool]:
        rank = sa.func.row_number().over(partition_by=[*workflow, column], order_by=runs.c.started.desc())
        return column.is_not(None) & (rank <= KEPT_RUNS)

    # Every topic branch and tag is a pool too, but only a target or a long-lived branch is anybody's baseline.
    other = runs.alias()
    is_target = sa.exists().where(*(other.c[key.name] == key for key in workflow), other.c.target == runs.c.branch)
    long_lived = sa.func.count().over(partition_by=[*workflow, runs.c.pool]) >= LONG_LIVED_RUNS
    teaches = among_newest(runs.c.target) | (among_newest(runs.c.pool) & (is_target | long_lived))
    ranked = sa.select(*runs.primary_key, runs.c.finished, teaches.label("teaches")).subquery()
    kept = ranked.c.teaches & (ranked.c.finished >= now - MAX_AGE)
    query = sa.select(ranked.c.installation, ranked.c.repository, ranked.c.id)
    in_use = runs_in_use(connection)
    old: dict[Scope, list[int]] = defaultdict(list)
    for *scope, id in connection.execute(query.where(ranked.c.finished < now - retention, ~kept)):
        if (Scope(*scope), id) not in in_use:
            old[Scope(*scope)].append(id)
    return old


def delete_runs(connection: Connection, scope: Scope, ids: Sequence[int]) -> None:
    """With all that was derived from them, except the daily totals."""
    history.finalise_totals(connection, scope, ids)
    connection.execute(runs.delete().where(scope.owns(runs), runs.c.id.in_(ids)))
    for table in RUN_TABLES:
        connection.execute(table.delete().where(scope.owns(table), table.c.run_id.in_(ids)))
    # What was fetched for runs of an earlier day may be gone now, so it must be looked for again.
    connection.execute(backfills.delete().where(scope.owns(backfills), backfills.c.until < datetime.now(UTC)))


def prune_runs(connection: Connection, retention: timedelta) -> None:
    """All in one transaction, which suits a small database."""
    for scope, ids in old_runs(connection, retention).items():
        for start in range(0, len(ids), PRUNED_AT_ONCE):
            delete_runs(connection, scope, ids[start : start + PRUNED_AT_ONCE])


def prune_results(connection: Connection, retention: timedelta, totals_retention: timedelta) -> None:
    now = datetime.now(UTC)
    totals_since = now - totals_retention
    connection.execute(job_daily.delete().where(job_daily.c.day < totals_since.date()))
    # A series is dated by its run's start, and a re-run can come a month later.
    for table in (job_series, workflows):
        connection.execute(table.delete().where(table.c.last_run < min(totals_since, now - MAX_AGE) - MAX_RERUN_DELAY))
    connection.execute(results.change_points.delete().where(results.change_points.c.began < totals_since))
    connection.execute(
        breakages.delete().where(sa.func.coalesce(breakages.c.recovered, breakages.c.began) < totals_since)
    )
    connection.execute(notices.delete().where(notices.c.written < totals_since))
    connection.execute(alerts.delete().where(alerts.c.created < now - ALERTS))
    connection.execute(results.merges.delete().where(results.merges.c.merged < totals_since))

    connection.execute(results.results.delete().where(results.results.c.evaluated < now - retention, ~IS_LIVE))


def prune_records(connection: Connection) -> None:
    now = datetime.now(UTC)
    connection.execute(deliveries.delete().where(deliveries.c.received < now - DELIVERIES))
    connection.execute(commands.delete().where(commands.c.received < now - DELIVERIES))
    connection.execute(tasks.delete().where(tasks.c.given_up < now - GIVEN_UP))
    connection.execute(absences.delete().where(absences.c.forget_after < now - GIVEN_UP))
    connection.execute(backfills.delete().where(backfills.c.expires < now))
    connection.execute(pulls.delete().where(pulls.c.touched < now - MAX_AGE))
    connection.execute(statuses.delete().where(statuses.c.written < now - MAX_AGE))
    its_pull = sa.tuple_(acceptances.c.installation, acceptances.c.repository, acceptances.c.pull)
    connection.execute(acceptances.delete().where(its_pull.not_in(sa.select(*pulls.primary_key))))
    _prune_tests(connection, now)


def _prune_tests(connection: Connection, now: datetime) -> None:
    """Reports go with their runs, and then what was only there for them."""

    def shares(table: sa.Table, other: sa.Table, *more: str) -> sa.Exists:
        return sa.exists().where(*(table.c[key] == other.c[key] for key in ("installation", "repository", *more)))

    # A report is stored just before its run, which may then never be.
    has_run = shares(reports, runs).where(runs.c.id == reports.c.run_id)
    connection.execute(reports.delete().where(reports.c.started < now - MAX_RERUN_DELAY, ~has_run))
    connection.execute(daily_totals.delete().where(~shares(daily_totals, reports, "day", "workflow_id", "generation")))
    is_closed = name_lists.c.generation < int((now - GENERATION_AGE - timedelta(days=1)).timestamp())
    connection.execute(name_lists.delete().where(is_closed, ~shares(name_lists, reports, "workflow_id", "generation")))
