"""Test reports."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    def create(table: str, key: dict[str, type[sa.types.TypeEngine[Any]]], *rest: sa.Column[Any]) -> None:
        key = dict(installation=sa.BigInteger, repository=sa.BigInteger) | key
        op.create_table(table, *(sa.Column(name, kind, primary_key=True) for name, kind in key.items()), *rest)

    create(
        "test_names",
        dict(workflow_id=sa.BigInteger, generation=sa.BigInteger, start=sa.Integer),
        sa.Column("names", sa.LargeBinary, nullable=False),
    )
    create(
        "test_reports",
        dict(run_id=sa.BigInteger, artifact_id=sa.BigInteger),
        sa.Column("workflow_id", sa.BigInteger, nullable=False),
        sa.Column("fork", sa.BigInteger, nullable=False),
        sa.Column("branch", sa.Text, nullable=False),
        sa.Column("started", sa.DateTime, nullable=False),
        sa.Column("day", sa.Date, nullable=False),
        sa.Column("generation", sa.BigInteger, nullable=False),
        sa.Column("is_final", sa.Boolean, nullable=False),
        sa.Column("flakes", sa.JSON),
        sa.Column("details", sa.LargeBinary, nullable=False),
        sa.Column("tests", sa.LargeBinary, nullable=False),
    )
    op.create_index(
        "test_reports_by_day", "test_reports", ["installation", "repository", "day", "workflow_id", "generation"]
    )
    create(
        "test_daily",
        dict(day=sa.Date, workflow_id=sa.BigInteger, generation=sa.BigInteger),
        sa.Column("reports", sa.Integer, nullable=False),
        sa.Column("totals", sa.LargeBinary, nullable=False),
    )
