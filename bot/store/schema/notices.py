"""Breakages of base branches, and what merged pull requests and channels are told."""

from sqlalchemy import JSON, BigInteger, Column, Index, Integer, Text

from bot.store.schema.base import UtcDateTime, repository_table

breakages = repository_table(
    "breakages",
    Column("id", Text, primary_key=True),
    Column("workflow_id", BigInteger, nullable=False),
    Column("branch", Text, nullable=False),
    Column("began", UtcDateTime, nullable=False),
    Column("recovered", UtcDateTime),
    Column("details", JSON, nullable=False),  # the whole `Breakage`
)

notices = repository_table(
    "notices",
    Column("pull", Integer, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("written", UtcDateTime, nullable=False),
    Column("details", JSON, nullable=False),  # a `Notice`
)

# An outbox, which afterwards remembers what each channel was told.
alerts = repository_table(
    "alerts",
    Column("channel", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("created", UtcDateTime, nullable=False),
    Column("unsent", JSON(none_as_null=True)),  # the `Alert`, until it has been delivered
    Index("alerts_by_channel", "installation", "channel", "created"),
)
