"""Signing in and out in Chromium, and what a person is told where GitHub shows them little or nothing."""

import contextlib

import pytest

from tests.browser import Tab, start_chromium
from tests.builders import github_history
from tests.dashboard.visitor import enable_sign_in
from tests.harness import Bot
from tests.standin.server import GitHub
from tests.standin.world import Job

SECRET = "/repos/acme/secret"


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("access")
    with contextlib.ExitStack() as parts:
        bot = enable_sign_in(Bot(parts.enter_context(contextlib.closing(GitHub())), folder, f"sqlite:///{folder}/db"))
        parts.callback(bot.kill)
        yield bot.start()


@pytest.fixture
def server(shared_server):
    shared_server.github.reset()
    return shared_server


@pytest.fixture(scope="module")
def chromium():
    with start_chromium() as started:
        yield started


@pytest.fixture
def tab(chromium, server):
    chromium.execute_cdp_cmd("Network.clearBrowserCookies", {})
    return Tab(chromium, server)


def install_with_a_run(server, account="acme", hours=2):
    repo = server.github.install(account).repo("secret", private=True)
    github_history(repo, [Job("payroll", hours * 3600)], 1, ending_hours_ago=24)
    server.handle(*repo.runs)
    return repo


def test_back_after_signing_out_shows_nothing_private(tab, server):
    install_with_a_run(server)
    tab.sign_in("maintainer", SECRET)
    assert "payroll" in tab.text
    tab.chromium.execute_script(
        "addEventListener('pageshow', (event) => sessionStorage.restored = "
        "JSON.stringify([event.persisted, document.querySelector('main').innerText]))"
    )
    tab.follow(tab.all("header form button")[0])
    tab.chromium.back()
    # The first value proves that the page came from the back/forward cache. The second is what could be read on it.
    assert tab.wait_for(lambda: tab.chromium.execute_script("return sessionStorage.restored")) == '[true,""]'
    tab.wait_for(lambda: "Sign in with GitHub" in tab.chromium.page_source)
    assert tab.address == SECRET and "payroll" not in tab.chromium.page_source
