"""What a release stored opens whole in this one."""

import contextlib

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
    tables = ["runs", "backfills", "pulls", "acceptances", "commands", "tasks", "deliveries", "limits"]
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
