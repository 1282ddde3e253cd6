"""Stores each job once, turns timers into tasks, and queues the work that derives every run's rows anew."""

import json
import uuid
import zlib
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

THIS_RUN = "installation = :installation and repository = :repository and {} = :id"


def upgrade() -> None:
    op.add_column("tasks", sa.Column("failures_by_error", sa.JSON(), nullable=True))
    op.create_table(
        "absences",
        sa.Column("installation", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("repository", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("forget_after", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("installation", "repository"),
    )

    for installation, repository, run in _rows("select installation, repository, run_id from artifact_rechecks"):
        _queue("recheck", installation, repository, f"collect-{zlib.crc32(str(run).encode()) % 4}", run=run)
    op.drop_table("artifact_rechecks")

    for rerun in _rows("select installation, repository, id from runs where attempt > 1"):
        _keep_executions(rerun._asdict())
    op.drop_column("run_attempts", "jobs")
    op.drop_index("runs_to_index", "runs")
    op.drop_column("runs", "indexed_attempt")
    op.drop_column("runs", "indexed_bytes")

    # What a replica of 0.1.0 left behind when it deleted a run. The daily totals keep it.
    orphans = "(installation, repository, run_id) in ({} except select installation, repository, id from runs)"
    orphans = orphans.format("select installation, repository, run_id from run_attempts")
    days = f"select installation, repository, series, date(started) from job_runs where {orphans}"
    op.execute(f"update job_daily set is_final = true where (installation, repository, series, day) in ({days})")
    for table in ("job_runs", "failures", "run_attempts"):
        op.execute(f"delete from {table} where {orphans}")

    op.execute("delete from tasks where kind = 'reindex'")
    for installation, repository, last in _rows("select installation, repository, max(id) from runs group by 1, 2"):
        _queue("reindex", installation, repository, "reindex", last_run=last)


def _rows(query: str, **values: object) -> list[Any]:
    return list(op.get_bind().execute(sa.text(query), values))


def _queue(kind: str, installation: int, repository: int, lane: str, **fields: int) -> None:
    place, now = dict(installation=installation, repository=repository), datetime.now(UTC).replace(tzinfo=None)
    row: dict[str, object] = dict(
        place, id=uuid.uuid4().hex, kind=kind, payload=json.dumps(place | fields), execution=""
    )
    row |= dict(lane=f"{installation}:{lane}", created=now, due=now)
    columns = (sa.column(name, sa.DateTime() if value is now else None) for name, value in row.items())
    op.get_bind().execute(sa.table("tasks", *columns).insert(), row)


def _keep_executions(key: dict[str, int]) -> None:
    """Where a run was stored again, only its attempts' rows may know an earlier execution, or a job's attempt."""
    blobs = _rows(f"select jobs from run_attempts where {THIS_RUN.format('run_id')}", **key)
    known = {(job["name"], job.get("started")): job for [blob] in blobs for job in json.loads(zlib.decompress(blob))}
    for [details] in _rows(f"select details from runs where {THIS_RUN.format('id')}", **key):
        run, before = (json.loads(zlib.decompress(details)) for _ in range(2))
        latest, listed = run.get("attempt", 1), set()
        for job in (*run.get("jobs", ()), *run.get("superseded_jobs", ())):
            listed.add(execution := (job["name"], job.get("started")))
            job.setdefault("attempt", known.get(execution, {}).get("attempt", latest))
        if unlisted := [job for execution, job in known.items() if execution not in listed and job["attempt"] < latest]:
            run["superseded_jobs"] = sorted(
                [*unlisted, *run.get("superseded_jobs", ())], key=lambda job: job["attempt"]
            )
        if run != before:
            update = sa.text(f"update runs set details = :details where {THIS_RUN.format('id')}")
            op.get_bind().execute(update, key | {"details": zlib.compress(json.dumps(run).encode())})
