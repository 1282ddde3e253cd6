"""Tables for attempts, job executions, daily totals, evaluations, merges and shifts. A task fills them."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

NOT_INDEXED = sa.text("(indexed_attempt IS NULL OR indexed_attempt <> attempt OR indexed_bytes <> length(details))")


def upgrade() -> None:
    op.create_table(
        "artifact_rechecks",
        sa.Column("installation", sa.BigInteger(), nullable=False),
        sa.Column("repository", sa.BigInteger(), nullable=False),
        sa.Column("run_id", sa.BigInteger(), nullable=False),
        sa.Column("due", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("installation", "repository", "run_id"),
    )
    op.create_table(
        "change_points",
        sa.Column("installation", sa.BigInteger(), nullable=False),
        sa.Column("repository", sa.BigInteger(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("workflow_id", sa.BigInteger(), nullable=False),
        sa.Column("branch", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("began", sa.DateTime(), nullable=False),
        sa.Column("pull", sa.Integer(), nullable=True),
        sa.Column("details", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("installation", "repository", "id"),
    )
    op.create_index("change_points_by_time", "change_points", ["installation", "repository", "began"], unique=False)
    op.create_table(
        "evaluations",
        sa.Column("installation", sa.BigInteger(), nullable=False),
        sa.Column("repository", sa.BigInteger(), nullable=False),
        sa.Column("pull", sa.Integer(), nullable=False),
        sa.Column("head", sa.Text(), nullable=False),
        sa.Column("evaluated", sa.DateTime(), nullable=False),
        sa.Column("has_findings", sa.Boolean(), nullable=False),
        sa.Column("silent_because", sa.Text(), nullable=True),
        sa.Column("result", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("installation", "repository", "pull", "head"),
    )
    op.create_table(
        "job_daily",
        sa.Column("installation", sa.BigInteger(), nullable=False),
        sa.Column("repository", sa.BigInteger(), nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("series", sa.BigInteger(), nullable=False),
        sa.Column("branch", sa.Text(), nullable=False),
        sa.Column("runs", sa.Integer(), nullable=False),
        sa.Column("successes", sa.Integer(), nullable=False),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("seconds", sa.Float(), nullable=False),
        sa.Column("success_seconds", sa.Float(), nullable=False),
        sa.Column("failed_seconds", sa.Float(), nullable=False),
        sa.Column("cancelled_seconds", sa.Float(), nullable=False),
        sa.Column("rerun_seconds", sa.Float(), nullable=False),
        sa.Column("queued_seconds", sa.Float(), nullable=False),
        sa.Column("billable_minutes", sa.Integer(), nullable=False),
        sa.Column("is_final", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.PrimaryKeyConstraint("installation", "repository", "day", "series", "branch"),
    )
    op.create_table(
        "job_runs",
        sa.Column("installation", sa.BigInteger(), nullable=False),
        sa.Column("repository", sa.BigInteger(), nullable=False),
        sa.Column("run_id", sa.BigInteger(), nullable=False),
        sa.Column("attempt", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("series", sa.BigInteger(), nullable=False),
        sa.Column("branch", sa.Text(), nullable=False),
        sa.Column("conclusion", sa.Text(), nullable=False),
        sa.Column("is_rerun", sa.Boolean(), nullable=False),
        sa.Column("started", sa.DateTime(), nullable=False),
        sa.Column("seconds", sa.Float(), nullable=False),
        sa.Column("queued", sa.Float(), nullable=False),
        sa.Column("billable_minutes", sa.Integer(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("installation", "repository", "run_id", "attempt", "position"),
    )
    op.create_index("job_runs_by_series", "job_runs", ["installation", "repository", "series", "started"], unique=False)
    op.create_table(
        "job_series",
        sa.Column("installation", sa.BigInteger(), nullable=False),
        sa.Column("repository", sa.BigInteger(), nullable=False),
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("workflow_id", sa.BigInteger(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("labels", sa.JSON(), nullable=False),
        sa.Column("last_run", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("installation", "repository", "id"),
    )
    op.create_table(
        "merges",
        sa.Column("installation", sa.BigInteger(), nullable=False),
        sa.Column("repository", sa.BigInteger(), nullable=False),
        sa.Column("pull", sa.Integer(), nullable=False),
        sa.Column("sha", sa.Text(), nullable=False),
        sa.Column("target", sa.Text(), nullable=False),
        sa.Column("merged", sa.DateTime(), nullable=False),
        sa.Column("fork", sa.BigInteger(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("branch", sa.Text(), nullable=False),
        sa.Column("head", sa.Text(), nullable=False),
        sa.Column("opened", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("installation", "repository", "pull"),
    )
    op.create_index("merges_by_time", "merges", ["installation", "repository", "target", "merged"], unique=False)
    op.create_table(
        "pull_branches",
        sa.Column("installation", sa.BigInteger(), nullable=False),
        sa.Column("repository", sa.BigInteger(), nullable=False),
        sa.Column("pull", sa.Integer(), nullable=False),
        sa.Column("fork", sa.BigInteger(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("branch", sa.Text(), nullable=False),
        sa.Column("head", sa.Text(), nullable=False),
        sa.Column("target", sa.Text(), nullable=False),
        sa.Column("is_open", sa.Boolean(), nullable=False),
        sa.Column("seen", sa.DateTime(), nullable=False),
        sa.Column("runs_used", sa.JSON(), nullable=True),
        sa.PrimaryKeyConstraint("installation", "repository", "pull"),
    )
    op.create_index(
        "pull_branches_by_source", "pull_branches", ["installation", "repository", "fork", "branch"], unique=False
    )
    op.create_index(
        "pull_branches_by_target", "pull_branches", ["installation", "repository", "target", "seen"], unique=False
    )
    op.create_table(
        "repositories",
        sa.Column("installation", sa.BigInteger(), nullable=False),
        sa.Column("repository", sa.BigInteger(), nullable=False),
        sa.Column("full_name", sa.Text(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("default_branch", sa.Text(), nullable=False),
        sa.Column("former_default_branch", sa.Text(), nullable=True),
        sa.Column("settings", sa.JSON(), nullable=True),
        sa.Column("updated", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("installation", "repository"),
    )
    op.create_table(
        "run_attempts",
        sa.Column("installation", sa.BigInteger(), nullable=False),
        sa.Column("repository", sa.BigInteger(), nullable=False),
        sa.Column("run_id", sa.BigInteger(), nullable=False),
        sa.Column("attempt", sa.Integer(), nullable=False),
        sa.Column("workflow_id", sa.BigInteger(), nullable=False),
        sa.Column("branch", sa.Text(), nullable=False),
        sa.Column("conclusion", sa.Text(), nullable=False),
        sa.Column("started", sa.DateTime(), nullable=False),
        sa.Column("finished", sa.DateTime(), nullable=False),
        sa.Column("jobs", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("installation", "repository", "run_id", "attempt"),
    )
    op.create_index("run_attempts_by_time", "run_attempts", ["installation", "repository", "started"], unique=False)
    op.create_table(
        "workflows",
        sa.Column("installation", sa.BigInteger(), nullable=False),
        sa.Column("repository", sa.BigInteger(), nullable=False),
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("last_run", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("installation", "repository", "id"),
    )
    op.add_column("runs", sa.Column("indexed_attempt", sa.Integer(), nullable=True))
    op.add_column("runs", sa.Column("indexed_bytes", sa.Integer(), nullable=True))
    op.create_index(
        "runs_to_index",
        "runs",
        ["installation", "repository", "started"],
        unique=False,
        sqlite_where=NOT_INDEXED,
        postgresql_where=NOT_INDEXED,
    )
