"""Brings a database's schema up to this release's."""

from typing import Literal

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from bot.store.database import Connection, DatabaseError

VERSION_TABLE = "ci_compare_version"
_MIGRATION_LOCK = 0x63695F636F6D70  # "ci_comp"


def _config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "bot.store:migrations")
    return config


def schema_state(connection: Connection) -> Literal["empty", "older", "current", "newer"]:
    revision = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE}).get_current_revision()
    known = [script.revision for script in ScriptDirectory.from_config(_config(connection)).walk_revisions()]
    if revision is None:
        return "empty"
    if revision not in known:
        return "newer"
    return "current" if revision == known[0] else "older"


def migrate(connection: Connection) -> None:
    """Run in a transaction. Of replicas that start together, one migrates and the others wait for it."""
    if connection.dialect.name == "postgresql":
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
    if schema_state(connection) == "newer":
        raise DatabaseError("the database's schema is newer than this release of ci-compare; upgrade ci-compare")
    command.upgrade(_config(connection), "head")
