"""Why jobs failed."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Float, Index, Integer, Text

from bot.store.schema.base import SafeText, UtcDateTime, repository_table

# One row for each execution that failed or timed out.
failures = repository_table(
    "failures",
    Column("run_id", BigInteger, primary_key=True),
    Column("attempt", Integer, primary_key=True),
    Column("position", Integer, primary_key=True),  # among the attempt's failures
    Column("series", BigInteger, nullable=False),
    Column("workflow_id", BigInteger, nullable=False),
    Column("branch", SafeText, nullable=False),  # as in `run_attempts`
    Column("job", SafeText, nullable=False),
    Column("stable_name", SafeText, nullable=False),  # with `labels`, its `JobKey`
    Column("labels", JSON, nullable=False),
    Column("conclusion", Text, nullable=False),
    Column("started", UtcDateTime, nullable=False),
    Column("seconds", Float, nullable=False),
    Column("url", SafeText, nullable=False),
    Column("step", SafeText, nullable=False),
    Column("cured", Boolean, nullable=False),  # the job passed in a later attempt of the run
    Column("cause", SafeText, nullable=False),  # the redacted excerpt, never the log
    Column("faults", JSON, nullable=False),  # the fingerprint of each
    Column("fingerprint", Text, nullable=False),  # of them all; empty if there is no cause
    Column("fingerprint_version", Integer, nullable=False),
    Index("failures_by_series", "installation", "repository", "series", "started"),
    Index("failures_by_cure", "installation", "repository", "cured", "started"),
)
