"""A module's tests share one server and one browser. A module fills the server by overriding `server`."""

import contextlib

import pytest

from tests.browser import Tab, start_chromium
from tests.dashboard.visitor import enable_sign_in
from tests.harness import Bot
from tests.standin.server import GitHub
from tests.store.conftest import connection  # noqa: F401


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dashboard")
    with contextlib.ExitStack() as parts:
        bot = enable_sign_in(Bot(parts.enter_context(contextlib.closing(GitHub())), folder, f"sqlite:///{folder}/db"))
        parts.callback(bot.kill)
        yield bot.start()


@pytest.fixture(scope="module")
def chromium():
    with start_chromium() as started:
        yield started


@pytest.fixture
def tab(chromium, server):
    chromium.execute_cdp_cmd("Network.clearBrowserCookies", {})
    chromium.get_log("browser")
    tab = Tab(chromium, server)
    tab.resize(1280)
    tab.prefer("light")
    return tab
