"""Gives the commands that 0.1.0 queued today's kinds. They keep their lanes."""

from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.execute("update tasks set kind = 'pull_' || kind where kind in ('command', 'answer')")
    op.alter_column("commands", "standing", new_column_name="role")
