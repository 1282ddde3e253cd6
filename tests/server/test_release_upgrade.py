"""What the release's real server stored and queued is whole after an upgrade, however the upgrade goes."""

import pytest

from tests import release
from tests.builders import github_history, github_jobs
from tests.harness import report, sql, wait_for, written
from tests.standin.world import Job

STORED_RUNS = 100


@pytest.fixture(scope="session")
def release_source(tmp_path_factory):
    return release.unpack(tmp_path_factory.mktemp("release"))


@pytest.fixture
def old(new_bot, release_source):
    bot = release.run_as_release(new_bot(), release_source).start()
    assert sql(bot.database, "select version_num from ci_compare_version") == [("0001",)]
    return bot


def runs_by_job(bot, repo, days=30):
    return {job["name"]: job["runs"] for job in bot.query(repo, f"jobs?days={days}")["jobs"]}


def count(bot, rows):
    return sql(bot.database, f"select count(*) from {rows}")[0][0]


def test_history_acceptances_mutes_and_queued_work_carry_over(old, new_bot, github):
    repo = github.install().repo()
    github_history(repo, [*github_jobs(), Job("nul \0", 5)])
    accepted, muted, queued = (repo.pull() for _ in range(3))
    rerun = accepted.run(github_jobs(build=2))
    rerun.rerun([Job("docs", 240)])
    old.handle(rerun)
    old.ask(accepted, "/ci-compare accept")
    old.ask(muted, "/ci-compare mute")
    outage = github.fail("POST .*/comments$", 502, times=999)
    old.send(queued.run(github_jobs(test=2)))
    wait_for(lambda: outage.hits, "the report to be queued")
    old.kill()
    github.faults.clear()
    github.seen.clear()
    sql(old.database, "delete from replicas")  # as after a clean stop

    new = new_bot().start()
    new.settle()
    assert report(queued).slow == 1
    assert not [seen.line for seen in github.seen if seen.line.endswith(("/jobs", "/artifacts", "/graphql"))]
    assert runs_by_job(new, repo) == dict(test=12, build=12, docs=12, lint=12) | {"nul ?": 10}
    assert sql(new.database, "select attempt from run_attempts where run_id = :id", id=rerun.id) == [(2,)]
    assert [new.query(repo, f"pulls/{pull.number}")["silent_because"] for pull in repo.pulls] == [None, "muted", None]

    rerun.rerun([Job("docs", 240)])  # now the earlier attempts become known
    new.handle(rerun, muted.run(github_jobs(docs=3)))
    assert runs_by_job(new, repo) == dict(test=13, build=13, docs=15, lint=13) | {"nul ?": 10}
    assert report(accepted).slow == 0 and len(written(muted)) == 1


def test_a_kill_in_the_middle_of_the_reindex_loses_and_doubles_nothing(old, new_bot, github):
    repo = github.install().repo()
    many = [Job(f"test ({n})", 60) for n in range(30)]
    old.handle(*(repo.run(many, event="schedule", branch="nightly", hours_ago=2 + n) for n in range(STORED_RUNS)))
    old.kill()
    repo.runs.clear()  # GitHub has forgotten them

    interrupted = new_bot().launch()
    wait_for(lambda: "serving" in interrupted.log.read_text(), "the migration")
    while not count(interrupted, "run_attempts"):
        assert interrupted.process.poll() is None
    interrupted.kill()
    assert 0 < count(interrupted, "run_attempts") < STORED_RUNS
    indexed, waiting = (f"from runs where indexed_attempt is {state}" for state in ("not null", "null"))
    assert sql(old.database, f"select (select min(started) {indexed}) > (select max(started) {waiting})")[0][0]

    sql(old.database, "delete from replicas")
    new = new_bot().start()
    new.settle()
    assert list(runs_by_job(new, repo).values()) == [STORED_RUNS] * 30
    assert count(new, "job_runs") == STORED_RUNS * 30


@pytest.mark.parametrize("backend", ["postgresql"])
def test_an_old_and_a_new_replica_work_side_by_side(old, new_bot, github):
    repo = github.install().repo()
    old.handle(*github_history(repo, github_jobs()))
    new = new_bot().start()
    pulls = {repo.pull(): github_jobs(**{job.name: 3}) for job in github_jobs()}
    runs = [pull.run(jobs) for pull, jobs in pulls.items()]
    assert all(sent.accepted for sent in github.send(*map(github.finished, runs), urls=[old.hook, new.hook]))
    wait_for(lambda: all(map(written, pulls)), "the reports")

    # With the new replica gone, it is surely the old one that overwrites a run that has been indexed.
    wait_for(lambda: set(runs_by_job(new, repo).values()) == {14}, "the reindex")
    new.process.terminate()
    new.process.wait()
    runs[0].rerun([Job("docs", 240)])
    old.send(runs[0])
    wait_for(lambda: count(old, "runs where attempt = 2"), "the old replica to store the re-run")
    new.start()
    old.process.terminate()
    new.settle()
    assert runs_by_job(new, repo) == dict(test=14, build=14, docs=15, lint=14)
    assert [report(pull).slow for pull in pulls] == [1] * 4
    assert new.metric("tasks_given_up") == 0
