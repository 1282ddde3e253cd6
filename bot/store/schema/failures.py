"""Why jobs failed."""

from sqlalchemy import BigInteger, Column, Integer

from bot.store.schema.base import SafeText, UtcDateTime, repository_table

failures = repository_table(
    "failures",
    Column("run_id", BigInteger, primary_key=True),
    Column("attempt", Integer, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("series", BigInteger, nullable=False),
    Column("started", UtcDateTime, nullable=False),
    Column("cause", SafeText, nullable=False),
    Column("fingerprint", SafeText, nullable=False),
    Column("fingerprint_version", Integer, nullable=False),
)
