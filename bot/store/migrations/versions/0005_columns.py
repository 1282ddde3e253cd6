"""Further columns and indexes, and today's kinds for the commands that 0.1.0 queued."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.execute("update tasks set kind = 'pull_' || kind where kind in ('command', 'answer')")
    op.alter_column("commands", "standing", new_column_name="role")
    op.add_column("repositories", sa.Column("settings_files", sa.JSON()))
    op.add_column("pulls", sa.Column("muted_by", sa.Text(), server_default="", nullable=False))
    op.add_column("pulls", sa.Column("shown", sa.JSON()))
    op.add_column("runs", sa.Column("number", sa.BigInteger(), server_default="0", nullable=False))
    op.add_column("runs", sa.Column("title", sa.Text(), server_default="", nullable=False))
    op.add_column("runs", sa.Column("author", sa.Text(), server_default="", nullable=False))

    scope = ["installation", "repository"]
    op.create_index("runs_by_commit", "runs", [*scope, "sha", "started", "event", "id"])
    op.create_index("runs_by_branch", "runs", [*scope, "branch", "sha", "started", "event", "id"])
    op.create_index("runs_by_end", "runs", [*scope, "workflow_id", "finished"])
    op.create_index("run_attempts_by_workflow", "run_attempts", [*scope, "workflow_id", "started", "run_id"])
    op.create_index("job_runs_by_branch", "job_runs", [*scope, "branch", "series", "started"])
    of_cause = "cured", "series", "fingerprint", "started", "branch", "seconds", "run_id"
    op.create_index("failures_by_cause", "failures", [*scope, *of_cause])
    op.create_index("job_daily_by_branch", "job_daily", [*scope, "branch", "day"])
