"""The tables as the latest migration leaves them."""

from bot.store.schema import history, notices, pulls, results, tests, work
from bot.store.schema.base import Scope, metadata

__all__ = [
    "REPOSITORY_TABLES",
    "RUN_TABLES",
    "Scope",
    "history",
    "metadata",
    "notices",
    "pulls",
    "results",
    "tests",
    "work",
]

# Taken from the metadata, so that no new table can escape an uninstall or the retention.
REPOSITORY_TABLES = [
    table
    for table in metadata.sorted_tables
    if "repository" in table.primary_key.columns and table is not work.absences
]
RUN_TABLES = [table for table in REPOSITORY_TABLES if "run_id" in table.primary_key.columns]
