"""Tables for sign-outs, symptoms, test reports, log profiles, statuses, breakages, notices and alerts."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy import JSON, BigInteger, Boolean, Date, DateTime, Integer, LargeBinary, Text

revision = "0008"
down_revision = "0007"

SCOPE = ["installation", "repository"]

Columns = dict[str, type[sa.types.TypeEngine[Any]]]


def upgrade() -> None:
    op.create_table(
        "sign_outs",
        sa.Column("session", Text, primary_key=True),
        sa.Column("at", DateTime, nullable=False),
        sa.Column("encrypted_token", Text),
        sa.Column("next_try", DateTime),
    )
    _create(
        "symptoms",
        key=dict(run_id=BigInteger, attempt=Integer, position=Integer),
        required=dict(workflow_id=BigInteger, key=Text, seen=DateTime, is_shared=Boolean, details=LargeBinary),
    )
    op.create_index("symptoms_by_workflow", "symptoms", [*SCOPE, "workflow_id", "seen"])
    op.create_index("symptoms_by_key", "symptoms", ["installation", "key", "seen"])
    op.create_index("symptoms_in_incidents", "symptoms", ["installation", "is_shared", "seen"])
    _create(
        "test_names",
        key=dict(workflow_id=BigInteger, generation=BigInteger, start=Integer),
        required=dict(names=LargeBinary),
    )
    _create(
        "test_reports",
        key=dict(run_id=BigInteger, artifact_id=BigInteger),
        required=dict(
            workflow_id=BigInteger,
            fork=BigInteger,
            branch=Text,
            started=DateTime,
            day=Date,
            generation=BigInteger,
            is_final=Boolean,
            details=LargeBinary,
            tests=LargeBinary,
        ),
        optional=dict(flakes=JSON),
    )
    op.create_index("test_reports_by_day", "test_reports", [*SCOPE, "day", "workflow_id", "generation"])
    _create(
        "test_daily",
        key=dict(day=Date, workflow_id=BigInteger, generation=BigInteger),
        required=dict(reports=Integer, totals=LargeBinary),
    )
    _create(
        "log_profiles",
        key=dict(run_id=BigInteger, job_id=BigInteger),
        required=dict(version=Integer, profile=LargeBinary),
    )
    _create("statuses", key=dict(sha=Text), required=dict(state=Text, description=Text, url=Text, written=DateTime))
    _create(
        "breakages",
        key=dict(id=Text),
        required=dict(workflow_id=BigInteger, branch=Text, began=DateTime, details=JSON),
        optional=dict(recovered=DateTime),
    )
    _create("notices", key=dict(pull=Integer, key=Text), required=dict(written=DateTime, details=JSON))
    _create("alerts", key=dict(channel=Text, key=Text), required=dict(created=DateTime), optional=dict(unsent=JSON))
    op.create_index("alerts_by_channel", "alerts", ["installation", "channel", "created"])


def _create(table: str, *, key: Columns, required: Columns, optional: Columns | None = None) -> None:
    op.create_table(
        table,
        *(sa.Column(name, BigInteger, primary_key=True) for name in SCOPE),
        *(sa.Column(name, kind, primary_key=True) for name, kind in key.items()),
        *(sa.Column(name, kind, nullable=False) for name, kind in required.items()),
        *(sa.Column(name, kind) for name, kind in (optional or {}).items()),
    )
