import contextlib
import sqlite3

import pytest

from bot.store.database import Database, DatabaseError
from bot.store.migrations import migrate


@pytest.mark.parametrize("left_by_a_release", [False, True])
def test_only_its_owner_can_read_the_database(tmp_path, left_by_a_release):
    names = ["bot.db", "bot.db-wal", "bot.db-shm", "bot.db.lock"]
    with contextlib.ExitStack() as opened:
        if left_by_a_release:
            old = opened.enter_context(contextlib.closing(sqlite3.connect(tmp_path / "bot.db")))
            old.executescript("pragma journal_mode=wal; create table kept (id)")
            (tmp_path / "bot.db.lock").touch()
            for name in names:
                (tmp_path / name).chmod(0o644)
        database = opened.enter_context(contextlib.closing(Database(f"sqlite:///{tmp_path}/bot.db")))
        with database.serving(), database.transaction() as connection:
            migrate(connection)
            assert {file.name: file.stat().st_mode & 0o777 for file in tmp_path.iterdir()} == dict.fromkeys(
                names, 0o600
            )


def test_an_old_sqlite_is_refused_by_name(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")
    with pytest.raises(DatabaseError, match=r"SQLite 3\.34\.1.* needs 3\.35"):
        Database(f"sqlite:///{tmp_path}/bot.db")
