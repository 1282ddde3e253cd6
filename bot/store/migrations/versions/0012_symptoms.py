"""Pull requests' symptoms, for revisions and incidents."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.create_table(
        "symptoms",
        sa.Column("installation", sa.BigInteger(), primary_key=True),
        sa.Column("repository", sa.BigInteger(), primary_key=True),
        sa.Column("run_id", sa.BigInteger(), primary_key=True),
        sa.Column("attempt", sa.Integer(), primary_key=True),
        sa.Column("position", sa.Integer(), primary_key=True),
        sa.Column("workflow_id", sa.BigInteger(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("seen", sa.DateTime(), nullable=False),
        sa.Column("is_shared", sa.Boolean(), nullable=False),
        sa.Column("details", sa.LargeBinary(), nullable=False),
    )
    op.create_index("symptoms_by_workflow", "symptoms", ["installation", "repository", "workflow_id", "seen"])
    op.create_index("symptoms_by_key", "symptoms", ["installation", "key", "seen"])
    op.create_index("symptoms_in_incidents", "symptoms", ["installation", "is_shared", "seen"])
    op.create_index("runs_by_end", "runs", ["installation", "repository", "workflow_id", "finished"])
