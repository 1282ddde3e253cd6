"""`ci-compare compare` reads logs as the server does."""

from dataclasses import replace

import pytest

from tests.builders import github_history, github_jobs
from tests.log_profiles.logs import build, suites


@pytest.fixture
def repo(terminal, github):
    return terminal.sign_in(github)


def failing(**outputs):
    return [
        replace(job, conclusion="failure", output=outputs[job.name]) if job.name in outputs else job
        for job in github_jobs()
    ]


def test_the_terminal_tells_a_new_failure_from_an_inherited_one(terminal, github, repo):
    github_history(repo, failing(docs="error: no such page"))
    repo.pull().run(failing(docs="error: no such page", test="FAILED t.py::test_sum - assert 3 == 4"))
    words = terminal("compare", "acme/engine#1").words
    assert words.index("New failure in test") < words.index("test_sum") < words.index("Inherited failure in docs")
    found = terminal("compare", "acme/engine#1", "--format", "json").json
    assert [(one["kind"], one["jobs"]) for one in found["runs"][0]["failures"]] == [
        ("new", ["test"]),
        ("inherited", ["docs"]),
    ]
    assert github.storage.credentials_seen == 0


def test_the_terminal_says_where_a_slower_jobs_time_went(terminal, github, repo):
    github_history(repo, [build()])
    repo.pull().run([build(tests=suites(ledger=400))])
    assert "shop/ledger" in terminal("compare", "acme/engine#1").words
    [job] = terminal("compare", "acme/engine#1", "--format", "json").json["runs"][0]["jobs"]
    assert job["explanation"]["stretches"][0]["step"] == "Test"
