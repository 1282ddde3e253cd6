"""The SQLite file in which `compare` and `backtest` keep runs, in place of the server's database."""

import contextlib
import os
import re
import time
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from urllib.parse import quote, urlsplit

from bot.failure import Failure
from bot.store import retention
from bot.store.database import Database, DatabaseError
from bot.store.migrations import migrate

RETENTION = timedelta(days=90)
WEEK_SECONDS = 7 * 86400


@contextlib.contextmanager
def open_cache(api: str) -> Iterator[Database]:
    home = Path(os.environ.get("XDG_CACHE_HOME", ""))
    folder = (home if home.is_absolute() else Path.home() / ".cache") / "ci-compare"
    file = folder / f"{re.sub(r'[^a-z0-9.-]', '_', urlsplit(api).netloc.lower())}.db"
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        must_prune = _is_first_use_this_week(file)
        file.touch(0o600)  # it holds private repositories' job names and errors
    except OSError as error:
        raise Failure(f"cannot keep a cache in {folder}: {error.strerror}; set XDG_CACHE_HOME") from None
    with contextlib.closing(Database(f"sqlite:///{quote(str(file))}")) as database:
        try:
            with database.transaction() as connection:
                migrate(connection)
                if must_prune:
                    retention.prune_runs(connection, RETENTION)
                    retention.prune_results(connection, RETENTION, RETENTION)
                    retention.prune_records(connection)
            yield database
        except DatabaseError as error:
            raise Failure(f"cannot use the cache {file}, which is safe to delete: {error}") from None


def _is_first_use_this_week(file: Path) -> bool:
    """Pruning at every start would keep a backtest that reaches back beyond the retention from resuming."""
    return file.exists() and file.stat().st_mtime // WEEK_SECONDS != time.time() // WEEK_SECONDS
