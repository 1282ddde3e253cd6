"""Signing in and out in Chromium, and what a person is told where GitHub shows them little or nothing."""

import contextlib
import json
import sqlite3
import sys
import time

import pytest

from tests.browser import Tab
from tests.builders import github_history
from tests.dashboard.visitor import Visitor, enable_sign_in
from tests.harness import on_sqlite_only, sql, wait_for
from tests.standin.payloads import WEB
from tests.standin.world import Job

SECRET = "/repos/acme/secret"


@pytest.fixture
def server(server):
    server.github.reset()
    return server


def install_with_a_run(server, account="acme", hours=2):
    repo = server.github.install(account).repo("secret", private=True)
    github_history(repo, [Job("payroll", hours * 3600)], 1, ending_hours_ago=24)
    server.handle(*repo.runs)
    return repo


def sign_out(tab):
    tab.follow(tab.all("header form button")[0])


def test_back_shows_nothing_of_a_page_whose_session_has_ended(tab, server):
    install_with_a_run(server)
    tab.sign_in("maintainer", SECRET)
    assert "payroll" in tab.text
    tab.chromium.execute_script(
        "addEventListener('pageshow', (event) => sessionStorage.restored = "
        "JSON.stringify([event.persisted, document.querySelector('main').innerText]))"
    )
    tab.follow("Shifts")
    elsewhere = Visitor(server)  # so that this browser is not told to clear its cache, which not all would do
    [session] = [cookie for cookie in tab.chromium.get_cookies() if cookie["name"].endswith("session")]
    elsewhere.opener.addheaders = [("Cookie", f"{session['name']}={session['value']}")]
    elsewhere.sign_out()
    tab.chromium.back()
    # The first value proves that the page came from the back/forward cache. The second is what could be read on it.
    assert tab.wait_for(lambda: tab.chromium.execute_script("return sessionStorage.restored")) == '[true,""]'
    tab.wait_for(lambda: "Session expired" in tab.chromium.page_source)
    assert tab.address == SECRET and "payroll" not in tab.chromium.page_source


@pytest.mark.parametrize("blocked", [[], ["*/private.js*"]], ids=["with the script", "without"])
def test_back_after_signing_out_shows_nothing_private(tab, server, blocked):
    install_with_a_run(server)
    tab.chromium.execute_cdp_cmd("Network.enable", {})
    tab.chromium.execute_cdp_cmd("Network.setBlockedURLs", {"urls": blocked})
    try:
        tab.sign_in("maintainer", SECRET)
        tab.follow("7d")
        assert "payroll" in tab.text
        sign_out(tab)
        assert tab.texts("h1") == ["Signed out"]
        for _ in range(2):
            tab.chromium.back()
            tab.wait_for(lambda: "Sign in with GitHub" in tab.chromium.page_source)
            assert tab.address.startswith(SECRET) and "payroll" not in tab.chromium.page_source
    finally:
        tab.chromium.execute_cdp_cmd("Network.setBlockedURLs", {"urls": []})


def test_sign_out_holds_on_every_replica(new_bot, github, backend):
    first = enable_sign_in(new_bot()).start()
    second = enable_sign_in(new_bot()).start() if backend == "postgresql" else first
    github.install().repo("secret", private=True)
    person, colleague = Visitor(first, "maintainer"), Visitor(first, "maintainer")
    token = next(iter(github.tokens))
    copies = [person.copy_to(bot) for bot in (first, second)]

    def statuses():
        return {copy.get(path)[0] for copy in copies for path in (SECRET, f"/api{SECRET}/jobs", "/api/repos")}

    assert statuses() == {200}  # and now each server remembers what GitHub said
    github.fail("DELETE /applications", 502, times=999)
    assert "Signed out" in person.sign_out()
    assert statuses() == {401}
    assert colleague.copy_to(second).get(SECRET)[0] == 200

    first.kill()
    second.kill()
    [row] = sql(first.database, "select * from sign_outs")
    assert token in github.tokens and token not in str(row) + first.log.read_text()
    github.faults.clear()
    second.start()
    assert copies[1].get(SECRET)[0] == 401
    wait_for(lambda: token not in github.tokens, "the revocation to be tried again")


def test_two_tabs_sign_in_side_by_side_and_each_keeps_its_link(tab, server):
    install_with_a_run(server)
    first, windows = tab.chromium.current_window_handle, {}
    for path in f"{SECRET}/shifts?days=7", f"{SECRET}/flaky":
        tab.chromium.switch_to.new_window("tab")
        windows[tab.chromium.current_window_handle] = path
        tab.open(path)
        tab.follow("Sign in with GitHub")
    for window, path in windows.items():
        tab.chromium.switch_to.window(window)
        tab.follow(tab.all("#as-maintainer")[0])
        assert (tab.address, tab.texts("header form button")) == (path, ["Sign out"])
        tab.chromium.close()
    tab.chromium.switch_to.window(first)
    assert "payroll" in tab.open(SECRET)


def test_an_expired_session_says_so_and_leads_back(tab, server, monkeypatch):
    install_with_a_run(server)
    with monkeypatch.context() as patch:
        patch.setattr(server.github.oauth, "token_seconds", 1)
        tab.sign_in("maintainer", SECRET)
    time.sleep(1)
    assert tab.open(SECRET).startswith("Session expired")
    tab.sign_in("maintainer", SECRET)
    assert "payroll" in tab.text

    server.github.tokens.clear()  # revoked on GitHub
    assert tab.open("/").startswith("Session expired")


