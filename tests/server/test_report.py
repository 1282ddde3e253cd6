"""A finished run becomes one true comment."""

from dataclasses import replace
from datetime import timedelta

import pytest

from tests import demo
from tests.builders import github_history, github_jobs, recorded_github_jobs, scaled
from tests.harness import report, wait_for, written
from tests.standin.world import BOT_LOGIN, Artifact, Job, now


def test_the_demo_shows_every_kind_of_finding(bot):
    posted = demo.play(bot)
    assert posted.counts == (31, 2, 4)
    assert "shop/ledger" in posted.text
    assert (posted.marker["failed_new"], posted.marker["failed_inherited"]) == (2, 1)
    assert "InsertIntoAutoLoadingState" in posted.text and "sha256:af7e65f1ffd9" in posted.text


NO_COUNTS = dict(
    slow=0,
    errors=0,
    artifacts=0,
    added=0,
    after_merge=0,
    broke_base=0,
    slow_tests=0,
    failed_new=0,
    failed_inherited=0,
    failed_flaky=0,
)


def test_one_comment_follows_the_pull_request_from_finding_to_clear(bot, repo):
    github_history(repo, github_jobs())
    pull = repo.pull()
    bot.handle(pull.run(github_jobs(), hours_ago=5))
    assert not written(pull)

    pull.push()
    slow = pull.run(github_jobs(build=2), hours_ago=4)
    bot.handle(slow)
    assert report(pull).marker == NO_COUNTS | dict(head=pull.sha, state="findings", slow=1)
    assert f"/actions/runs/{slow.id}/job/{slow.all_jobs[1].id}" in report(pull).text

    pull.push()
    bot.handle(bot.github.pull_changed(pull, "synchronize"))
    assert report(pull).marker == NO_COUNTS | dict(head=pull.sha, state="pending")

    clean = pull.run(github_jobs())
    bot.handle(clean)
    bot.handle(clean, slow, slow)
    assert (report(pull).marker["state"], report(pull).comment.edits) == ("clear", 2)


def test_workflows_share_the_comment_and_a_skipped_one_stops_counting(bot, repo):
    for name in ("Linux", "Docs"):
        github_history(repo, github_jobs(), workflow=name)
    pull = repo.pull()
    bot.handle(*(pull.run(github_jobs(build=2), workflow=name, hours_ago=4) for name in ("Linux", "Docs")))
    assert report(pull).slow == 2
    pull.push()
    bot.handle(pull.run(github_jobs(), workflow="Linux"))
    assert report(pull).marker["state"] == "pending"
    assert "Docs" in report(pull).text


def test_forks_with_the_same_branch_name_are_told_apart(bot, repo):
    github_history(repo, github_jobs())
    slow, clean = repo.pull(fork=True, branch="main"), repo.pull(fork=True, branch="main")
    bot.handle(slow.run(github_jobs(build=2)), clean.run(github_jobs()))
    assert report(slow).slow == 1 and not written(clean)


def test_a_run_that_names_no_repository_is_found_by_its_commit(bot, repo):
    github_history(repo, github_jobs())
    pull = repo.pull(fork=True)
    delivery = bot.github.finished(pull.run(github_jobs(build=2)))
    delivery.payload["workflow_run"] |= dict(head_repository=None, head_branch=None)
    bot.handle(delivery)
    assert report(pull).slow == 1


def test_a_push_run_serves_until_the_pull_request_run_arrives(bot, repo):
    github_history(repo, github_jobs())
    pushed = repo.run(github_jobs(build=2), branch="topic")
    bot.handle(pushed)
    pull = repo.pull(branch="topic")
    pull.sha, pull.opened = pushed.sha, now()
    bot.handle(bot.github.pull_changed(pull, "opened"))
    assert report(pull).slow == 1
    bot.handle(pull.run(github_jobs(), hours_ago=4))
    assert report(pull).marker["state"] == "clear"


def test_a_new_target_branch_brings_its_own_baseline(bot, repo):
    github_history(repo, github_jobs())
    github_history(repo, github_jobs(build=2), branch="release/2")
    pull = repo.pull()
    bot.handle(pull.run(github_jobs(build=2)))
    pull.base = "release/2"
    edited = bot.github.pull_changed(pull, "edited")
    edited.payload["changes"] = {"base": {"ref": {"from": "main"}}}
    bot.handle(edited)
    assert report(pull).slow == 0 and "release/2" in report(pull).text


def test_closed_pull_requests_and_merge_queue_runs_get_no_comment(bot, repo):
    github_history(repo, github_jobs())
    closed, queued = repo.pull(), repo.pull()
    closed.state = "closed"
    branch = f"gh-readonly-queue/main/pr-{queued.number}-{queued.sha}"
    bot.handle(closed.run(github_jobs(build=2)), repo.run(github_jobs(build=2), event="merge_group", branch=branch))
    assert bot.rows("runs", repo) == 2
    assert not written(closed) and not written(queued)


