"""Runs as they were collected, and the rows that are derived from them to answer questions."""

import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, Column, Date, Float, Index, Integer, LargeBinary, Text

from bot.store.schema.base import UtcDateTime, repository_table

runs = repository_table(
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
    Column("number", BigInteger, nullable=False, server_default="0"),
    Column("title", Text, nullable=False, server_default=""),
    Column("author", Text, nullable=False, server_default=""),
    Column("details", LargeBinary, nullable=False),  # the whole `Run` as JSON, compressed with zlib
    Index("runs_by_pool", "installation", "repository", "workflow_id", "pool", "started"),
    Index("runs_by_target", "installation", "repository", "workflow_id", "target", "started"),
    Index("runs_by_end", "installation", "repository", "workflow_id", "finished"),
    Index("runs_by_head", "installation", "repository", "fork", "branch", "started"),
    Index("runs_by_commit", "installation", "repository", "sha", "started", "event", "id"),
    Index("runs_by_branch", "installation", "repository", "branch", "sha", "started", "event", "id"),
)

backfills = repository_table(
    "backfills",
    Column("workflow_id", BigInteger, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("branch", Text, primary_key=True),
    Column("until", UtcDateTime, primary_key=True),  # it serves runs that started between these two
    Column("since", UtcDateTime, nullable=False),
    Column("expires", UtcDateTime, nullable=False),
)

repositories = repository_table(
    "repositories",
    Column("full_name", Text, nullable=False),
    Column("url", Text, nullable=False),
    Column("default_branch", Text, nullable=False),
    Column("former_default_branch", Text),
    Column("settings", sa.JSON),  # those in force when its files were last read
    Column("settings_files", sa.JSON),  # what each of the files said then
    Column("updated", UtcDateTime, nullable=False),
)

workflows = repository_table(
    "workflows",
    Column("id", BigInteger, primary_key=True),
    Column("name", Text, nullable=False),
    Column("path", Text, nullable=False),
    Column("last_run", UtcDateTime, nullable=False),
)

run_attempts = repository_table(
    "run_attempts",
    Column("run_id", BigInteger, primary_key=True),
    Column("attempt", Integer, primary_key=True),
    Column("workflow_id", BigInteger, nullable=False),
    Column("branch", Text, nullable=False),  # empty for a run of a pull request or of the merge queue
    Column("conclusion", Text, nullable=False),
    Column("started", UtcDateTime, nullable=False),
    Column("finished", UtcDateTime, nullable=False),
    Index("run_attempts_by_time", "installation", "repository", "started"),
    Index("run_attempts_by_workflow", "installation", "repository", "workflow_id", "started", "run_id"),
)

# One row for each `JobKey`.
job_series = repository_table(
    "job_series",
    Column("id", BigInteger, primary_key=True),  # a hash of the key
    Column("workflow_id", BigInteger, nullable=False),
    Column("name", Text, nullable=False),  # as in its latest run
    Column("labels", sa.JSON, nullable=False),
    Column("last_run", UtcDateTime, nullable=False),
)

# One row for each execution. Skipped jobs, and the copies that a partial re-run makes, have none.
job_runs = repository_table(
    "job_runs",
    Column("run_id", BigInteger, primary_key=True),
    Column("attempt", Integer, primary_key=True),
    Column("position", Integer, primary_key=True),  # the job's, in the run's `details`
    Column("series", BigInteger, nullable=False),
    Column("branch", Text, nullable=False),  # as in `run_attempts`
    Column("conclusion", Text, nullable=False),  # "timed_out" too, which GitHub calls cancelled
    Column("is_rerun", Boolean, nullable=False),  # the same job had run in an earlier attempt
    Column("started", UtcDateTime, nullable=False),
    Column("seconds", Float, nullable=False),
    Column("queued", Float, nullable=False),
    Column("billable_minutes", Integer, nullable=False),
    Column("url", Text, nullable=False),
    Index("job_runs_by_series", "installation", "repository", "series", "started"),
    Index("job_runs_by_branch", "installation", "repository", "branch", "series", "started"),
)

# The totals of `job_runs` for each day in UTC. They outlive the runs.
job_daily = repository_table(
    "job_daily",
    Column("day", Date, primary_key=True),
    Column("series", BigInteger, primary_key=True),
    Column("branch", Text, primary_key=True),
    Column("runs", Integer, nullable=False),
    Column("successes", Integer, nullable=False),
    Column("failures", Integer, nullable=False),  # timeouts included
    Column("seconds", Float, nullable=False),
    Column("success_seconds", Float, nullable=False),
    Column("failed_seconds", Float, nullable=False),
    Column("cancelled_seconds", Float, nullable=False),
    Column("rerun_seconds", Float, nullable=False),  # whatever their conclusion
    Column("queued_seconds", Float, nullable=False),
    Column("billable_minutes", Integer, nullable=False),
    # Some of the day's runs were pruned, so counting again would lose them.
    Column("is_final", Boolean, nullable=False, server_default=sa.false()),
    Index("job_daily_by_branch", "installation", "repository", "branch", "day"),
)

# One row for each execution that failed or timed out.
failures = repository_table(
    "failures",
    Column("run_id", BigInteger, primary_key=True),
    Column("attempt", Integer, primary_key=True),
    Column("position", Integer, primary_key=True),  # among the attempt's failures
    Column("series", BigInteger, nullable=False),
    Column("workflow_id", BigInteger, nullable=False),
    Column("branch", Text, nullable=False),  # as in `run_attempts`
    Column("job", Text, nullable=False),
    Column("stable_name", Text, nullable=False),  # with `labels`, its `JobKey`
    Column("labels", sa.JSON, nullable=False),
    Column("conclusion", Text, nullable=False),
    Column("started", UtcDateTime, nullable=False),
    Column("seconds", Float, nullable=False),
    Column("url", Text, nullable=False),
    Column("step", Text, nullable=False),
    Column("cured", Boolean, nullable=False),  # the job passed in a later attempt of the run
    Column("cause", Text, nullable=False),  # the redacted excerpt, never the log
    Column("faults", sa.JSON, nullable=False),  # the fingerprint of each
    Column("fingerprint", Text, nullable=False),  # of them all; empty if there is no cause
    Column("fingerprint_version", Integer, nullable=False),
    Index("failures_by_series", "installation", "repository", "series", "started"),
    Index("failures_by_cure", "installation", "repository", "cured", "started"),
    # It holds all that `totals.list_flakes` adds up, in the order of its groups.
    Index(
        "failures_by_cause",
        *("installation", "repository", "cured", "series", "fingerprint", "started", "branch", "seconds", "run_id"),
    ),
)

log_profiles = repository_table(
    "log_profiles",
    Column("run_id", BigInteger, primary_key=True),
    Column("job_id", BigInteger, primary_key=True),
    Column("version", Integer, nullable=False),
    Column("profile", LargeBinary, nullable=False),
)
