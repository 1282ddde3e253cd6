"""Who muted a pull request, and which findings it has been shown."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("pulls", sa.Column("muted_by", sa.Text(), server_default="", nullable=False))
    op.add_column("pulls", sa.Column("shown", sa.JSON()))
