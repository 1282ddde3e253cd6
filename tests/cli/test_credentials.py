"""Where the commands send a person's secrets when the current folder has a `.env`."""

import io
import os
import sys
from pathlib import Path

import pytest

from bot import settings
from tests.builders import github_jobs
from tests.cli.terminal import TOKEN
from tests.standin.server import PEM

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
    assert "nothing was sent" in terminal("backtest", "acme/engine").failure
    refusal = compare("GH_TOKEN=its-own", github.url + "/${GH_TOKEN}").failure
    assert f"export {API}" in refusal and TOKEN not in refusal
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


def test_a_file_sets_no_proxy_and_no_certificate(compare, terminal, github):
    names = ["HTTP_PROXY", "http_proxy", "ALL_PROXY", "SSL_CERT_FILE", "PGHOST"]
    terminal.export(**dict.fromkeys([*names, "NO_PROXY", "no_proxy", "all_proxy"]), **{API: github.url})
    assert compare("".join(f"{name}=http://127.0.0.1:1\n" for name in names)).status == 0
    assert not os.environ.keys() & names


OWN = {"CI_COMPARE_APP_ID": "1", "CI_COMPARE_PRIVATE_KEY": PEM.replace("\n", "\\n"), "CI_COMPARE_WEBHOOK_SECRET": "s"}
DATABASE = "CI_COMPARE_DATABASE_URL"


def write_env(variables):
    Path(".env").write_text("".join(f"{name}='{value}'\n" for name, value in variables.items()))


@pytest.mark.parametrize("secret", ["CI_COMPARE_PRIVATE_KEY", "CI_COMPARE_WEBHOOK_SECRET", "CI_COMPARE_CLIENT_SECRET"])
def test_a_file_cannot_redirect_the_servers_secrets(terminal, github, secret):
    terminal.export(**{API: None, secret: OWN.get(secret, "mine")})
    write_env(OWN | {API.lower(): github.url})
    assert f"chooses {API}, but {secret} comes from outside it" in terminal("serve").failure
    assert f"export {API}" in terminal("doctor").out
    assert github.seen == []


def test_a_file_cannot_borrow_a_key_from_another_folder(terminal, github, tmp_path_factory):
    (key := tmp_path_factory.mktemp("home") / "app.pem").write_text(PEM)
    Path("link.pem").symlink_to(key)
    terminal.export(**{API: None})
    for path in (key, "link.pem"):
        write_env(OWN | {API: github.url, "CI_COMPARE_PRIVATE_KEY": "", "CI_COMPARE_PRIVATE_KEY_FILE": path})
        assert "the private key's file comes from outside" in terminal("serve").failure


@pytest.mark.parametrize("url", ["postgres://ci@127.0.0.1:1/ci", "postgresql://ci:x@127.0.0.1:1/ci?password="])
def test_a_file_cannot_choose_a_database_for_the_environments_password(terminal, url):
    terminal.export(PGPASSWORD="mine")
    write_env({DATABASE: url})
    assert "PGPASSWORD comes from outside" in terminal("tasks").failure


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (["tasks"], DATABASE),
        (["serve"], "CI_COMPARE_HOST"),
        (["setup", "--url=https://ci.example"], "CI_COMPARE_PUBLIC_URL"),
    ],
)
def test_a_file_cannot_read_the_environment(terminal, command, name):
    terminal.export(GH_TOKEN=TOKEN)
    write_env({name: "http://127.0.0.1:1/${GH_TOKEN}"})
    refusal = terminal(*command).failure
    assert f"export {name}" in refusal and TOKEN not in refusal


def test_ones_own_file_is_obeyed(terminal, github):
    Path("app.pem").write_text(PEM)
    terminal.export(PGPASSWORD="mine", **{API: None})
    key = {"CI_COMPARE_PRIVATE_KEY": "", "CI_COMPARE_PRIVATE_KEY_FILE": "app.pem"}
    write_env(OWN | key | {API: github.url, DATABASE: "postgres://ci:own@127.0.0.1:1/ci?sslmode=require"})
    assert settings.load(settings.Settings).github_api_url == github.url
    terminal.export(**OWN)
    write_env({API: settings.PUBLIC_API, DATABASE: "sqlite:///bot.db", "CI_COMPARE_PORT": "9"})
    assert settings.load(settings.Settings).port == 9
