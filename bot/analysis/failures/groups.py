"""A run's failed jobs, grouped by kind and cause."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

from bot.analysis.failures.causes import is_conclusive
from bot.analysis.failures.gates import find_gates
from bot.analysis.failures.kinds import FailureJudge, JudgedFailure
from bot.analysis.matrix import cells
from bot.model.failures import FailureGroup, FailureKind, FlakyCause
from bot.model.run import Job, Run


def group_failures(
    run: Run,
    baseline: Sequence[Run],
    others: Sequence[Run],
    earlier: Sequence[Run],
    stacked_on: Sequence[Run],
    flaky: Sequence[FlakyCause],
) -> list[FailureGroup]:
    """New failures first, then the most widespread. Earlier runs are given oldest first."""
    failed = sorted((job for job in run.jobs if job.failed), key=lambda job: (job.name, job.url))
    if not failed:
        return []
    judge = FailureJudge(run, baseline, others, earlier, stacked_on, flaky)
    gates = find_gates(failed)
    passed_on = {gate.execution for gate in gates}
    failures = [judge.judge(job) for job in failed if job.execution not in passed_on]

    inherited = Counter(fault for failure in failures if failure.kind == "inherited" for fault in failure.faults)
    groups = [
        _describe_group(run, fault, members, inherited[fault])
        for (_, fault), members in _group_by_fault(failures).items()
    ]
    kinds = get_args(FailureKind)
    groups.sort(key=lambda group: (kinds.index(group.kind), not group.message, -len(group.jobs), group.message))
    # A gate is the pull request's doing if any failure is.
    return [replace(groups[0], gates=gates), *groups[1:]]


def _group_by_fault(failures: Sequence[JudgedFailure]) -> dict[tuple[FailureKind, str], list[JudgedFailure]]:
    """Tests fail in any order. So of the faults that come first in some job, each job joins its most widespread."""
    leading = {fault for failure in failures for fault in failure.faults[:1]}
    spread = Counter((failure.kind, fault) for failure in failures for fault in failure.faults if fault in leading)
    groups = defaultdict(list)
    for failure in failures:
        ranked = sorted((-spread[failure.kind, fault], fault) for fault in failure.faults if fault in leading)
        groups[failure.kind, ranked[0][1] if ranked else ""].append(failure)
    return groups


def _describe_group(run: Run, fault: str, members: Sequence[JudgedFailure], inherited_by: int) -> FailureGroup:
    def preference(failure: JudgedFailure) -> tuple[bool, bool, bool]:
        cause = failure.cause
        return not (cause and cause.lines), bool(cause and cause.inferred), failure.faults[:1] != [fault]

    example, jobs = min(members, key=preference), [failure.job for failure in members]
    cause = example.cause
    message = cause.faults[fault] if cause and fault else ""
    lines = list(cause.lines) if cause else []
    if message and message not in lines:  # the one new fault among many that are inherited
        lines = [message, *lines[:-1]]
    outcome = max([example, *members], key=lambda failure: failure.outcome.evidence == "passes").outcome
    return FailureGroup(
        kind=example.kind,
        jobs=jobs,
        message=message,
        lines=lines,
        example=example.job,
        values=find_shared_values(jobs, run),
        evidence=outcome.evidence,
        evidence_from=outcome.source,
        evidence_job=outcome.job,
        spread_from=inherited_by if example.kind == "new" else 0,
        cured_by_rerun=max(failure.cured_by_rerun for failure in members),
        recoveries=max(failure.recoveries for failure in members),
        conclusive=all(is_conclusive(failure.cause) for failure in members),
        wanted_logs=sorted({log for failure in members for log in failure.wanted_logs}),
    )


def find_shared_values(jobs: Sequence[Job], run: Run) -> list[str]:
    """The matrix values that all these jobs have, if no other job of their matrix that ran to its end has them all."""
    if len(jobs) < 2:
        return []
    places = cells(job.name for job in run.jobs)
    families = {places[job.name].family for job in jobs}
    shared = [value for value in places[jobs[0].name].values if all(value in places[job.name].values for job in jobs)]
    members = {job.execution for job in jobs}
    rest = [
        places[job.name].values
        for job in run.jobs
        if job.execution not in members and places[job.name].family in families and (job.succeeded or job.failed)
    ]
    telling = [value for value in shared if not all(value in values for values in rest)]
    alone = [value for value in telling if not any(value in values for values in rest)]
    return alone[:1] or ([] if any(set(telling) <= set(values) for values in rest) else telling)
