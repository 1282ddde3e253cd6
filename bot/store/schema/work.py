"""Queued work, and what replicas share to coordinate it."""

from sqlalchemy import JSON, BigInteger, Column, Index, Integer, Table, Text

from bot.store.schema.base import UtcDateTime, metadata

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
    Column("execution", Text, nullable=False, key="claim"),  # the id of the next try in DBOS; empty until dispatched
    Column("delivery", Text),
    Column("created", UtcDateTime, nullable=False),  # when its webhook arrived
    Column("due", UtcDateTime, nullable=False),
    Column("failures", Integer, nullable=False, server_default="0"),
    Column("failures_by_error", JSON(none_as_null=True)),
    Column("error", Text),
    Column("given_up", UtcDateTime),
    Index("tasks_by_waiting_as", "waiting_as", unique=True),
    Index("tasks_by_due", "due"),
    Index("tasks_by_execution", "claim", "lane", "due"),
)

deliveries = Table(
    "deliveries",
    metadata,
    Column("guid", Text, primary_key=True),
    Column("received", UtcDateTime, nullable=False),
)

redeliveries = Table(
    "redeliveries",
    metadata,
    Column("guid", Text, primary_key=True),
    Column("delivery", BigInteger, nullable=False),  # GitHub's id for a failed delivery
    Column("noticed", UtcDateTime, nullable=False),
    Column("requests", Integer, nullable=False, server_default="0"),
    Column("next_request", UtcDateTime),  # null once we have stopped asking
)

limits = Table(
    "limits",
    metadata,
    Column("installation", BigInteger, primary_key=True, autoincrement=False),
    Column("paused_until", UtcDateTime),
    Column("next_write", UtcDateTime),
    Column("creations_repaid", UtcDateTime),
    Column("permissions_changed", UtcDateTime),
)

# What GitHub was found no longer to have. Its tasks ask GitHub again before they store anything.
absences = Table(
    "absences",
    metadata,
    Column("installation", BigInteger, primary_key=True, autoincrement=False),
    Column("repository", BigInteger, primary_key=True, autoincrement=False),  # 0 for the whole installation
    Column("forget_after", UtcDateTime, nullable=False),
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

sign_outs = Table(
    "sign_outs",
    metadata,
    Column("session", Text, primary_key=True),  # a hash of its token
    Column("at", UtcDateTime, nullable=False),
    # Both are null once GitHub has revoked the token.
    Column("encrypted_token", Text),
    Column("next_try", UtcDateTime),
)
