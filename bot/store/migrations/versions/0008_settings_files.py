"""What each of a repository's settings files said when it was last read."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("repositories", sa.Column("settings_files", sa.JSON(), nullable=True))
