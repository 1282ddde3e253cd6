"""`why` in a real checkout."""

import json
import subprocess

import pytest

from bot.cli.address import Address
from bot.cli.checkout import read_checkout
from tests.builders import github_history, github_jobs
from tests.cli.terminal import writes
from tests.cli.test_compare_failures import failing
from tests.standin.payloads import WEB

BROKEN = "error: no such page"


@pytest.fixture
def repo(terminal, github):
    return terminal.sign_in(github)


def git(*arguments):
    subprocess.run(["git", *arguments], check=True, capture_output=True)


def check_out(branch, **remotes):
    git("init", "--initial-branch", branch)
    for name, url in remotes.items():
        git("remote", "add", name, url)


def test_the_current_branchs_failures_with_ones_own_first(terminal, github, repo):
    github_history(repo, failing(docs=BROKEN), 3)
    repo.pull()
    pull = repo.pull(fork=True)
    pull.run(failing(docs=BROKEN, test="FAILED t.py::test_sum - assert 3 == 4"))
    check_out(pull.branch, origin=f"{WEB}/{pull.author}/engine.git", upstream=f"{WEB}/acme/engine")

    text = terminal("why")
    assert text.status == 1
    order = ["New failure in test", "test_sum", "fix the cause", "Inherited failure in docs", "needs no change"]
    assert sorted(order, key=text.words.index) == order
    found = json.loads(terminal("why", "--format", "json").out)
    assert (found["pull"], found["verdict"]) == (pull.number, "yours")
    assert [(one["kind"], one["jobs"], one["reason"]) for one in found["failures"]] == [
        ("new", ["test"], "passes on main"),
        ("inherited", ["docs"], "fails the same way on main"),
    ]
    assert not writes(github)


def test_only_a_finished_result_with_no_failure_of_ones_own_exits_with_0(terminal, repo):
    github_history(repo, failing(docs=BROKEN), 3)
    green, excused, running, cancelled, never_ran, broken_file = pulls = [repo.pull() for _ in range(6)]
    for pull in green, running:
        pull.run(github_jobs())
    excused.run(failing(docs=BROKEN))
    running.run(github_jobs(), workflow="Wheels").running = True
    cancelled.run(github_jobs(), conclusion="cancelled")
    broken_file.run([], conclusion="startup_failure")
    assert [terminal("why", f"acme/engine#{pull.number}").status for pull in pulls] == [0, 0, 3, 3, 3, 1]
    check_out("main", origin=f"{WEB}/acme/engine")
    assert terminal("why", never_ran.number).words.startswith("CI has no full result yet")


@pytest.mark.parametrize(
    ("url", "host"),
    [
        ("git@github.example:acme/engine.git", "github.example"),
        ("ssh://git@ssh.github.example:443/acme/engine.git", "github.example"),
        ("https://ada:secret@github.example/acme/engine/", "github.example"),
        ("work:acme/engine", None),
    ],
)
def test_remotes_as_git_spells_them(terminal, url, host):
    check_out("topic", origin=url)
    assert read_checkout().repository == Address("acme", "engine", host)


def test_a_pull_request_that_gh_checked_out(terminal):
    check_out("theirs", origin=f"{WEB}/acme/engine")
    git("config", "branch.theirs.merge", "refs/pull/12/head")
    assert read_checkout().repository.pull == 12


def test_mistakes_get_one_line(terminal, repo):
    assert "no checkout" in terminal("why").failure
    assert "not a pull request's number" in terminal("why", "acme/engine").failure
    check_out("topic", origin=f"{WEB}/acme/engine")
    assert "no open pull request from 'acme:topic'" in terminal("why").failure
    assert "no pull request #7" in terminal("why", "#7").failure
    git("remote", "set-url", "origin", "https://elsewhere.example/acme/engine")
    assert "is not the API of elsewhere.example" in terminal("why", 7).failure


def test_a_branch_that_only_started_from_anothers_is_not_taken_for_it(terminal, repo):
    repo.pull(branch="develop").run(github_jobs())
    check_out("my-fix", origin=f"{WEB}/acme/engine")
    git("config", "branch.my-fix.merge", "refs/heads/develop")
    assert "no open pull request from 'acme:my-fix'" in terminal("why").failure
