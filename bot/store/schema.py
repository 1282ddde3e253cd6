"""The tables as the latest migration leaves them."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, Column, Index, Integer, LargeBinary, Table, Text


class UtcDateTime(sa.TypeDecorator[datetime]):
    """A time in UTC, which SQLite would otherwise return without its zone."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


@dataclass(frozen=True)
class Scope:
    """A repository as one installation sees it. Every row about a repository is keyed by both."""

    installation: int
    repository: int

    def owns(self, table: Table) -> sa.ColumnElement[bool]:
        return (table.c.installation == self.installation) & (table.c.repository == self.repository)

    @property
    def columns(self) -> dict[str, int]:
        return {"installation": self.installation, "repository": self.repository}


metadata = sa.MetaData()


def _scoped(name: str, *columns: Column[Any] | Index) -> Table:
    keys = [Column(key, BigInteger, primary_key=True) for key in ("installation", "repository")]
    return Table(name, metadata, *keys, *columns)


runs = _scoped(
    "runs",
    Column("id", BigInteger, primary_key=True),
    Column("attempt", Integer, nullable=False),
    Column("workflow_id", BigInteger, nullable=False),
    Column("event", Text, nullable=False),
    Column("conclusion", Text, nullable=False),
    Column("sha", Text, nullable=False),
    Column("fork", BigInteger, nullable=False),
    Column("branch", Text, nullable=False),
    Column("target", Text),
    Column("pool", Text),  # "KIND:BRANCH", for a run that a baseline can hold
    Column("started", UtcDateTime, nullable=False),
    Column("finished", UtcDateTime, nullable=False),
    Column("details", LargeBinary, nullable=False),  # the whole `Run` as JSON, compressed with zlib
    Index("runs_by_pool", "installation", "repository", "workflow_id", "pool", "started"),
    Index("runs_by_target", "installation", "repository", "workflow_id", "target", "started"),
    Index("runs_by_head", "installation", "repository", "fork", "branch", "started"),
)

backfills = _scoped(
    "backfills",
    Column("workflow_id", BigInteger, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("branch", Text, primary_key=True),
    Column("until", UtcDateTime, primary_key=True),  # it serves runs that started between these two
    Column("since", UtcDateTime, nullable=False),
    Column("expires", UtcDateTime, nullable=False),
)

pulls = _scoped(
    "pulls",
    Column("number", Integer, primary_key=True),
    Column("repository_name", Text, nullable=False),
    Column("fork", BigInteger, nullable=False),
    Column("owner", Text, nullable=False),
    Column("branch", Text, nullable=False),
    Column("touched", UtcDateTime, nullable=False),
    Column("muted", Boolean, nullable=False, server_default=sa.false()),
    Column("muted_as_of", BigInteger, nullable=False, server_default="0"),  # the id of the command that decided it
    Column("digest", Text),  # of the report as last written; empty if there is none, null if we have not looked
    Column("posts", Integer, nullable=False, server_default="0"),  # attempts to create the report
    Column("awaiting_baseline", Boolean, nullable=False, server_default=sa.false()),
    Column("look_again", UtcDateTime),  # when an artifact of the report expires
    Index("pulls_by_look_again", "look_again"),
)

acceptances = _scoped(
    "acceptances",
    Column("pull", Integer, primary_key=True),
    Column("workflow_id", BigInteger, primary_key=True),
    Column("command", BigInteger, primary_key=True),
    Column("findings", Text, nullable=False),  # a JSON list of `Accepted`
)

commands = _scoped(
    "commands",
    Column("id", BigInteger, primary_key=True),  # the comment's
    Column("pull", Integer, nullable=False),
    Column("login", Text, nullable=False),
    Column("standing", Text, nullable=False),
    Column("received", UtcDateTime, nullable=False),
    Column("reacted", Boolean, nullable=False, server_default=sa.false()),
    Column("answered", Boolean, nullable=False, server_default=sa.false()),
)

tasks = Table(
    "tasks",
    metadata,
    Column("id", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("payload", Text, nullable=False),
    Column("installation", BigInteger, nullable=False),
    Column("repository", BigInteger, nullable=False),  # 0 for work on a whole installation
    Column("lane", Text, nullable=False),
    Column("waiting_as", Text),  # until it starts, tasks with this key merge into it
    Column("execution", Text, nullable=False),  # the DBOS workflow that makes the next attempt
    Column("delivery", Text),
    Column("created", UtcDateTime, nullable=False),  # when its webhook arrived
    Column("due", UtcDateTime, nullable=False),
    Column("failures", Integer, nullable=False, server_default="0"),
    Column("error", Text),
    Column("given_up", UtcDateTime),
    Index("tasks_by_waiting_as", "waiting_as", unique=True),
    Index("tasks_by_due", "due"),
)

deliveries = Table(
    "deliveries",
    metadata,
    Column("guid", Text, primary_key=True),
    Column("received", UtcDateTime, nullable=False),
)

limits = Table(
    "limits",
    metadata,
    Column("installation", BigInteger, primary_key=True, autoincrement=False),
    Column("paused_until", UtcDateTime),
    Column("next_write", UtcDateTime),
    Column("creations_repaid", UtcDateTime),
)

replicas = Table(
    "replicas",
    metadata,
    Column("id", Text, primary_key=True),
    Column("seen", UtcDateTime, nullable=False),
)

marks = Table(
    "marks",
    metadata,
    Column("name", Text, primary_key=True),
    Column("at", UtcDateTime, nullable=False),
)

REPOSITORY_TABLES = (runs, backfills, pulls, acceptances, commands)
