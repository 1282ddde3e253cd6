"""The profiles of jobs' logs."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    keys = ("installation", "repository", "run_id", "job_id")
    op.create_table(
        "log_profiles",
        *(sa.Column(key, sa.BigInteger(), primary_key=True) for key in keys),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("profile", sa.LargeBinary(), nullable=False),
    )
