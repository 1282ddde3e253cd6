"""Each run's number, title and author, and indexes that keep pages as quick in a large repository as in a small one."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("runs", sa.Column("number", sa.BigInteger(), server_default="0", nullable=False))
    op.add_column("runs", sa.Column("title", sa.Text(), server_default="", nullable=False))
    op.add_column("runs", sa.Column("author", sa.Text(), server_default="", nullable=False))
    scope = ["installation", "repository"]
    op.create_index("runs_by_commit", "runs", [*scope, "sha", "started", "event", "id"])
    op.create_index("runs_by_branch", "runs", [*scope, "branch", "sha", "started", "event", "id"])
    op.create_index("run_attempts_by_workflow", "run_attempts", [*scope, "workflow_id", "started", "run_id"])
    op.create_index("job_runs_by_branch", "job_runs", [*scope, "branch", "series", "started"])
    op.create_index("job_daily_by_branch", "job_daily", [*scope, "branch", "day"])
