from datetime import UTC, datetime, timedelta

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from bot import Job, Run
from bot.github.pulls import SourceBranch
from bot.queue.task import Trigger
from bot.store import limits, replicas, retention, runs, tasks
from bot.store.migrations import VERSION_TABLE
from bot.store.schema import Scope, metadata
from bot.tasks.dependents import Refresh
from bot.tasks.worker import MAX_RETRIES, backoff

SCOPE = Scope(2**40, 2**41)


def run(id, days_ago=0, **facts):
    moment = datetime.now(UTC) - timedelta(days=days_ago)
    return Run(**dict(id=id, branch="main", started=moment, finished=moment) | facts)


def test_the_migrations_make_the_schema(connection):
    context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
    assert compare_metadata(context, metadata) == []


def test_a_late_earlier_attempt_replaces_nothing(connection):
    runs.save(connection, SCOPE, run(1, target="main"))
    runs.save(connection, SCOPE, run(1, attempt=2, jobs=[Job(name="nul \0 and 🐍", seconds=1)]))
    runs.save(connection, SCOPE, run(1))
    [stored] = runs.load(connection, SCOPE, [1]).values()
    assert (stored.attempt, stored.jobs[0].name, stored.target) == (2, "nul \ufffd and 🐍", "main")
    assert not runs.load(connection, Scope(1, SCOPE.repository), [1])


def test_tasks_merge_until_one_starts(connection):
    def refresh():
        return Refresh(installation=1, repository=2, head=SourceBranch(0, "acme", "topic")).stored()

    [first] = tasks.add(connection, [refresh(), refresh()])
    assert tasks.add(connection, [refresh()]) == []
    tasks.change(connection, first, waiting_as=None)
    assert len(tasks.add(connection, [refresh(), refresh()])) == 1
    assert tasks.backlog(connection).pending == 2


def test_a_task_that_is_set_for_later_is_no_backlog_yet(connection):
    due = datetime.now(UTC) + timedelta(minutes=1)
    [later] = tasks.add(
        connection, [Refresh(installation=1, head=SourceBranch(0, "a", "b")).stored(Trigger(None, due))]
    )
    assert (later.due, tasks.backlog(connection).pending) == (due, 0)


def test_pruning_keeps_a_quiet_repositorys_baseline(connection):
    kept = [run(id, days_ago=100 + id) for id in range(1, 101)]
    kept += [run(200, days_ago=89, conclusion="cancelled"), run(201, days_ago=200, event="pull_request", target="main")]
    old = [run(300, days_ago=300), run(301, days_ago=91, conclusion="cancelled"), run(302, days_ago=800, branch="old")]
    old += [run(303, days_ago=91, branch="topic")]
    kept += [run(202, days_ago=91, branch="lts"), run(203, event="pull_request", target="lts")]
    for one in [*kept, *old]:
        runs.save(connection, SCOPE, one)
    retention.prune_runs(connection, timedelta(days=90))
    assert set(runs.load_summaries(connection, SCOPE, list(range(400)))) == {one.id for one in kept}


def test_pruning_forgets_old_deliveries_and_no_pending_work(connection):
    tasks.record_deliveries(connection, ["old"])
    pending, failed = tasks.add(
        connection, [Refresh(installation=1, head=SourceBranch(0, "a", name)).stored() for name in "ab"]
    )
    long_ago = datetime.now(UTC) - timedelta(days=31)
    connection.execute(metadata.tables["deliveries"].update().values(received=long_ago))
    tasks.change(connection, pending, created=long_ago)
    tasks.change(connection, failed, given_up=long_ago)
    tasks.record_deliveries(connection, ["new"])
    retention.prune_records(connection)
    assert tasks.record_deliveries(connection, ["old", "new"]) == {"old"}
    assert tasks.backlog(connection) == tasks.Backlog(pending=1, oldest=long_ago, given_up=0)


@pytest.fixture
def clock(monkeypatch):
    class Clock(datetime):
        moment = datetime(2026, 1, 1, tzinfo=UTC)

        @classmethod
        def now(cls, tz=None):
            return cls.moment

    monkeypatch.setattr(limits, "datetime", Clock)
    return Clock


def test_writes_take_turns_a_second_apart_and_distant_turns_are_not_booked(connection, clock):
    turns = [limits.book_write(connection, 1, creates=False) for _ in range(13)]
    assert turns == [*((seconds, True) for seconds in range(11)), (11, False), (11, False)]
    assert limits.book_write(connection, 2, creates=True) == (0, True)


@pytest.mark.parametrize("backend", ["sqlite"])
def test_no_hour_has_more_than_500_creations(connection, clock):
    end, created = clock.moment + timedelta(hours=1), 0
    while clock.moment < end:
        seconds, booked = limits.book_write(connection, 1, creates=True)
        clock.moment += timedelta(seconds=seconds)
        created += booked and clock.moment < end
    assert 490 <= created <= 500


def test_a_shorter_pause_does_not_end_a_longer_one(connection, clock):
    limits.pause(connection, 1, 600)
    limits.pause(connection, 1, 5)
    assert [limits.get_pause_and_permissions(connection, id)[0] for id in (1, 2)] == [600, 0]


def test_one_replica_gets_a_periodic_jobs_turn(connection):
    assert [replicas.claim_periodic_job(connection, "sweep", timedelta(hours=1)) for _ in range(2)] == [True, False]
    assert replicas.claim_periodic_job(connection, "sweep", timedelta(0))


def test_retries_start_within_a_second_and_outlast_a_day():
    assert backoff(1) <= 1
    assert sum(map(backoff, range(1, MAX_RETRIES + 1))) > 24 * 3600
