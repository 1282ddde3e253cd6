import contextlib

import pytest

from bot.settings import DatabaseSettings
from bot.store.database import Database
from bot.store.migrations import migrate


@pytest.fixture
def connection(database):
    """A transaction on a migrated database."""
    url = DatabaseSettings(database_url=database, _env_file=None).database_url
    with contextlib.closing(Database(url)) as opened, opened.transaction() as connection:
        migrate(connection)
        yield connection
