"""Fixtures for tests through the real server. Each such test runs on SQLite and on PostgreSQL."""

import contextlib
import os

import pytest

from tests import postgres
from tests.harness import Bot, sql
from tests.standin.server import GitHub

REQUIRE_ALL = os.environ.get("CI_COMPARE_TEST_REQUIRE_ALL") == "1"


def pytest_collection_modifyitems(items):
    """By database, so that each parallel worker starts as few servers as it can."""
    items.sort(key=lambda item: item.callspec.params.get("backend", "") if hasattr(item, "callspec") else "")


@pytest.fixture(scope="session")
def postgres_server():
    with postgres.server() as url:
        if not url:
            (pytest.fail if REQUIRE_ALL else pytest.skip)("PostgreSQL's programs are not installed")
        yield url


@pytest.fixture(params=["sqlite", "postgresql"])
def backend(request):
    return request.param


def new_database(request, backend, folder):
    if backend == "sqlite":
        return contextlib.nullcontext(f"sqlite:///{folder}/bot.db")
    return postgres.database(request.getfixturevalue("postgres_server"))


@pytest.fixture
def database(request, backend, tmp_path):
    """The URL of an empty database."""
    with new_database(request, backend, tmp_path) as url:
        yield url


@pytest.fixture
def github(request):
    """A stand-in of this test's own. An indirect parameter sets the API's path, as on Enterprise Server."""
    with contextlib.closing(GitHub(getattr(request, "param", ""))) as stand_in:
        yield stand_in


@pytest.fixture
def new_bot(github, database, tmp_path):
    """Makes servers, not yet started, for tests that kill them or leave work unfinished."""
    made = []

    def make(**settings):
        made.append(Bot(github, tmp_path, database, **settings))
        return made[-1]

    yield make
    for bot in made:
        bot.kill()
        if bot.log.exists():
            print(bot.log.read_text()[-5000:])


@pytest.fixture(scope="session")
def shared_bots():
    return {}


@pytest.fixture
def bot(request, backend, shared_bots, tmp_path_factory):
    """A server that tests share, since starting one takes seconds. Each test has an installation of its own."""
    if backend not in shared_bots:
        folder, parts = tmp_path_factory.mktemp(backend), contextlib.ExitStack()
        url = parts.enter_context(new_database(request, backend, folder))
        shared_bots[backend] = Bot(parts.enter_context(contextlib.closing(GitHub())), folder, url)
        parts.callback(shared_bots[backend].kill)
        request.session.addfinalizer(parts.close)
        shared_bots[backend].start()
    bot = shared_bots[backend]
    bot.github.reset()
    logged = bot.log.stat().st_size
    yield bot
    sql(bot.database, "delete from tasks")  # or what one test left unfinished would fail all later ones
    print(bot.log.read_bytes()[logged:].decode()[-5000:])


@pytest.fixture
def repo(bot):
    return bot.github.install().repo()
