"""Slash commands, from the webhook to the reply."""

import re
from datetime import timedelta
from pathlib import Path

import pytest

from bot.commands.parsing import parse_command
from bot.commands.replies import HELP
from tests.builders import github_history, github_jobs
from tests.harness import on_sqlite_only, replies, reply, report, sql, written
from tests.standin.world import Job


@pytest.fixture
def pull(bot, repo):
    """Its build is slow against main."""
    github_history(repo, github_jobs())
    pull = repo.pull(fork=True)
    bot.handle(pull.run(github_jobs(build=2)))
    return pull


def ask_all(bot, pull, *texts):
    commands = [pull.comment("maintainer", text) for text in texts]
    bot.handle(*commands)
    return [reply(command) for command in commands]


def test_a_branch_is_fetched_on_request_and_the_report_keeps_its_baseline(bot, repo, pull):
    github_history(repo, github_jobs(build=2), branch="release/2")
    base, release = ask_all(bot, pull, "/ci-compare", "/ci-compare origin/release/2")
    assert (base.slow, release.slow, report(pull).slow) == (1, 0, 1)
    assert pull.comments[1].reactions == ["eyes"]


def test_a_commit_a_run_a_pull_request_and_a_later_tag(bot, repo, pull):
    other = repo.pull()
    theirs, old = other.run(github_jobs(), hours_ago=4), repo.run(github_jobs(), branch="old", hours_ago=500)
    tagged = repo.run(github_jobs(), branch="v2.0", hours_ago=1)
    url = bot.github.json.run(theirs)["html_url"]
    asked = {old.sha[:9].upper(): old, f"{url}/job/1?pr=2": theirs, f"#{other.number}": theirs, "v2.0": tagged}
    for answer, run in zip(ask_all(bot, pull, *(f"/ci-compare {ref}" for ref in asked)), asked.values(), strict=True):
        assert f"/actions/runs/{run.id}" in answer.text and "build" in answer.text
        assert answer.slow == 0


def test_refs_that_lead_nowhere_are_named(bot, repo, pull):
    elsewhere = f"https://github.example/{repo.full_name}-private/actions/runs/{repo.runs[0].id}"
    unprintable = f"{bot.github.json.repo(repo)['html_url']}/tree/a%00b"
    typo, verb, number, foreign, nul = ask_all(
        bot, pull, *(f"/ci-compare {ref}" for ref in ["mian", "acept", "#99", elsewhere, unprintable])
    )
    assert "`mian`" in typo.text and "/ci-compare main" in typo.text
    assert "/ci-compare accept" in verb.text
    assert "`#99` does not exist" in number.text
    assert "of this repository" in foreign.text
    assert "no branch or tag can" in nul.text


def test_a_comparison_fetches_the_run_and_says_what_is_still_running(bot, repo):
    github_history(repo, github_jobs())
    pull = repo.pull()
    pull.run(github_jobs(build=2))
    pull.run(github_jobs(), workflow="Wheels").running = True
    answer = reply(bot.ask(pull, "/ci-compare main"))
    assert answer.slow == 1 and "Wheels" in answer.text


def test_a_command_is_answered_once_although_the_reply_and_our_records_are_lost(bot, pull):
    bot.github.fail(r"POST .*/issues/\d+/comments", 502, after_effect=True)
    command = bot.ask(pull, "/ci-compare help")
    sql(bot.database, "delete from commands")
    bot.handle(command)
    assert "accept" in reply(command).text


def test_only_the_author_and_writers_are_heard(bot, repo, pull):
    repo.permissions["other[bot]"] = "write"
    edited, on_issue = (
        bot.github.commented(pull.comment("maintainer", "/ci-compare"), action) for action in ("edited", "created")
    )
    del on_issue.payload["issue"]["pull_request"]
    bot.handle(
        edited,
        on_issue,
        pull.comment("other[bot]", "/ci-compare"),
        *(pull.comment("stranger", "/ci-compare") for _ in range(8)),
    )
    assert len(written(pull)) == 1
    assert not any(comment.reactions for comment in pull.comments)
    assert len([seen for seen in bot.github.seen if seen.line.endswith("/permission")]) == 5
    assert "write access" in reply(bot.ask(pull, "/ci-compare accept", pull.author)).text
    assert report(pull).slow == 1


