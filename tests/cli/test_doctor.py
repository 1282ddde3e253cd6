"""`ci-compare doctor`, against a real server that is healthy until a test breaks one thing."""

import os
from dataclasses import replace
from datetime import timedelta

import pytest
from typer.testing import CliRunner

from bot.cli import program
from bot.cli.doctor.inspection import Installation
from bot.store.migrations import VERSION_TABLE
from tests.builders import github_jobs
from tests.harness import environment, sql
from tests.postgres import free_port
from tests.standin.payloads import PERMISSIONS, Payloads
from tests.standin.server import PEM, SECRET, Delivery
from tests.standin.world import CLIENT_ID, CLIENT_SECRET

one_database = pytest.mark.parametrize("backend", ["sqlite"])


@pytest.fixture
def doctor(bot, github, tmp_path, monkeypatch):
    """Runs the command against a stand-in that the server does not see, so that all its traffic is the doctor's."""
    monkeypatch.chdir(tmp_path)
    github.hook_url = bot.hook
    github.install()

    def run(**changes):
        env = dict.fromkeys(os.environ) | environment(**bot.settings | {"GITHUB_API_URL": github.url} | changes)
        return CliRunner().invoke(program, ["doctor"], env=env, catch_exceptions=False)

    return run


@pytest.fixture
def alter(monkeypatch):
    """Changes fields of the stand-in's App or installations."""

    def change(payload, **fields):
        original = getattr(Payloads, payload)
        monkeypatch.setattr(Payloads, payload, lambda *arguments: original(*arguments) | fields)

    return change


def assert_only(level, result, fact, remedy):
    lines = result.stdout.splitlines()
    complaints = [n for n, line in enumerate(lines) if line.startswith(("fault", "warning"))]
    assert len(complaints) == 1, result.stdout
    finding, advice = lines[complaints[0] : complaints[0] + 2]
    assert finding.startswith(level) and fact in finding
    assert remedy in advice
    assert result.exit_code == (1 if level == "fault" else 0)


def assert_healthy(result):
    assert (result.stdout.splitlines()[-1], result.exit_code) == ("Faults: 0. Warnings: 0.", 0), result.stdout


def test_a_healthy_deployment_is_read_and_left_alone(doctor, github, tmp_path):
    result = doctor()
    assert_healthy(result)
    assert "Installation on acme: REST allowance 4,999 of 5,000" in result.stdout
    assert SECRET not in result.stdout and PEM.splitlines()[1] not in result.stdout
    assert all(seen.line.startswith("GET") or seen.line.endswith("/access_tokens") for seen in github.seen)
    assert not list(tmp_path.iterdir())


@one_database
@pytest.mark.parametrize(
    ("changes", "fact", "remedy"),
    [
        ({"APP_ID": None}, "CI_COMPARE_APP_ID is not set", "ci-compare setup"),
        ({"PRIVATE_KEY": "oops"}, "not an RSA private key", ".env"),
        ({"APP_ID": 1}, "401", "those of one App"),
        ({"WEBHOOK_SECRET": "another"}, "answers 401", "Make the webhook secret the same"),
        ({"DATABASE_URL": "sqlite:///missing/bot.db"}, "cannot write", "Create its folder"),
    ],
)
def test_wrong_settings(doctor, changes, fact, remedy):
    assert_only("fault", doctor(**changes), fact, remedy)


@one_database
def test_what_does_not_answer(doctor, github):
    nobody = f"127.0.0.1:{free_port()}"
    assert_only("fault", doctor(GITHUB_API_URL=f"http://{nobody}"), "GET /app", "CI_COMPARE_GITHUB_API_URL")
    database = doctor(DATABASE_URL=f"postgresql://bot:hunter2@{nobody}/bot")
    assert_only("fault", database, "Database: connection failed", "is running")
    github.hook_url = f"http://proxy:hunter2@{nobody}/webhook?token=hunter2"
    webhook = doctor()
    assert_only("fault", webhook, f"no answer from http://{nobody}/webhook:", "Start `ci-compare serve`")
    assert "hunter2" not in database.stdout + webhook.stdout


@one_database
def test_the_database_is_neither_created_nor_migrated(doctor, tmp_path):
    url = "sqlite:///other.db"
    assert_healthy(doctor(DATABASE_URL=url))
    assert not list(tmp_path.iterdir())
    sql(url, f"create table {VERSION_TABLE} (version_num text)")
    assert_healthy(doctor(DATABASE_URL=url))
    assert sql(url, "select name from sqlite_master") == [(VERSION_TABLE,)]
    sql(url, f"insert into {VERSION_TABLE} values ('of the future')")
    assert_only("fault", doctor(DATABASE_URL=url), "schema is newer", "Upgrade")


@one_database
@pytest.mark.parametrize(
    ("fields", "level", "fact"),
    [
        ({"permissions": PERMISSIONS | {"pull_requests": "read"}}, "fault", "permission for pull_requests (write)"),
        ({"permissions": {k: v for k, v in PERMISSIONS.items() if k != "contents"}}, "warning", "cannot read contents"),
        ({"events": ["workflow_run", "repository"]}, "fault", "not subscribed to issue_comment, pull_request"),
    ],
)
def test_a_shortfall_is_laid_at_the_right_door(doctor, alter, fields, level, fact):
    alter("installation", **fields)
    assert_only(level, doctor(), fact, "An owner must approve")
    alter("app", **fields)
    assert_only(level, doctor(), fact, "Permissions & events")


@one_database
def test_more_permission_than_needed(doctor, alter):
    alter("app", permissions=PERMISSIONS | {"contents": "write"})
    assert_only("warning", doctor(), "does not need contents (write)", "Lower this")


