"""Daily totals are exact however often runs are stored, outlive the runs, and go with their repository."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from bot import Job, Run
from bot.model.identity import JobKey
from bot.model.period import Period
from bot.model.usage import Selection
from bot.store import departures, pulls, results, retention, runs, totals
from bot.store.history import series_id
from bot.store.schema import REPOSITORY_TABLES, Scope, metadata
from tests.builders import result

SCOPE = Scope(2**40, 2**41)
NOW = datetime.now(UTC)
RETENTION, TOTALS_RETENTION = timedelta(days=90), timedelta(days=730)


def run(id, days_ago, seconds=100):
    started = (NOW - timedelta(days=days_ago)).replace(hour=12)
    jobs = [Job(name="build \0", seconds=seconds, started=started)]
    return Run(id=id, started=started, finished=started, branch=f"topic-{id}", event="pull_request", jobs=jobs)


def totals_over(connection, days):
    found = totals.sum_by_job(connection, SCOPE, Selection(Period.last_days(days, NOW)))
    return [(job.usage.runs, job.usage.seconds) for job in found]


def rows(connection, table):
    return connection.scalar(sa.select(sa.func.count()).select_from(table))


def test_storing_a_run_again_replaces_its_share(connection):
    for one in (run(1, 3), run(2, 3), run(1, 3), run(2, 3, seconds=130)):
        runs.save(connection, SCOPE, one)
    assert totals_over(connection, 30) == [(2, 230)]


def test_totals_outlive_their_runs_and_are_not_counted_again_without_them(connection):
    for one in (run(1, 100), run(2, 100), run(3, 800), run(4, 1)):
        runs.save(connection, SCOPE, one)
    retention.prune_runs(connection, RETENTION)
    retention.prune_results(connection, RETENTION, TOTALS_RETENTION)
    assert [rows(connection, metadata.tables[name]) for name in ("runs", "run_attempts", "job_runs")] == [1, 1, 1]
    assert totals_over(connection, 1000) == [(3, 300)]

    runs.save(connection, SCOPE, run(1, 100))  # somebody asked for it in a command
    assert totals_over(connection, 1000) == [(3, 300)]
    old = Selection(Period.last_days(30, NOW - timedelta(days=99)))
    retention.prune_runs(connection, RETENTION)
    [job] = totals.add_usual_seconds(connection, SCOPE, old, totals.sum_by_job(connection, SCOPE, old))
    assert job.usual_seconds == 100


def test_an_open_pull_request_keeps_its_result_and_the_runs_behind_it(connection):
    for number in (1, 2):
        runs.save(connection, SCOPE, run(number, 100))
        pulls.save(
            connection, SCOPE, number, repository_name="acme/engine", fork=0, owner="acme", branch="b", is_open=True
        )
        stored = replace(result(run(number, 100)), rests_on=[number])
        results.save(connection, SCOPE, number, stored, results.encode(stored), "inputs")
    connection.execute(metadata.tables["results"].update().values(evaluated=NOW - timedelta(days=100)))
    pulls.set_closed(connection, SCOPE, 2)
    retention.prune_runs(connection, RETENTION)
    retention.prune_results(connection, RETENTION, TOTALS_RETENTION)
    assert list(runs.load(connection, SCOPE, [1, 2])) == [1]
    assert [len(results.load_current(connection, SCOPE, number)) for number in (1, 2)] == [1, 0]


def test_an_uninstall_takes_every_table_that_names_an_installation(connection):
    named = {table.name for table in metadata.tables.values() if "installation" in table.c}
    assert named == {table.name for table in REPOSITORY_TABLES} | {"tasks", "limits", "absences"}
    runs.save(connection, SCOPE, run(1, 1))
    runs.save(connection, replace(SCOPE, installation=7), run(1, 1))
    before = {table.name: rows(connection, table) for table in REPOSITORY_TABLES}
    departures.forget_installation(connection, SCOPE.installation)
    assert before["job_daily"] == 2
    assert {table.name: 2 * rows(connection, table) for table in REPOSITORY_TABLES} == before


def test_a_series_keeps_the_id_under_which_it_is_stored():
    assert series_id(JobKey(7, "test (3.12, 🐍)", ("linux",))) == 2965193412103505250
