"""Queued reports, `unaccept`, redeliveries, changed permissions, and tasks that wait to be dispatched."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("pulls", sa.Column("comment", sa.BigInteger(), nullable=True))
    op.add_column("pulls", sa.Column("queued_report", sa.Text(), nullable=True))
    op.add_column("pulls", sa.Column("accepted_as_of", sa.BigInteger(), server_default="0", nullable=False))
    op.add_column("pulls", sa.Column("unaccepted_as_of", sa.BigInteger(), server_default="0", nullable=False))
    op.add_column("limits", sa.Column("permissions_changed", sa.DateTime(), nullable=True))
    op.create_index("tasks_by_execution", "tasks", ["execution", "lane", "due"])
    op.create_table(
        "redeliveries",
        sa.Column("guid", sa.Text(), nullable=False),
        sa.Column("delivery", sa.BigInteger(), nullable=False),
        sa.Column("noticed", sa.DateTime(), nullable=False),
        sa.Column("requests", sa.Integer(), server_default="0", nullable=False),
        sa.Column("next_request", sa.DateTime(), nullable=True),
        sa.PrimaryKeyConstraint("guid"),
    )
