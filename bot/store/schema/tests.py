"""Single tests. bot/test_reports/encoding.py describes the vectors."""

from datetime import timedelta

from sqlalchemy import JSON, BigInteger, Boolean, Column, Date, Index, Integer, LargeBinary, Text

from bot.store.schema.base import UtcDateTime, repository_table

GENERATION_AGE = timedelta(days=30)  # after which a workflow begins a new list of names

# The names that were added to a workflow's list at one time.
name_lists = repository_table(
    "test_names",
    Column("workflow_id", BigInteger, primary_key=True),
    Column("generation", BigInteger, primary_key=True),
    Column("start", Integer, primary_key=True),  # the index of its first name
    Column("names", LargeBinary, nullable=False),
)

# One row for each artifact that was read, or that could not be.
reports = repository_table(
    "test_reports",
    Column("run_id", BigInteger, primary_key=True),
    Column("artifact_id", BigInteger, primary_key=True),
    Column("workflow_id", BigInteger, nullable=False),
    Column("fork", BigInteger, nullable=False),
    Column("branch", Text, nullable=False),
    Column("started", UtcDateTime, nullable=False),  # the run's
    Column("day", Date, nullable=False),
    Column("generation", BigInteger, nullable=False),  # 0 if it has no tests
    Column("is_final", Boolean, nullable=False),  # if not, its download failed and may be tried again
    Column("flakes", JSON(none_as_null=True)),  # how each flaky test failed, by name
    Column("details", LargeBinary, nullable=False),  # its origin, its messages and what was left unread
    Column("tests", LargeBinary, nullable=False),
    Index("test_reports_by_day", "installation", "repository", "day", "workflow_id", "generation"),
)

# The sums of a day's reports. They only save reading those again.
daily_totals = repository_table(
    "test_daily",
    Column("day", Date, primary_key=True),
    Column("workflow_id", BigInteger, primary_key=True),
    Column("generation", BigInteger, primary_key=True),
    Column("reports", Integer, nullable=False),  # if the day now has another number of them, the row is out of date
    Column("totals", LargeBinary, nullable=False),
)
