"""What was last written to each commit's status."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.create_table(
        "statuses",
        sa.Column("installation", sa.BigInteger(), primary_key=True),
        sa.Column("repository", sa.BigInteger(), primary_key=True),
        sa.Column("sha", sa.Text(), primary_key=True),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("description", sa.Text(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("written", sa.DateTime(), nullable=False),
    )
