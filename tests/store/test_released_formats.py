"""What a release stored opens whole in this one."""

import contextlib
import json
import zlib

import pytest

from bot.app import FEATURES
from bot.settings import DatabaseSettings
from bot.store import pulls, runs
from bot.store.database import Database
from bot.store.migrations import migrate
from bot.store.schema import Scope, metadata
from tests.harness import report, sql
from tests.store.snapshot import FOLDER, restore, world

RELEASED = ["0001", "0004"]
SCOPE = Scope(1, 2)


@pytest.mark.parametrize("revision", RELEASED)
def test_everything_is_there_and_queued_work_gets_done(revision, backend, database, github, new_bot):
    restore(FOLDER / f"{revision}-{backend}.sql.gz", database)
    tables = ["runs", "backfills", "pulls", "acceptances", "commands", "deliveries", "limits"]
    tables += ["tasks where kind not in ('reindex', 'recheck')"]
    before = [sql(database, f"select count(*) from {table}") for table in tables]
    assert [(0,)] not in before

    url = DatabaseSettings(database_url=database, _env_file=None).database_url
    with contextlib.closing(Database(url)) as opened, opened.transaction() as connection:
        migrate(connection)
        stored = runs.load(connection, SCOPE, [row.id for row in connection.execute(metadata.tables["runs"].select())])
        [findings] = pulls.accepted(connection, SCOPE, 1).values()
        muted = [row.number for row in connection.execute(metadata.tables["pulls"].select()) if row.muted]
        queued = connection.execute(metadata.tables["tasks"].select()).all()
    assert [sql(database, f"select count(*) from {table}") for table in tables] == before

    [run] = [run for run in stored.values() if run.branch == "topic/1"]
    check = run.jobs[-1]
    assert (check.steps, len(check.annotations), check.labels) == ({"Set up": 20, "Check": 40}, 4, ["ubuntu-latest"])
    assert (run.target, run.artifacts[0].name, run.artifacts[0].digest[:7]) == ("main", "wheel", "sha256:")
    assert [(one.name, one.by) for one in findings] == [("build", "maintainer"), ("no such thing", "maintainer")]
    assert muted == [1]
    kinds = {FEATURES.read(task).kind for task in queued}
    assert {kind.removeprefix("pull_") for kind in kinds} >= {
        "answer",
        "audit",
        "backfill",
        "collect",
        "command",
        "refresh",
    }

    # GitHub has long forgotten these runs, so the report can only come from what was stored.
    repo = world(github)
    sql(database, "delete from replicas")  # as after a clean stop
    bot = new_bot(RETENTION_DAYS=3650).start()
    bot.settle()
    assert report(repo.pulls[1]).slow == 1
    assert {job["name"]: job["runs"] for job in bot.query(repo, "jobs?days=3650")["jobs"]}["check"] == 1
    assert bot.query(repo, "pulls/1")["silent_because"] is None


def test_what_only_the_attempts_rows_or_a_timer_held_is_kept(backend, database):
    restore(FOLDER / f"0004-{backend}.sql.gz", database)
    [(id, details), (deleted, _)] = sql(database, "select id, details from runs where branch = 'main' limit 2")
    run = json.loads(zlib.decompress(details))
    first = [job["name"] for job in run["jobs"]]
    # As a replica of 0.1.0 stores a re-run: with neither attempts nor earlier executions.
    again = {"name": first[0], "seconds": 7, "started": "2030-01-01T00:00:00Z"}
    run |= {"attempt": 2, "jobs": [again, *run["jobs"][1:]]}
    run["jobs"] = [{key: value for key, value in job.items() if key != "attempt"} for job in run["jobs"]]
    blob = zlib.compress(json.dumps(run).encode())
    sql(database, "update runs set attempt = 2, details = :blob where id = :id", id=id, blob=blob)
    sql(database, "delete from runs where id = :id", id=deleted)
    sql(database, "insert into artifact_rechecks values (1, 2, :id, '2020-01-01 00:00:00')", id=id)
    [(executions,)] = sql(database, "select sum(runs) from job_daily")

    url = DatabaseSettings(database_url=database, _env_file=None).database_url
    with contextlib.closing(Database(url)) as opened, opened.transaction() as connection:
        migrate(connection)
        for stored in runs.ids_up_to(connection, SCOPE, 2**62, 100):
            runs.reindex(connection, SCOPE, stored)
        attempts = [runs.load_attempt(connection, SCOPE, id, attempt) for attempt in (1, 2)]
        queued = [FEATURES.read(task) for task in connection.execute(metadata.tables["tasks"].select())]
    assert [[job.name for job in jobs] for jobs in attempts] == [first, first[:1]]
    assert [task.run for task in queued if task.kind == "recheck"] == [id]
    assert sql(database, "select sum(runs) from job_daily") == [(executions + 1,)]
    assert not sql(database, "select 1 from job_runs where run_id = :id", id=deleted)
