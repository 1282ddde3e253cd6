"""The commit status, from the webhook to GitHub."""

import pytest

from tests.builders import github_history, github_jobs
from tests.harness import on_sqlite_only, reply, report, sql, wait_for
from tests.standin.world import Job

ENFORCE = "status: enforce\nbudget:\n  runner_minutes: 10\n"


@pytest.fixture
def repo(repo):
    repo.installation.granted["statuses"] = "write"
    repo.config = ENFORCE
    github_history(repo, github_jobs())
    return repo


def states(repo, sha):
    return [status["state"] for status in repo.statuses.get(sha, [])]


def test_it_fails_over_the_budget_until_accepted_and_is_written_once(bot, repo):
    pull = repo.pull(fork=True)
    run = pull.run(github_jobs(build=2))
    bot.handle(run)
    before = states(repo, pull.sha)
    assert before[-1] == "failure" and "success" not in before
    bot.handle(run, pull.comment(pull.author, "/ci-compare mute"), pull.comment(pull.author, "/ci-compare accept"))
    assert states(repo, pull.sha) == before
    bot.ask(pull, "/ci-compare accept")
    assert states(repo, pull.sha) == [*before, "success"]


@on_sqlite_only
def test_heads_without_a_verdict_pass(bot, repo):
    without_runs, cancelled = repo.pull(), repo.pull()
    queued = repo.run(github_jobs(), event="merge_group", branch=f"gh-readonly-queue/main/pr-1-{'a' * 40}")
    bot.handle(bot.github.pull_changed(without_runs, "opened"))
    bot.handle(cancelled.run(github_jobs(build=2), conclusion="cancelled"), queued)
    assert [states(repo, one.sha)[-1] for one in (without_runs, cancelled, queued)] == ["success"] * 3


@on_sqlite_only
def test_it_waits_for_a_running_workflow_even_if_no_webhook_follows(bot, repo):
    pull = repo.pull()
    slow = pull.run([Job("soak", 60)], workflow="Soak")
    slow.running = True
    bot.handle(pull.run(github_jobs()))
    assert set(states(repo, pull.sha)) == {"pending"}
    slow.running = False
    sql(bot.database, "update tasks set due = created where kind = 'status'")
    wait_for(lambda: states(repo, pull.sha)[-1] == "success", "a second look")


@on_sqlite_only
def test_a_second_pull_request_from_the_same_commit_does_not_turn_it_green(bot, repo):
    pull, twin = repo.pull(), repo.pull(base="other")
    twin.sha = pull.sha
    bot.handle(pull.run(github_jobs(build=2)))
    bot.handle(twin.run([Job("nothing", 1)], workflow="Other"))
    assert states(repo, pull.sha)[-1] == "failure"


@on_sqlite_only
def test_without_a_comment_the_reply_shows_what_would_be_accepted(bot, repo):
    repo.config += "comment: never"
    pull = repo.pull()
    bot.handle(pull.run(github_jobs(build=2)))
    assert "`build`" in reply(bot.ask(pull, "/ci-compare accept")).text
    assert states(repo, pull.sha)[-1] == "failure"
    bot.ask(pull, "/ci-compare accept")
    assert states(repo, pull.sha)[-1] == "success"


@on_sqlite_only
def test_a_write_that_fails_is_repeated_and_turning_it_off_lifts_a_failure(bot, repo):
    pull = repo.pull()
    bot.github.fail("/statuses/", 502, times=2)
    bot.handle(pull.run(github_jobs(build=2)))
    assert states(repo, pull.sha)[-1] == "failure"
    repo.config = None
    bot.ask(pull, "/ci-compare help")
    assert states(repo, pull.sha)[-1] == "success"
    pull.push()
    bot.handle(pull.run(github_jobs(build=2), hours_ago=2))
    assert not states(repo, pull.sha)


@on_sqlite_only
def test_a_missing_permission_is_named_and_harms_nothing(bot, repo):
    repo.installation.granted.clear()
    pull = repo.pull()
    bot.handle(pull.run(github_jobs(build=2)))
    assert report(pull).slow == 1 and "Commit statuses" in report(pull).text
    assert not [seen for seen in bot.github.seen if "/statuses/" in seen.line]


@on_sqlite_only
def test_a_rerun_makes_a_passing_status_pending_again(bot, repo):
    pull = repo.pull()
    run = pull.run([Job("test", 20, conclusion="failure")])
    bot.handle(run)
    assert states(repo, pull.sha)[-1] == "success"
    run.rerun([Job("test", 4500)])
    run.running = True
    bot.handle(bot.github.started(run))
    assert states(repo, pull.sha)[-1] == "pending"


@on_sqlite_only
def test_added_wait_fails_nothing_while_a_workflow_that_may_hide_it_runs(bot, repo):
    repo.config = "status: enforce"
    pull = repo.pull()
    pull.run([Job("soak", 9000)], workflow="Soak").running = True
    bot.handle(pull.run(github_jobs(test=1.6)))
    assert set(states(repo, pull.sha)) == {"pending"} and "the wait for `CI` by" in report(pull).text