def test_the_author_cannot_spend_the_allowance_or_lock_maintainers_out(bot, repo, pull):
    bot.ask(pull, "/ci-compare help", pull.author)
    for id in range(18):  # as if they had been asked too: each takes seconds, at GitHub's pace for writes
        sql(
            bot.database,
            "insert into commands select installation, repository, :id, pull, login, role, received, true, true"
            " from commands where repository = :repo limit 1",
            id=id,
            repo=repo.id,
        )
    last, refused, ignored = (bot.ask(pull, "/ci-compare help", pull.author) for _ in range(3))
    assert "accept" in reply(last).text
    assert "more than 20 commands" in reply(refused).text
    assert not replies(ignored) and not ignored.reactions
    assert "accept" in reply(bot.ask(pull, "/ci-compare help")).text


def test_an_accepted_slowdown_returns_when_it_grows(bot, pull):
    assert "`build`" in reply(bot.ask(pull, "/ci-compare accept")).text
    assert report(pull).slow == 0 and "maintainer" in report(pull).text
    for age, factor, expected in [(2, 2.05, 0), (1, 3.5, 1)]:
        pull.push()
        bot.handle(pull.run(github_jobs(build=factor), hours_ago=age))
        assert report(pull).slow == expected


def test_between_accept_and_unaccept_the_later_command_wins(bot, pull):
    accept, unaccept, late_accept, later_unaccept, accept_again, late_unaccept, last_accept = (
        pull.comment("maintainer", f"/ci-compare {verb}") for verb in (["accept", "unaccept"] * 4)[:7]
    )
    arrivals = [(accept, 0), (unaccept, 1), (later_unaccept, 1), (late_accept, 1), (accept_again, 0), (last_accept, 0)]
    for command, slow in [*arrivals, (late_unaccept, 0)]:
        bot.handle(command)
        assert report(pull).slow == slow
    assert "overrules" in reply(late_accept).text and "overrules" in reply(late_unaccept).text
    assert "write access" in reply(bot.ask(pull, "/ci-compare unaccept", pull.author)).text
    assert report(pull).slow == 0


def test_a_late_accept_does_not_cover_what_its_writer_never_saw(bot, pull):
    command = pull.comment("maintainer", "/ci-compare accept")
    command.created -= timedelta(hours=4)
    bot.handle(command)
    assert "Nothing was accepted" in reply(command).text and report(pull).slow == 1


def test_findings_are_accepted_and_taken_back_by_name(bot, repo):
    github_history(repo, github_jobs())
    pull = repo.pull()
    bot.handle(pull.run(github_jobs(build=2, docs=3)))
    bot.ask(pull, "/ci-compare accept build because @ada added **wheels**")
    assert report(pull).slow == 1 and "because `@\u200bada added **wheels**`" in report(pull).text
    bot.ask(pull, "/ci-compare accept docs")
    assert report(pull).slow == 0
    bot.github.fail(r"POST .*/issues/\d+/comments$", 502)
    assert "count again" in reply(bot.ask(pull, "/ci-compare unaccept build")).text
    assert report(pull).slow == 1 and "wheels" not in report(pull).text
    assert "`/ci-compare unaccept docs`" in reply(bot.ask(pull, "/ci-compare unaccept lint")).text


@on_sqlite_only
def test_words_that_are_not_understood_change_nothing_and_get_the_choices(bot, pull):
    question, typo, mute = ask_all(
        bot, pull, "/ci-compare accept?", "/ci-compare accept build, dcos", "/ci-compare mute 7d"
    )
    assert "`/ci-compare accept build`" in question.text and "`dcos`" in typo.text and "`7d`" in mute.text
    assert report(pull).slow == 1 and not report(pull).comment.edits


