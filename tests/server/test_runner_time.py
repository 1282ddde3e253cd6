"""The totals hold all the time that runners worked, and none that jobs waited."""

import re

import pytest

from tests.builders import github_history, github_jobs
from tests.harness import on_sqlite_only, report, written
from tests.standin.world import Job

EXPIRED = "The job has exceeded the maximum execution time while awaiting a runner for 24h0m0s"


def runner_seconds(bot, repo, query=""):
    return {job["name"]: job["runner_seconds"] for job in bot.query(repo, f"jobs{query}")["jobs"]}


@on_sqlite_only
@pytest.mark.parametrize("conclusion", ["cancelled", "failure"])
def test_a_job_that_no_runner_took_is_not_slow_failed_or_billed(bot, repo, conclusion):
    repo.config = "comment: always"
    bot.handle(*github_history(repo, github_jobs(), ending_hours_ago=30))
    before = runner_seconds(bot, repo)["docs"]
    waited = Job("docs", 86400, conclusion, [EXPIRED], queued=0, got_runner=False, log_status=404)
    pull = repo.pull()
    bot.handle(pull.run([*github_jobs()[:3], waited], hours_ago=25, conclusion="failure"))
    assert (report(pull).marker["slow"], report(pull).marker["failed_new"]) == (0, 0)
    assert re.search(r"no runner took the job: \[`docs`.* \(waited 24h\)", report(pull).text.split("<details")[0])
    assert "though no job did" not in report(pull).text
    assert runner_seconds(bot, repo)["docs"] == before


@on_sqlite_only
def test_runs_of_other_events_count_in_the_totals_and_nowhere_else(bot, repo):
    repo.config = "comment: always"
    pull = repo.pull()
    bot.handle(
        *(repo.run([Job("soak", 600)], event="workflow_dispatch", hours_ago=6 + n) for n in range(10)),
        repo.run([Job("publish", 300)], event="release", workflow="Release"),
        repo.run([Job("soak", 3000)], event="workflow_dispatch", branch=pull.branch, sha=pull.sha),
    )
    assert runner_seconds(bot, repo) == {"soak": 9000, "publish": 300}
    assert runner_seconds(bot, repo, "?branch=main") == {"soak": 6000, "publish": 300}
    assert not written(pull)
    bot.handle(pull.run([Job("soak", 1800)]))
    assert report(pull).marker["state"] == "no-baseline"