@one_database
def test_a_webhook_url_that_leads_elsewhere(doctor, bot, github):
    github.hook_url = bot.url
    assert_only("fault", doctor(), "answers 405", "/webhook")
    github.hook_url = ""
    assert_only("fault", doctor(), "the App has none", "Activate it")
    github.hook_url = f"{github.url}/agreeable"
    github.fail("/agreeable", 200, times=2)
    assert_only("fault", doctor(), "it is not ci-compare", "/webhook")


@one_database
def test_only_deliveries_that_are_recent_needed_and_still_missing_count(doctor, github):
    def failed(event="workflow_run", action="completed"):
        return Delivery(event, {"action": action}, status=401)

    old, mended, twice = failed(), failed(), failed()
    old.at -= timedelta(days=2)
    github.deliveries += [old, failed("ping", None), failed(action="requested"), mended, replace(mended, status=202)]
    assert_healthy(doctor())
    github.deliveries += [replace(twice, status=0), twice]
    assert_only("fault", doctor(), "1 of the last 2 failed", "Make the webhook secret the same")


@one_database
def test_installations_that_get_no_reports(doctor, github):
    other = github.install("other")
    assert_only("warning", doctor(ALLOWED_ACCOUNTS="acme"), "other: ignored", "CI_COMPARE_ALLOWED_ACCOUNTS")
    other.suspended = True
    assert_only("fault", doctor(), "other: suspended", "Unsuspend")
    github.installations.clear()
    assert_only("fault", doctor(), "Installations: none", "/installations/new")


@one_database
def test_the_allowance(doctor, github, monkeypatch):
    github.fail("/rate_limit", 404, message="Rate limiting is not enabled.")
    assert_healthy(doctor())
    github.fail("/access_tokens", 403, message="IP allow list")
    assert_only("fault", doctor(), "403", "IP allow list")
    monkeypatch.setattr("bot.cli.doctor.app.LOW_ALLOWANCE", 1)
    assert_only("warning", doctor(), "4,999 of 5,000", "waits until")


@one_database
def test_a_check_that_fails_does_not_stop_the_next(doctor, github):
    github.fail("/app/hook/deliveries", 502, times=2)
    result = doctor()
    assert_only("fault", result, "Deliveries: could not be checked", "try again")
    assert "Installation on acme" in result.stdout


@one_database
def test_one_real_run_is_read_as_the_bot_reads_it_and_a_failing_request_is_named(doctor, github):
    assert "no finished run was found" in doctor().stdout
    github.installations[0].repo("empty")
    github.fail("/empty/actions/runs", 404, times=2)
    assert_only("fault", doctor(), "could not read a repository's runs", "Try again")
    repo = github.install("busy").repo()
    run = repo.run([replace(job, errors=["oops"]) for job in github_jobs()])
    repo.run([], conclusion="startup_failure", hours_ago=1)
    repo.required_workflows = {"CI"}
    result = doctor()
    assert_healthy(result)
    assert f"Run {run.id} of busy/engine: read the repository by its id" in result.stdout
    assert "a job's log" in result.stdout

    for pattern, level, what in [
        (r"/repositories/\d+$", "fault", "the repository by its id"),
        (r"/repositories/\d+/actions/runs$", "fault", "the workflow's history"),
        ("/jobs$", "fault", "jobs"),
        ("/artifacts", "fault", "artifacts"),
        ("/annotations", "fault", "annotations by REST"),
        ("/graphql", "warning", "annotations by GraphQL"),
        ("/logs", "warning", "a job's log"),
    ]:
        github.fail(pattern, 404)
        assert_only(level, doctor(), f"could not read {what}: ", "")

    github.seen.clear()
    assert_healthy(doctor(READ_LOGS="false"))
    repo.config = "logs: false"
    assert_healthy(doctor())
    assert not [seen for seen in github.seen if seen.line.endswith("/logs")]


@one_database
def test_sign_in(doctor, github, new_bot, bot):
    assert "Sign-in: off" in doctor().stdout
    assert_only("warning", doctor(CLIENT_ID=CLIENT_ID), "CI_COMPARE_CLIENT_SECRET", "docs/install.md")
    server = new_bot(CLIENT_ID=CLIENT_ID, CLIENT_SECRET=CLIENT_SECRET)
    server.settings["PUBLIC_URL"] = server.url
    good = server.start().settings
    result = doctor(**good)
    assert_healthy(result)
    assert "accepts the client secret" in result.stdout and CLIENT_SECRET not in result.stdout
    assert_only("fault", doctor(**good | {"CLIENT_ID": "Iv1"}), "is not that of ci-compare", CLIENT_ID)
    assert_only("fault", doctor(**good | {"CLIENT_SECRET": "x"}), "does not accept the client secret", "Generate")
    assert_only("warning", doctor(**good | {"PUBLIC_URL": bot.url}), "does not lead to GitHub", "restart")
    github.fail("/login/oauth", 502)
    assert_only("warning", doctor(**good), "could not be checked", "Try to sign in")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("bot.cli.doctor.endpoints.is_loopback", lambda url: url == github.url)
        assert_only("warning", doctor(**good), "/metrics is open", "docs/deploy.md")
    github.oauth.callback_urls = []
    assert_only("fault", doctor(**good), f"does not know {server.url}/auth/callback", "callback URL")


@pytest.mark.parametrize(("account", "name"), [({"slug": "big-co"}, "big-co"), (None, "")])
def test_an_installation_need_not_be_on_a_user_or_organisation(account, name):
    assert Installation(id=1, html_url="", permissions={}, events=[], account=account).account == name