@on_sqlite_only
def test_what_a_mute_hid_is_shown_before_it_can_be_accepted(bot, repo, pull):
    bot.ask(pull, "/ci-compare mute", pull.author)
    pull.push()
    bot.handle(pull.run(github_jobs(build=3, docs=3), hours_ago=2))
    refusal = reply(bot.ask(pull, "/ci-compare accept")).text
    assert "Nothing was accepted" in refusal and "`docs`" in refusal
    bot.ask(pull, "/ci-compare accept docs")
    bot.ask(pull, "/ci-compare unmute")
    assert report(pull).slow == 1


@on_sqlite_only
def test_a_push_just_before_an_accept_does_not_void_it(bot, pull):
    pull.push()
    bot.handle(bot.github.pull_changed(pull, "synchronize"))
    bot.ask(pull, "/ci-compare accept")
    bot.handle(pull.run(github_jobs(build=2), hours_ago=2))
    assert report(pull).slow == 0


@on_sqlite_only
@pytest.mark.parametrize("words", ["help", "main", "accept docs"])
def test_any_command_reads_the_settings_again_and_refreshes_the_comment(bot, repo, pull, words):
    repo.config = "ignore:\n  jobs: [build]"
    bot.ask(pull, f"/ci-compare {words}")
    assert report(pull).slow == 0


@on_sqlite_only
def test_settings_are_shown_with_their_origins_and_idle_patterns(bot, repo, pull):
    repo.installation.repo(".github").config = "drafts: false\nlocked: [drafts]\nignore:\n  jobs: [lint]"
    repo.config = "coment: always\nextend_ignore:\n  jobs: ['dcos*']"
    shown = reply(bot.ask(pull, "/ci-compare settings", pull.author)).text
    ours, theirs = (
        f"`{owner}/.github/ci-compare.yml`" for owner in (repo.full_name, f"{repo.full_name.split('/')[0]}/.github")
    )
    assert f"| `drafts` | `false` | {theirs} | locked |" in shown
    assert f"| `ignore.jobs` | `lint` | {theirs} |  |" in shown
    assert f"| `ignore.jobs` | `dcos*` | {ours} | matches nothing in recent runs |" in shown
    assert "| `sensitivity` | `normal` |" in shown and "`coment`" in shown


def test_a_comparison_fetches_what_could_not_be_read_before(bot, repo):
    refusal = bot.github.fail("graphql|check-", 403, message="Resource not accessible by integration", times=99)
    pull = repo.pull()
    bot.handle(pull.run([Job("build", 60, errors=["disk quota reached"] * 3)]))
    refusal.times = 0
    assert reply(bot.ask(pull, "/ci-compare")).counts == (0, 1, 0)


def test_a_reply_that_has_to_wait_does_not_react_again(bot, repo):
    bot.github.fail(r"POST .*/issues/\d+/comments$", 502)
    assert reply(bot.ask(repo.pull(), "/ci-compare help"))
    assert len([seen for seen in bot.github.seen if seen.line.endswith("/reactions")]) == 1


def test_mute_and_unmute_hold_in_the_order_written(bot, pull):
    bot.ask(pull, "/ci-compare mute", pull.author)
    pull.push()
    bot.handle(pull.run(github_jobs(build=2, test=2), hours_ago=2))
    assert report(pull).comment.edits == 1 and f"muted by `{pull.author}`" in report(pull).text
    late = pull.comment("maintainer", "/ci-compare mute")
    bot.ask(pull, "/ci-compare unmute")
    assert report(pull).slow == 2
    bot.handle(late)
    assert "Nothing was changed" in reply(late).text
    pull.push()
    bot.handle(bot.github.pull_changed(pull, "synchronize"))
    assert report(pull).marker["head"] == pull.sha


def test_the_documented_examples_parse_as_documented():
    page = (Path(__file__).parents[2] / "docs" / "commands.md").read_text()
    examples = re.findall(r"^\| `(/ci-compare [^`]+)` \| `([^`]+)`", page, re.M)
    assert len(examples) >= 6
    for typed, ref in examples:
        assert (parse_command(typed).verb, parse_command(typed).ref) == ("compare", ref)
    assert HELP.split("\n\n")[0] in page
