"""Causes in logs that count as repeated errors, and those that have gone."""

from collections import Counter
from collections.abc import Sequence

from bot.analysis.failures.causes import find_cause, telling_annotations
from bot.analysis.failures.errors import REPEATED_JOBS, REPEATED_PUSHES
from bot.analysis.failures.gates import find_gates, has_failed
from bot.analysis.failures.job_lookup import JobLookup
from bot.model.failures import Error, FailureGroup
from bot.model.options import Options, matches_any
from bot.model.run import Job, Run


def is_judged_by_cause(group: FailureGroup) -> bool:
    """Whether the group's kind decides if it is a repeated error. Otherwise, the rules for annotations do."""
    from_log = bool(group.message) and not telling_annotations(group.example)
    return from_log or group.kind == "flaky" or group.spread_from > 0


def repeated_causes(run: Run, groups: Sequence[FailureGroup], earlier: Sequence[Run], options: Options) -> list[Error]:
    errors = []
    for group in filter(is_judged_by_cause, groups):
        if group.kind == "flaky" or matches_any(group.message, options.ignore_errors):
            continue
        pushes = _count_pushes(run, group, earlier)
        if len(group.jobs) >= REPEATED_JOBS or pushes >= REPEATED_PUSHES:
            inherited, unknown = group.kind == "inherited", group.evidence in ("none", "fails")
            errors.append(
                Error(
                    message=group.message,
                    jobs=[(job, 1) for job in group.jobs],
                    origin="inherited" if inherited else "unknown" if unknown else "new",
                    in_baseline=inherited and group.evidence_from == "baseline",
                    pushes=pushes,
                    values=group.values,
                    failure=group,
                )
            )
    return errors


def fixed_causes(run: Run, earlier: Sequence[Run], options: Options) -> list[str]:
    """Causes that several jobs of the previous push had, and whose jobs all pass now."""
    if not earlier:
        return []
    previous = earlier[-1]
    gates = {job.execution for job in find_gates(previous.jobs)}
    failed = [job for job in previous.jobs if job.cause and job.cause.faults and job.execution not in gates]
    if not failed:
        return []
    now, then = JobLookup(run), JobLookup(previous)
    lines: dict[str, str] = {}
    jobs: Counter[str] = Counter()
    still_open = set()
    for job in failed:
        fault, line = next(iter(_faults(job).items()), ("", ""))
        lines.setdefault(fault, line)
        jobs[fault] += 1
        if not (same := now.find(job, then)) or not all(other.succeeded for other in same):
            still_open.add(fault)
    fixed = (
        lines[fault] for fault, count in jobs.items() if fault and count >= REPEATED_JOBS and fault not in still_open
    )
    return [line for line in fixed if not matches_any(line, options.ignore_errors)]


def _count_pushes(run: Run, group: FailureGroup, earlier: Sequence[Run]) -> int:
    """How many pushes in a row had this cause, leaving out those on which its jobs did not run to their end."""
    fault = next((fault for fault, line in _faults(group.example).items() if line == group.message), None)
    home, pushes = JobLookup(run), 1
    for past in map(JobLookup, reversed(earlier)):
        same = [other for job in group.jobs for other in past.find(job, home)]
        if any(fault in _faults(other) for other in same if has_failed(other)):
            pushes += 1
        elif any(other.succeeded or has_failed(other) for other in same):
            break
    return pushes


def _faults(job: Job) -> dict[str, str]:
    cause = find_cause(job)
    return dict(cause.faults) if cause else {}
