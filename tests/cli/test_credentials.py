"""Where `compare` and `backtest` send a person's token when the current folder has a `.env`."""

import io
import sys
from pathlib import Path

import pytest

from tests.builders import github_jobs
from tests.cli.terminal import TOKEN

API = "CI_COMPARE_GITHUB_API_URL"


@pytest.fixture
def compare(terminal, github):
    """Writes a `.env` that points at the stand-in, and compares a pull request there."""
    terminal.sign_in(github).pull().run(github_jobs())
    terminal.export(**{API: None})

    def run(lines="", address=github.url):
        Path(".env").write_text(f"{API}={address}\r\n{lines}", "utf-8-sig")
        return terminal("compare", "acme/engine#1")

    return run


def test_a_file_cannot_redirect_the_token_in_the_environment(compare, terminal, github):
    for lines in ["", "GH_TOKEN=", "GH_TOKEN=${GH_TOKEN}", 'GITHUB_TOKEN="x${GH_TOKEN}"']:
        assert f"would send GH_TOKEN to {github.url}, so nothing was sent" in compare(lines).failure
    refusal = compare("GH_TOKEN=its-own", github.url + "/${GH_TOKEN}").failure
    assert f"export {API}" in refusal and TOKEN not in refusal
    assert "nothing was sent" in terminal("backtest", "acme/engine").failure
    assert github.seen == []


def test_a_file_may_use_its_own_token_and_the_environment_wins_over_it(compare, terminal, github):
    assert "does not accept the token in GH_TOKEN of .env" in compare("GH_TOKEN=its-own").failure
    terminal.export(GH_TOKEN=None)
    assert compare(f"export GITHUB_TOKEN='{TOKEN}'").status == 0
    terminal.export(GH_TOKEN=TOKEN, **{API: github.url})
    assert compare("GH_TOKEN=its-own", "http://127.0.0.1:1").status == 0


@pytest.mark.parametrize(("typed", "is_terminal", "sent"), [("y", True, True), ("", True, False), ("y", False, False)])
def test_only_a_person_at_a_terminal_can_confirm_the_host(compare, github, monkeypatch, typed, is_terminal, sent):
    monkeypatch.setattr(sys, "stdin", io.StringIO(f"{typed}\n"))
    monkeypatch.setattr(sys.stdin, "isatty", lambda: is_terminal)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    result = compare()
    assert github.url in result.err
    assert (result.status, bool(github.seen)) == (0 if sent else 2, sent)
