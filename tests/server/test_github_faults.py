"""GitHub fails, lags and says no."""

import json
from dataclasses import replace

import pytest

from tests.builders import github_history, github_jobs, recorded_github_jobs
from tests.harness import on_sqlite_only, report, sql, wait_for, written

CREATE = r"POST .*/issues/\d+/comments"


@pytest.fixture
def pull(bot, repo):
    github_history(repo, github_jobs(), 8)
    bot.handle(repo.pull().run(github_jobs()))
    return repo.pull()


def test_one_fault_after_another(bot, pull):
    github = bot.github
    github.tokens.clear()
    faults = [
        github.fail("/artifacts", 520, times=2),
        github.fail("/pulls", hang_up=True, times=4),
        github.fail("graphql", 502, times=99),
        github.fail("/jobs", 404, message="Not Found"),
        github.fail(CREATE, 403, message="Resource not accessible by integration"),
    ]
    run = pull.run([replace(job, errors=["undefined symbol frob"]) for job in github_jobs(docs=3)])
    github.lagging_reads[run.id] = 2
    bot.handle(run)
    assert report(pull).counts == (1, 1, 0)
    assert all(fault.hits for fault in faults)

    lines = bot.log.read_text().splitlines()
    assert any(json.loads(line).get("delivery") == github.deliveries[-1].guid for line in lines)
    assert {"delivery", "repository", "pull"} <= next(
        json.loads(line) for line in lines if "comment created" in line
    ).keys()
    secrets = [*github.tokens, bot.settings["WEBHOOK_SECRET"], bot.settings["PRIVATE_KEY"].splitlines()[1]]
    assert not [secret for secret in secrets if secret[-20:] in "".join(lines)]


def test_characters_that_cannot_be_stored_cost_no_report(bot, repo):
    odd = "half \ud83d and \0"
    github_history(repo, github_jobs(), 8, workflow=odd)
    pull = repo.pull(branch=odd)
    bot.handle(pull.run([replace(job, errors=[odd]) for job in github_jobs()], workflow=odd))
    [stored] = sql(bot.database, "select branch from runs where id = :id", id=repo.runs[-1].id)
    assert stored.branch == "half \ufffd and \ufffd"
    other = repo.pull()
    bot.handle(other.run([replace(job, errors=[odd]) for job in github_jobs(build=2)], workflow=odd))
    assert report(other).counts == (1, 1, 0)


@on_sqlite_only
def test_an_outage_does_not_use_up_the_wait_for_a_listing_that_lags(bot, repo):
    run, outage = repo.run(github_jobs(), branch="topic"), bot.github.fail("/jobs", 502, times=999)
    bot.send(run)
    long_outage = "update tasks set failures = 50 where repository = :id and failures"
    wait_for(lambda: sql(bot.database, f"{long_outage} returning 1", id=repo.id), "a failure")
    outage.times, bot.github.lagging_reads[run.id] = 0, 1
    bot.settle()
    assert not bot.github.lagging_reads[run.id] and bot.rows("job_runs", repo) == len(github_jobs())


def test_job_pages_shrink_until_they_work(bot, pull):
    bot.github.largest_job_page = 20
    bot.handle(pull.run([*recorded_github_jobs("cuda-7447"), *github_jobs(build=2)]))
    assert report(pull).slow == 1


def test_annotations_that_may_not_be_read_are_not_called_clear(bot, repo):
    repo.config = "comment: always"
    github_history(repo, github_jobs())
    bot.github.fail("graphql|check-", 403, message="Resource not accessible by integration", times=999)
    pull = repo.pull()
    bot.handle(pull.run(github_jobs()))
    assert "annotations" in report(pull).text.split("<details")[0]


def test_a_comment_whose_creation_had_no_answer_is_looked_for(bot, pull):
    for number in range(120):
        pull.comment("maintainer", f"remark {number}")
    bot.github.fail(CREATE, hang_up=True)
    bot.handle(pull.run(github_jobs(build=2)))
    assert report(pull).slow == 1
    assert len([seen for seen in bot.github.seen if seen.status == 201 and "comments" in seen.line]) == 1


def test_a_secondary_limit_pauses_the_whole_installation_and_no_other(bot, repo, pull):
    github, other = bot.github, bot.github.install("other").repo()
    limit = github.fail(CREATE, 403, message="You have exceeded a secondary rate limit.", headers={"retry-after": "5"})
    bot.send(pull.run(github_jobs(build=2)))
    paused = "select paused_until from limits where installation = :id and paused_until is not null"
    wait_for(lambda: sql(bot.database, paused, id=repo.installation.id), "the pause")
    bot.handle(repo.run(github_jobs()), other.run(github_jobs()))
    after = [seen for seen in github.seen if seen.at > limit.hits[0] and "/repositories/" in seen.line]
    assert f"/{other.id}/" in after[0].line
    assert min(seen.at for seen in after if f"/{repo.id}/" in seen.line) >= limit.hits[0] + 5
    assert report(pull).slow == 1


def test_backfill_leaves_a_reserve_for_live_work(bot, repo):
    github_history(repo, github_jobs(), 20)
    repo.installation.remaining = 1020
    pull = repo.pull()
    bot.send(pull.run(github_jobs(build=2)))
    postponed = "select 1 from tasks where repository = :id and kind = 'backfill' and error like 'only %'"
    wait_for(lambda: sql(bot.database, postponed, id=repo.id), "the backfill to be postponed")
    assert 990 <= repo.installation.remaining <= 1000
    live = repo.run(github_jobs(), hours_ago=1)
    bot.send(live)
    wait_for(lambda: sql(bot.database, "select 1 from runs where id = :id", id=live.id), "live work")
    assert not written(pull)
    sql(bot.database, "delete from tasks where repository = :id", id=repo.id)


@on_sqlite_only
def test_a_comment_that_a_locked_conversation_refused_arrives_once_it_is_unlocked(bot, pull):
    pull.locked = True
    bot.handle(pull.run(github_jobs(build=2)))
    assert not written(pull)
    pull.locked = False
    bot.handle(bot.github.pull_changed(pull, "unlocked"))
    assert report(pull).slow == 1


def test_a_permanent_refusal_is_listed_and_can_be_retried(bot, repo, pull):
    sql(bot.database, "delete from tasks where given_up is not null")  # other tests' leavings
    pull.locked = True
    bot.handle(pull.run(github_jobs(build=2)))
    assert len([seen for seen in bot.github.seen if seen.status == 403]) == 1
    assert bot.metric("tasks_given_up") == 1
    listing = bot.run("tasks").stdout
    assert "issue is locked" in listing and repo.full_name in listing
    pull.locked = False
    assert bot.run("tasks", "--retry", listing.split()[0]).returncode == 0
    bot.settle()
    assert report(pull).slow == 1 and bot.metric("tasks_given_up") == 0
