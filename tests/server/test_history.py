"""The baseline is fetched when it is needed, and no more often."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from tests.builders import github_history, github_jobs, recorded_github_jobs, slowed
from tests.harness import on_sqlite_only, report, sql, written
from tests.standin.world import Job


def test_history_is_fetched_once_and_past_cancelled_runs(bot, repo):
    usable = github_history(repo, github_jobs(), 25, ending_hours_ago=900)
    github_history(repo, github_jobs(build=0.01), 120, conclusion="cancelled")
    first, second = repo.pull(), repo.pull()
    bot.handle(first.run(github_jobs(build=2)))
    assert report(first).slow == 1 and "25 runs" in report(first).text
    assert f"/runs/{usable[-1].id}" in report(first).text
    bot.github.seen.clear()
    bot.handle(second.run(github_jobs(test=2)))
    assert report(second).slow == 1
    assert not [seen.line for seen in bot.github.seen if seen.line.endswith("/runs")]


@pytest.mark.parametrize("heard", [True, False], ids=["by webhook", "by backfill"])
def test_a_timeout_that_the_base_branch_has_too_is_not_the_pull_requests(bot, repo, heard):
    github_history(repo, github_jobs(), ending_hours_ago=30)
    lint, build, test, docs = github_jobs(test=2.4)
    hung = replace(test, conclusion="cancelled", errors=["The job has exceeded the maximum execution time of 1h0m0s"])
    guilty = repo.pull()
    if heard:
        bot.handle(guilty.run([lint, build, hung, docs], conclusion="cancelled", hours_ago=28))
        assert report(guilty).slow == 1
    on_main = github_history(repo, [lint, build, hung, docs], 3, conclusion="cancelled")
    if heard:
        bot.handle(*on_main)
    innocent = repo.pull()
    bot.handle(innocent.run([lint, build, hung, docs], conclusion="cancelled"))
    assert not written(innocent)


def test_slow_pull_requests_elsewhere_excuse_this_one_from_the_first_day(bot, repo):
    github_history(repo, github_jobs(), 20)
    for age in range(15):
        repo.pull(fork=True).run(github_jobs(build=1.6 + age % 3 / 50), hours_ago=6 + 2 * age)
    cold, guilty = repo.pull(), repo.pull()
    bot.handle(cold.run(github_jobs(build=1.6)), guilty.run(github_jobs(build=1.6, test=2)))
    assert not written(cold)
    assert report(guilty).slow == 1


def test_a_run_from_before_the_fetched_history_gets_its_own(bot, repo):
    github_history(repo, github_jobs(), 40)
    bot.handle(repo.pull().run(github_jobs()))
    pull = repo.pull()
    bot.handle(pull.run(github_jobs(build=2), hours_ago=130))
    assert report(pull).slow == 1


def test_what_the_base_branch_did_while_no_webhooks_came_is_caught_up_on(bot, repo):
    github_history(repo, github_jobs(), 20, ending_hours_ago=400)
    bot.handle(repo.pull().run(github_jobs(), hours_ago=390))
    *_, heard = github_history(repo, github_jobs(build=2))
    bot.handle(heard)
    pull = repo.pull()
    bot.handle(pull.run(github_jobs(build=2, test=2)))
    assert report(pull).slow == 1 and "20 runs" not in report(pull).text


def test_a_refused_backfill_is_tried_again_later(bot, repo):
    github_history(repo, github_jobs())
    bot.github.fail(r"/actions/workflows/\d+/runs", 403, message="Repository access blocked")
    first, second = repo.pull(), repo.pull()
    bot.handle(first.run(github_jobs(build=2)))
    assert not written(first)
    soon = datetime.now(UTC).replace(tzinfo=None) + timedelta(minutes=11)
    sql(bot.database, "update backfills set expires = since where expires < :soon", soon=str(soon))
    bot.handle(second.run(github_jobs(build=2)))
    assert report(second).slow == 1


@on_sqlite_only
def test_a_first_comment_waits_for_sixty_requests_at_most_and_more_history_follows_once(bot, repo):
    usual = recorded_github_jobs("cuda-7447")
    on_main = github_history(repo, usual, 30)
    for age in range(12):
        repo.pull().run(usual, hours_ago=7 + age)
    pull = repo.pull()
    bot.handle(pull.run(slowed(usual, 1.5)))
    lines = [seen.line for seen in bot.github.seen if " /app" not in seen.line]
    assert next(n for n, line in enumerate(lines) if line.startswith("POST") and line.endswith("/comments")) < 60
    assert report(pull).slow == 60 and "30 runs" in report(pull).text
    assert [sum(line.endswith(f"/runs/{run.id}/artifacts") for line in lines) for run in on_main] == [1] * 30

    bot.github.seen.clear()
    bot.handle(repo.run(usual, hours_ago=1))
    # Jobs, annotations, artifacts and the branch's pull requests. The look for shifts is free.
    assert len(bot.github.seen) == 4


@on_sqlite_only
def test_a_base_branchs_first_run_fetches_its_history_and_a_topic_branchs_does_not(bot, repo):
    *_, on_main = github_history(repo, github_jobs(), 12)
    *_, on_topic = github_history(repo, github_jobs(), 5, branch="topic")
    bot.handle(on_main, on_topic)
    assert bot.rows("runs", repo) == 13


@on_sqlite_only
def test_the_latest_failure_of_a_fetched_baseline_is_read_in_full(bot, repo):
    names = ["alpha", "beta", "gamma", "delta", "epsilon", "zeta"]
    red = [Job(name, 300, "failure", output=f"FAILED tests/test_{name}.py::test_it - KeyError") for name in names]
    repo.config = "comment: always"
    github_history(repo, red)
    pull = repo.pull()
    bot.handle(pull.run(red))
    assert (report(pull).marker["failed_new"], report(pull).marker["failed_inherited"]) == (0, 6)