def test_an_organisation_that_github_refuses_to_list_is_named_until_it_relents(tab, server):
    install_with_a_run(server, "acme", hours=2)
    guarded = install_with_a_run(server, "guarded", hours=5).installation
    server.github.fail(f"GET /user/installations/{guarded.id}/", 403, message="SAML enforcement", times=99)
    tab.sign_in("maintainer")
    assert "repositories of guarded are left out" in tab.texts(".notice")[0] and "single sign-on" in tab.text
    assert "guarded" not in tab.open("/orgs/acme")
    assert "repositories of guarded are left out" in tab.open("/orgs/guarded/flaky")

    visitor = Visitor(server, "maintainer")
    assert "incomplete" in visitor.get("/?csv=repositories")[2]["Content-Disposition"]
    [left_out] = json.loads(visitor.get("/api/repos")[1])["left_out"]
    assert left_out["owner"] == "guarded" and "single sign-on" in left_out["reason"]
    guarded.suspended = True
    assert "suspended there" in visitor.get("/")[1]

    server.github.faults.clear()
    assert "left out" not in tab.open("/") and "guarded/secret" in tab.text


def test_a_refusal_of_one_repository_is_not_remembered(server):
    install_with_a_run(server)
    visitor = Visitor(server, "maintainer")
    server.github.fail(f"GET {SECRET}", 403, message="SAML enforcement")
    assert [visitor.get(SECRET)[0] for _ in range(2)] == [404, 200]


def test_not_installed_waiting_and_no_access_are_told_apart(tab, server):
    def heading(path):
        tab.open(path)
        return tab.texts("h1")[0]

    tab.sign_in("outsider")
    assert heading("/") == "Not installed"
    link = tab.all("main a")[0].get_attribute("href")
    assert link.startswith(f"{WEB}/apps/") and link.endswith("/installations/new")

    repo = server.github.install().repo()
    assert [heading(path) for path in ("/", "/orgs/ACME", "/orgs/other")] == ["No access", "No access", "Not installed"]
    repo.permissions["outsider"] = "admin"
    assert {heading(path) for path in ("/", "/orgs/acme/shifts", "/repos/acme/engine")} == {"No runs yet"}
    assert "waiting for the first" in tab.text

    server.github.fail("GET /repos/acme/engine/installation", 404)  # a public repository that the App was not given
    assert "not installed on acme/engine" in tab.open("/repos/acme/engine")


def test_every_error_is_a_page_with_a_way_home(tab, server):
    server.github.install().repo()
    tab.sign_in("maintainer")
    for path in "/nothing", "/orgs/acme/nothing", "/auth/logout", "/auth/nothing", "/webhook", "/static/", "/static/x":
        tab.open(path)
        tab.follow("Go to the front page")
        assert tab.address == "/"

    for number in range(4):
        tab.chromium.add_cookie(dict(name=f"another-sites-{number}", value="x" * 4000))
    assert "“branch” must be" in tab.open(f"/?branch={'x' * 10_000}")

    visitor = Visitor(server, "maintainer")
    sql(server.database, "alter table sign_outs rename to moved")
    try:
        status, text, headers = visitor.get("/")
        assert (status, headers.get_content_type(), "Go to the front page" in text) == (500, "text/html", True)
        status, text, _ = visitor.get("/api/repos")
        assert (status, list(json.loads(text))) == (500, ["error"])
    finally:
        sql(server.database, "alter table moved rename to sign_outs")


def copy_history(server, repo, copies):
    """Give each copy the repository's totals, which is far quicker than a webhook for each."""
    with (
        contextlib.closing(sqlite3.connect(server.database.removeprefix("sqlite:///"), timeout=60)) as database,
        database,
    ):
        for table in "repositories", "workflows", "job_series", "job_daily":
            for row in database.execute(f"select * from {table} where repository = ?", [repo.id]).fetchall():
                rows = [(row[0], copy.id, *row[2:]) for copy in copies]
                database.executemany(f"insert into {table} values ({', '.join('?' * len(row))})", rows)


@pytest.mark.parametrize("count", [100, 450])
def test_a_personal_token_gets_every_page_of_its_repositories(server, count):
    repo = install_with_a_run(server)
    copy_history(server, repo, [repo.installation.repo(f"service-{number}") for number in range(count - 1)])
    server.github.tokens[token := f"ghp_{count}"] = "maintainer"
    assert server.api("/repos", token)[1]["total_count"] == count


def test_the_front_page_adds_up_5000_repositories(server):
    repo = install_with_a_run(server)
    copy_history(server, repo, [repo.installation.repo(f"service-{number}") for number in range(4999)])
    visitor = Visitor(server, "maintainer")
    text = wait_for(lambda: (answer := visitor.get("/"))[0] == 200 and answer[1], "the listing", 300)
    assert "5,000 jobs" in text and "acme/service-4998" in text
    assert sum("/user/installations/" in seen.line for seen in server.github.seen) == 50


@on_sqlite_only
def test_a_listing_outlasts_its_request_and_the_page_reloads_until_it_is_done(chromium, new_bot, github):
    server = enable_sign_in(new_bot())
    impatient = "from bot.web import access; access.LISTING_WAIT_SECONDS = 0.2; from bot.cli import main; main()"
    server.command = sys.executable, "-c", impatient
    install_with_a_run(server.start())
    slow = github.fail(r"GET /user/installations/\d+/", delay=3, times=999)
    chromium.execute_cdp_cmd("Network.clearBrowserCookies", {})
    tab = Tab(chromium, server)
    assert Visitor(server, "maintainer").get("/api/repos")[0] == 503
    tab.sign_in("maintainer")
    tab.wait_for(lambda: "acme/secret" in chromium.page_source)
    assert len(slow.hits) == 2  # one for each person, however often they asked
