"""What a release's real server stored and queued is whole after an upgrade, however the upgrade goes."""

import pytest

from tests import release
from tests.builders import github_history, github_jobs
from tests.harness import on_sqlite_only, reply, report, sql, wait_for, written
from tests.standin.world import Artifact, Job

STORED_RUNS = 100


@pytest.fixture(params=release.COMMITS)
def schema(request):
    return request.param


@pytest.fixture
def old(new_bot, schema, tmp_path):
    bot = release.run_as_release(new_bot(), release.unpack(release.COMMITS[schema], tmp_path / "release")).start()
    assert sql(bot.database, "select version_num from ci_compare_version") == [(schema,)]
    return bot


def runs_by_job(bot, repo, days=30):
    return {job["name"]: job["runs"] for job in bot.query(repo, f"jobs?days={days}")["jobs"]}


def count(bot, rows):
    return sql(bot.database, f"select count(*) from {rows}")[0][0]


def test_history_acceptances_mutes_comments_and_queued_work_carry_over(old, schema, new_bot, github):
    repo = github.install().repo()
    github_history(repo, [*github_jobs(), Job("nul \0", 5)])
    accepted, muted, queued = (repo.pull() for _ in range(3))
    rerun = accepted.run(github_jobs(build=2))
    rerun.rerun([Job("docs", 240)])
    old.handle(rerun)
    comment = report(accepted).comment
    old.ask(accepted, "/ci-compare accept")
    old.ask(muted, "/ci-compare mute")
    outages = [github.fail(pattern, 502, times=999) for pattern in ("POST .*/comments$", "/permission")]
    old.send(queued.run(github_jobs(test=2)), command := queued.comment("maintainer", "/ci-compare help"))
    wait_for(lambda: all(outage.hits for outage in outages), "the comment and the command to be queued")
    old.kill()
    github.faults.clear()
    github.seen.clear()
    sql(old.database, "delete from replicas")  # as after a clean stop

    new = new_bot().start()
    new.settle()
    assert report(queued).slow == 1 and reply(command)
    assert not [seen.line for seen in github.seen if seen.line.endswith(("/jobs", "/artifacts", "/graphql"))]
    earlier_attempts = int(schema != "0001")  # 0.1.0 kept only a run's latest
    assert runs_by_job(new, repo) == dict(test=12, build=12, docs=12 + earlier_attempts, lint=12) | {"nul \ufffd": 10}
    assert [new.query(repo, f"pulls/{pull.number}")["silent_because"] for pull in repo.pulls] == [None, "muted", None]

    rerun.rerun([Job("docs", 240)])  # now all attempts become known
    new.handle(rerun, muted.run(github_jobs(docs=3)))
    assert runs_by_job(new, repo) == dict(test=13, build=13, docs=15, lint=13) | {"nul \ufffd": 10}
    assert report(accepted).slow == 0 and len(written(muted)) == 1

    accepted.push()
    new.handle(accepted.run(github_jobs(build=2, docs=3)))
    assert (report(accepted).comment.id, report(accepted).slow) == (comment.id, 1)
    assert new.metric("tasks_given_up") == 0


def shown_in(old, new):
    """`new`, without the fields that the release's API did not have."""
    if isinstance(old, dict):
        return {key: shown_in(value, new[key]) for key, value in old.items()}
    return [shown_in(*pair) for pair in zip(old, new, strict=True)] if isinstance(old, list) else new


@pytest.mark.parametrize("schema", ["0004"])
def test_the_api_gives_the_same_verdicts_from_converted_evaluations(old, new_bot, github):
    repo, wheel = github.install().repo(), [Artifact("wheel")]
    shards = [Job(f"shard ({n})", 600, steps={"Set up": 100, "Test": 500}) for n in range(4)]
    broken = Job("audit", 60, "failure", errors=["advisory 17 is open"])
    github_history(repo, [*github_jobs(), *shards, broken], artifacts=wheel, conclusion="failure")
    slow_shards = [Job(job.name, 1100, steps={"Set up": 600, "Test": 500}) for job in shards]
    failing = [Job(name, 30, "failure", errors=["undefined symbol frobnicate"]) for name in ("lint", "docs")]
    changes = dict(
        clear=([*github_jobs(), *shards, broken], wheel),
        slower=([*github_jobs(build=2, test=0.4), *slow_shards, Job("fuzz", 3000)], wheel),
        accepted=([*github_jobs(docs=3), *shards], []),
        failed=([*github_jobs()[1:3], *failing, *shards, Job("publish", 0, "skipped")], wheel),
    )
    pulls = {name: repo.pull() for name in changes}
    old.handle(*(pulls[name].run(jobs, artifacts=artifacts) for name, (jobs, artifacts) in changes.items()))
    old.ask(pulls["accepted"], "/ci-compare accept")

    def verdicts(bot):
        answers = {name: bot.query(repo, f"pulls/{pull.number}") for name, pull in pulls.items()}
        kept = ("head", "state", "silent_because", "workflows")
        return {name: {key: answer[key] for key in kept} for name, answer in answers.items()}

    before = verdicts(old)
    jobs = [job for pull in before.values() for job in pull["workflows"][0]["jobs"]]
    assert {job["verdict"] for job in jobs} >= {"slower", "accepted", "added", "usual", "faster", "unjudged"}
    assert {job["reason"] for job in jobs} >= {"failed-new", "failed-inherited"}
    old.kill()
    sql(old.database, "delete from replicas")
    assert shown_in(before, verdicts(new_bot().start())) == before


@on_sqlite_only
@pytest.mark.parametrize("schema", ["0001"])
def test_a_kill_in_the_middle_of_the_reindex_loses_and_doubles_nothing(old, new_bot, github):
    repo = github.install().repo()
    many = [Job(f"test ({n})", 60) for n in range(30)]
    old.handle(*(repo.run(many, event="schedule", branch="nightly", hours_ago=2 + n) for n in range(STORED_RUNS)))
    old.kill()
    repo.runs.clear()  # GitHub has forgotten them

    interrupted = new_bot().launch()
    wait_for(lambda: sql(old.database, "select version_num from ci_compare_version") != [("0001",)], "the migration")
    while not count(interrupted, "run_attempts"):
        assert interrupted.process.poll() is None
    interrupted.kill()
    assert 0 < count(interrupted, "run_attempts") < STORED_RUNS

    sql(old.database, "delete from replicas")
    new = new_bot().start()
    new.settle()
    assert list(runs_by_job(new, repo).values()) == [STORED_RUNS] * 30
    assert count(new, "job_runs") == STORED_RUNS * 30