def test_partial_rerun_keeps_untouched_jobs_errors_and_hidden_artifacts(bot, repo):
    github_history(repo, github_jobs())
    lint, build, test, docs = github_jobs(build=2)
    broken = [replace(job, errors=["undefined symbol frob"]) for job in (lint, build)]
    wheel = Artifact("wheel", expires=now() - timedelta(minutes=1))
    pull = repo.pull()
    run = pull.run([*broken, replace(test, conclusion="failure"), docs], artifacts=[wheel])
    bot.github.lists_expired_artifacts = True
    bot.handle(run)
    bot.github.lists_expired_artifacts = False
    run.rerun([test])
    bot.handle(run)
    assert report(pull).counts == (1, 1, 1)
    before = report(pull).text
    bot.handle(bot.github.finished(run, attempt=1))
    assert report(pull).text == before


def test_expiry_edits_a_comment_and_never_creates_one(bot, repo):
    github_history(repo, github_jobs())
    bot.handle(repo.pull().run(github_jobs()))
    slow, clean = repo.pull(), repo.pull()
    soon = now() + timedelta(seconds=6)
    bot.handle(
        *(
            pull.run(github_jobs(build=factor), artifacts=[Artifact("wheel", expires=soon)])
            for pull, factor in [(slow, 2), (clean, 1)]
        )
    )
    wait_for(lambda: report(slow).counts == (1, 0, 1), "the expiry to be noticed")
    bot.handle(bot.github.pull_changed(clean, "reopened"))
    assert not written(clean)


def test_only_our_own_first_report_is_kept(bot, repo):
    github_history(repo, github_jobs())
    pull = repo.pull()
    marker = '<!-- ci-compare {"head": "0", "state": "clear", "slow": 0, "errors": 0, "artifacts": 0} -->\nold'
    copies = [pull.comment(author, marker) for author in ("passer-by", "other[bot]", BOT_LOGIN, BOT_LOGIN)]
    bot.handle(pull.run(github_jobs(build=2)))
    assert pull.comments == copies[:3]
    assert [comment.edits for comment in pull.comments] == [0, 0, 1]


def test_a_report_that_opens_a_new_page_of_comments_is_found_again(bot, repo):
    github_history(repo, github_jobs())
    pull = repo.pull()
    for number in range(100):
        pull.comment("maintainer", f"remark {number}")
    for age in (5, 4):
        pull.push()
        bot.handle(pull.run(github_jobs(build=2), hours_ago=age))
    assert report(pull).marker["head"] == pull.sha


def test_a_later_run_of_the_gate_alone_does_not_clear_the_commit(bot, repo):
    github_history(repo, github_jobs())
    pull, (gate, *rest) = repo.pull(), github_jobs()
    skipped = [replace(job, seconds=0, conclusion="skipped") for job in rest]
    bot.handle(pull.run(github_jobs(build=2), hours_ago=4), pull.run([gate, *skipped]))
    assert report(pull).slow == 1


def test_a_deleted_comment_returns_only_with_a_finding(bot, repo):
    github_history(repo, github_jobs())
    pull = repo.pull()
    for age, factor, expected in [(5, 2, 1), (4, 1, 0), (3, 2, 1)]:
        pull.comments.clear()
        pull.push()
        bot.handle(pull.run(github_jobs(build=factor), hours_ago=age))
        assert len(written(pull)) == expected


def test_sixty_annotated_jobs_of_a_fork_cost_six_requests_and_two_to_explain(bot, repo):
    usual = [replace(job, warnings=["Node.js 20 actions are deprecated."]) for job in recorded_github_jobs("cuda-7447")]
    github_history(repo, usual, 8)
    bot.handle(repo.pull().run(usual))
    pull = repo.pull(fork=True)
    bot.github.seen.clear()
    bot.handle(pull.run([replace(scaled(job, 2), errors=["undefined symbol frob"]) for job in usual]))
    assert report(pull).counts == (60, 1, 0)
    lines = [seen.line for seen in bot.github.seen if " /app" not in seen.line]
    assert (len(lines), sum(line.endswith("/logs") for line in lines)) == (6 + 2, 2)


@pytest.mark.parametrize("github", ["/api/v3"], indirect=True)
@pytest.mark.parametrize("backend", ["sqlite"])
def test_enterprise_server_with_a_key_pasted_on_one_line(github, new_bot):
    bot = new_bot()
    bot.settings["PRIVATE_KEY"] = bot.settings["PRIVATE_KEY"].replace("\n", "\\n")
    pull = github.install().repo().pull()
    bot.start().handle(pull.run([Job("build", 60, errors=["disk quota reached"] * 3)]))
    assert report(pull).counts == (0, 1, 0)
    assert ("POST /api/graphql", 200) in [(seen.line, seen.status) for seen in github.seen]
