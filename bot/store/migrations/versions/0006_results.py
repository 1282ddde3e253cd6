"""One result for each workflow on a head, in place of evaluations. `pulls` takes over what `pull_branches` held.

It speaks plain JSON rather than the model's classes, which will go on changing.
"""

import json
import re
import zlib
from collections import defaultdict
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

Json = dict[str, Any]

BATCH = 200
SCOPE = "{0}.installation = {1}.installation and {0}.repository = {1}.repository"
LEVELS = {"slower": "slower", "accepted": "slower", "above": "above", "faster": "faster"}


def upgrade() -> None:
    for column in (
        sa.Column("head", sa.Text(), server_default="", nullable=False),
        sa.Column("target", sa.Text()),
        sa.Column("is_open", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("title", sa.Text(), server_default="", nullable=False),
        sa.Column("author", sa.Text(), server_default="", nullable=False),
        sa.Column("evaluated", sa.DateTime()),
        sa.Column("silent_because", sa.Text()),
        sa.Column("caveats", sa.Text()),
    ):
        op.add_column("pulls", column)
    op.create_index("pulls_by_source", "pulls", ["installation", "repository", "fork", "branch"])
    op.create_index("pulls_by_target", "pulls", ["installation", "repository", "target", "touched"])
    op.create_index("pulls_by_evaluation", "pulls", ["installation", "repository", "evaluated"])
    results = op.create_table(
        "results",
        sa.Column("installation", sa.BigInteger(), primary_key=True),
        sa.Column("repository", sa.BigInteger(), primary_key=True),
        sa.Column("pull", sa.Integer(), primary_key=True),
        sa.Column("workflow_id", sa.BigInteger(), primary_key=True),
        sa.Column("head", sa.Text(), primary_key=True),
        sa.Column("is_current", sa.Boolean(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("inputs", sa.Text(), nullable=False),
        sa.Column("evaluated", sa.DateTime(), nullable=False),
        sa.Column("started", sa.DateTime(), nullable=False),
        sa.Column("has_findings", sa.Boolean(), nullable=False),
        sa.Column("has_failures", sa.Boolean(), nullable=False),
        sa.Column("rests_on", sa.JSON(), nullable=False),
        sa.Column("result", sa.LargeBinary(), nullable=False),
    )
    op.create_index("results_by_workflow", "results", ["installation", "repository", "workflow_id", "started"])
    _fill_pulls()
    _fill_results(results)
    op.drop_table("evaluations")
    op.drop_table("pull_branches")


def _fill_pulls() -> None:
    evaluation = f"from evaluations e where {SCOPE.format('e', 'pulls')} and e.pull = pulls.number"
    branches = f"from pull_branches b where {SCOPE.format('b', 'pulls')} and b.pull = pulls.number"
    # A pull request without runs had only an evaluation.
    op.execute(
        f"""insert into pulls (installation, repository, number, repository_name, fork, owner, branch, touched)
        select installation, repository, pull, '', 0, '', '', max(evaluated) from evaluations e
        where not exists (select 1 from pulls where {SCOPE.format("e", "pulls")} and number = e.pull)
        group by installation, repository, pull"""
    )
    # 0.1.0 kept no evaluations, only whether a pull request had a comment and was muted.
    op.execute(
        "update pulls set silent_because = case when muted then 'muted' else 'not-recorded' end "
        "where coalesce(digest, '') = ''"
    )
    op.execute(
        f"""update pulls set (head, target, is_open) = (select head, target, is_open {branches})
        where exists (select 1 {branches})"""
    )
    op.execute(
        f"""update pulls set (head, evaluated, silent_because) =
        (select head, evaluated, silent_because {evaluation} order by evaluated desc limit 1)
        where exists (select 1 {evaluation})"""
    )


def _fill_results(results: sa.Table) -> None:
    connection, key = op.get_bind(), "e.installation, e.repository, e.pull, e.head"
    query = sa.text(
        f"""select {key}, e.evaluated, e.has_findings, e.result, b.runs_used, p.head as latest from evaluations e
        join pulls p on {SCOPE.format("e", "p")} and p.number = e.pull
        left join pull_branches b on {SCOPE.format("e", "b")} and b.pull = e.pull
        where ({key}) > (:installation, :repository, :pull, :head) order by {key} limit {BATCH}"""
    ).columns(evaluated=sa.DateTime, has_findings=sa.Boolean, runs_used=sa.JSON)
    last: Json = dict(installation=-1, repository=-1, pull=-1, head="")
    while rows := connection.execute(query, last).all():
        for row in rows:
            last = dict(installation=row.installation, repository=row.repository, pull=row.pull, head=row.head)
            old, is_current = json.loads(zlib.decompress(row.result)), row.head == row.latest
            for workflow in old["workflows"]:
                result = _convert(workflow, row.head, old["evaluated"])
                facts = dict(
                    workflow_id=workflow["workflow_id"],
                    is_current=is_current,
                    version=1,
                    inputs="",
                    evaluated=row.evaluated,
                    started=row.evaluated,
                    has_findings=row.has_findings,
                    has_failures=bool(result["failures"]),
                    rests_on=(is_current and row.runs_used) or [],
                    result=zlib.compress(json.dumps(result).encode()),
                )
                connection.execute(results.insert(), last | facts)


def _convert(old: Json, head: str, evaluated: str) -> Json:
    """An evaluation counted its baseline's runs and each error's jobs, but did not name them."""
    jobs = [
        _pick(job, "name", "labels", "url", "conclusion", "seconds") | dict(attempt=old["attempt"], position=position)
        for position, job in enumerate(old["jobs"])
    ]
    verdicts = list(zip(jobs, old["jobs"], strict=True))
    failed = {
        kind: [job for job, one in verdicts if one["reason"] == f"failed-{kind}"]
        for kind in ("new", "inherited", "flaky")
    }
    failed["new"] += [
        job for job, one in verdicts if job["conclusion"] == "timed_out" and not one["reason"].startswith("failed-")
    ]
    unnamed_run, unnamed_job = dict(started=evaluated), dict(name="not recorded", seconds=0)
    artifacts = [
        _pick(one, "problem", "usual_size")
        | dict(absent=one["problem"] == "missing")
        | dict(artifact=_pick(one, "name", "digest", "expires") | dict(size=one["size"] or 0))
        for one in old["artifacts"]
    ]
    run = _pick(old, "workflow", "workflow_id", "attempt", "url", "conclusion", "incomplete")
    return dict(
        version=1,
        run=run | dict(id=old["run_id"], sha=head, started=evaluated, jobs=jobs),
        source=dict(kind="branch", name=old["baseline"]),
        baseline=[unnamed_run] * old["baseline_runs"],
        others=[unnamed_run] * old["other_pull_runs"],
        timing=_convert_timing(verdicts, old["workflow_id"]),
        failures=[dict(kind=kind, jobs=found, example=found[0]) for kind, found in failed.items() if found],
        errors=[_pick(one, "message", "origin") | dict(jobs=[[unnamed_job, 1]] * one["jobs"]) for one in old["errors"]],
        fixed_errors=[],
        artifacts=artifacts,
    )


def _convert_timing(verdicts: list[tuple[Json, Json]], workflow_id: int) -> Json:
    timings, changes = [], defaultdict(list)
    for job, old in verdicts:
        if job["conclusion"] not in ("success", "timed_out") or re.match("failed-|run-without", old["reason"]):
            continue
        labels = sorted(re.sub(r"\d{7,}", "#", label.lower()) for label in job["labels"])
        timing = _pick(old, "usual_range", "reason") | dict(
            job=job,
            family=job["name"],
            key=dict(workflow_id=workflow_id, name=job["name"], labels=labels),
            usual=old["usual_seconds"],
            slower_from=old["threshold_seconds"],
            level=LEVELS.get(old["verdict"]),
            step=old["step"],
            step_seconds=old["step_change_seconds"] or 0,
        )
        timings.append(timing)
        if timing["level"]:
            alone = None if old["reason"] == "group-slower" else job["position"]
            changes[old["verdict"], old["step"], old["step_change_seconds"] or 0, alone].append(timing)
    added = [job for job, old in verdicts if old["verdict"] == "added"]
    return dict(
        jobs=timings,
        changes=[
            dict(level=LEVELS[verdict], jobs=members, out_of=len(members), step=step, step_seconds=seconds)
            for (verdict, step, seconds, _), members in changes.items()
        ],
        added=added,
        added_work=added,
        added_seconds=sum(job["seconds"] for job in added),
        removed=[],
        runner_time=dict(now=sum(job["seconds"] for job, _ in verdicts)),
        wait=None,
        queue_time=None,
    )


def _pick(record: Json, *names: str) -> Json:
    return {name: record[name] for name in names}
