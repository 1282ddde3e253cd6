"""The merge that broke a base branch is told once, and its notice follows what happens next."""

from dataclasses import replace
from datetime import timedelta

import pytest

from tests.builders import github_history, github_jobs
from tests.dashboard.visitor import Visitor, enable_sign_in
from tests.harness import on_sqlite_only, report, written
from tests.standin.world import now

ROUNDING = "FAILED tests/test_ledger.py::test_rounding - AssertionError: 10.01 != 10.0"


def red(cause=ROUNDING):
    failure = dict(conclusion="failure", output=cause, errors=["Process completed with exit code 1."])
    return [replace(job, **failure) if job.name == "test" else job for job in github_jobs()]


def break_main(bot, repo, cause=ROUNDING, *, red_runs=2, hours_ago=9):
    """The pull request whose merge did it, and the last green run."""
    green = github_history(repo, github_jobs(), 3, ending_hours_ago=hours_ago + 3)[-1]
    bot.handle(green)
    pull = repo.pull()
    pull.run(github_jobs(), hours_ago=hours_ago + 1)
    bot.handle(pull.merge(red(cause), hours_ago=hours_ago), bot.github.pull_changed(pull, "closed"))
    for later in range(1, red_runs):
        bot.handle(repo.run(red(cause), hours_ago=hours_ago - later))
    return pull, green


def test_the_merge_is_told_once_with_the_cause_and_again_when_it_is_mended(bot, repo):
    pull, _ = break_main(bot, repo, red_runs=1)
    assert not written(pull) and not bot.query(repo, "broken")["broken"]
    bot.handle(repo.run(red(), hours_ago=8))
    bot.handle(repo.run(red(), hours_ago=7))
    notice = report(pull)
    assert (notice.marker["state"], notice.marker["broke_base"], notice.comment.edits) == ("findings", 1, 0)
    assert all(part in notice.text.split("<details")[0] for part in ("`main` has been red", "`test`", "test_rounding"))
    [entry] = bot.query(repo, "broken")["broken"]
    assert (entry["jobs"], entry["pull"], entry["commits"]) == (["test"], pull.number, [pull.merge_sha])
    assert "test_rounding" in entry["cause"] and not entry["mended"]
    assert not bot.query(repo, "broken?branch=release")["broken"]

    bot.handle(repo.run(github_jobs(), hours_ago=6))
    assert report(pull).marker["broke_base"] == 0 and "is mended" in report(pull).text
    assert bot.query(repo, "broken")["broken"][0]["mended"]


@on_sqlite_only
def test_an_older_commit_that_now_fails_alike_clears_the_merge_and_blames_no_other(bot, repo):
    pull, green = break_main(bot, repo)
    green.rerun(red(), now() - timedelta(hours=2))
    bot.handle(green)
    assert report(pull).marker["broke_base"] == 0 and "### Correction" in report(pull).text
    assert [entry["pull"] for entry in bot.query(repo, "broken")["broken"]] == [None]


@on_sqlite_only
@pytest.mark.parametrize("why", ["after_merge: false", "comment: never", "long ago"])
def test_a_breakage_is_listed_even_where_no_notice_is_written(bot, repo, why):
    repo.config = why if ":" in why else None
    pull, _ = break_main(bot, repo, hours_ago=300 if why == "long ago" else 9)
    assert [entry["pull"] for entry in bot.query(repo, "broken")["broken"]] == [pull.number]
    assert not written(pull)


@on_sqlite_only
def test_the_dashboard_lists_it_as_text_and_only_for_those_who_may_see_the_repository(new_bot, github):
    bot, repo = enable_sign_in(new_bot()).start(), github.install().repo(private=True)
    pull, _ = break_main(bot, repo, f"{ROUNDING} <img src=x>")
    maintainer = Visitor(bot, "maintainer")
    for path in ("/broken", "/orgs/acme/broken", f"/repos/{repo.full_name}/broken"):
        status, page, _ = maintainer.get(path)
        assert status == 200 and "<img src=x>" not in page
        assert all(part in page for part in ("still red", "test_rounding", f"/pull/{pull.number}"))
    assert "test_rounding" not in Visitor(bot, "outsider").get("/broken")[1]
