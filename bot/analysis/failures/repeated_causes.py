"""Causes in logs as errors, and those that have gone."""

from collections.abc import Sequence

from bot.analysis.failures.causes import find_cause, is_annotated
from bot.analysis.failures.errors import REPEATED_JOBS, REPEATED_PUSHES, PastErrors
from bot.analysis.failures.gates import find_gates
from bot.analysis.failures.job_lookup import JobLookup
from bot.model.failures import Error, FailureGroup
from bot.model.options import Options, matches_any
from bot.model.run import Job, Run


def is_judged_by_cause(group: FailureGroup) -> bool:
    """Whether the group's kind decides if it is a repeated error. Otherwise, the rules for annotations do."""
    from_log = bool(group.message) and not is_annotated(group.example, group.message)
    return from_log or group.kind == "flaky" or group.spread_from > 0


def causes_as_errors(run: Run, groups: Sequence[FailureGroup], earlier: Sequence[Run], options: Options) -> list[Error]:
    errors = []
    for group in filter(is_judged_by_cause, groups):
        if group.kind == "flaky" or matches_any(group.message, options.ignore_errors):
            continue
        streak = _count_jobs_per_push(run, group, earlier)
        repeated = _is_repeated(streak)
        inherited, unknown = group.kind == "inherited", group.evidence in ("none", "fails")
        if repeated or not inherited:
            errors.append(
                Error(
                    message=group.message,
                    jobs=[(job, 1) for job in group.jobs],
                    origin="inherited" if inherited else "unknown" if unknown else "new",
                    in_baseline=inherited and group.evidence_from == "baseline",
                    repeated=repeated,
                    pushes=len(streak),
                    values=group.values,
                    failure=group,
                )
            )
    return errors


def find_past_causes(run: Run, baseline: Sequence[Run], earlier: Sequence[Run], options: Options) -> PastErrors:
    """Of the causes that earlier pushes left repeated, those that no job of this run has."""
    if not any(job.failed for push in earlier for job in push.jobs):
        return PastErrors([], [])
    left: dict[str, tuple[str, list[Job], JobLookup]] = {}  # each cause's line and jobs, on the last push that had it
    streaks: dict[str, list[int]] = {}  # and its number of jobs on each push in a row
    now = JobLookup(run)

    def ran_again(fault: str, push: JobLookup) -> list[list[Job]]:
        _, jobs, home = left[fault]
        return [[same for same in push.find(job, home) if same.succeeded or same.failed] for job in jobs]

    for push in map(JobLookup, earlier):
        causes = _by_cause(push.run)
        for fault in [fault for fault in left if fault not in causes and any(ran_again(fault, push))]:
            del left[fault], streaks[fault]
        for fault, (line, jobs) in causes.items():
            left[fault] = line, jobs, push
            streaks.setdefault(fault, []).append(len(jobs))

    present, on_base = _all_faults([run]), _all_faults(baseline[-1:])
    fixed, unchecked = [], []
    for fault, (line, _, _) in left.items():
        if _is_repeated(streaks[fault]) and fault not in present and not matches_any(line, options.ignore_errors):
            if all(same and all(job.succeeded for job in same) for same in ran_again(fault, now)):
                fixed.append(line)
            elif fault not in on_base:
                unchecked.append(line)
    return PastErrors(fixed, unchecked)


def _is_repeated(jobs_per_push: Sequence[int]) -> bool:
    """Once it is, it stays so while any job has it."""
    return max(jobs_per_push) >= REPEATED_JOBS or len(jobs_per_push) >= REPEATED_PUSHES


def _by_cause(run: Run) -> dict[str, tuple[str, list[Job]]]:
    """Each cause's line and jobs, by its first fault."""
    gates = {job.execution for job in find_gates(run.jobs)}
    causes: dict[str, tuple[str, list[Job]]] = {}
    for job in run.jobs:
        if job.cause and job.cause.faults and job.execution not in gates and (faults := _faults(job)):
            fault, line = next(iter(faults.items()))
            causes.setdefault(fault, (line, []))[1].append(job)
    return causes


def _all_faults(runs: Sequence[Run]) -> set[str]:
    return {fault for run in runs for job in run.jobs if job.failed for fault in _faults(job)}


def _count_jobs_per_push(run: Run, group: FailureGroup, earlier: Sequence[Run]) -> list[int]:
    """For the pushes in a row that had this cause, leaving out those on which its jobs did not run to their end."""
    fault = next((fault for fault, line in _faults(group.example).items() if line == group.message), None)
    home, streak = JobLookup(run), [len(group.jobs)]
    for past in map(JobLookup, reversed(earlier)):
        if jobs := sum(fault in _faults(other) for other in past.run.jobs if other.failed):
            streak.append(jobs)
        elif any(other.succeeded or other.failed for job in group.jobs for other in past.find(job, home)):
            break
    return streak


def _faults(job: Job) -> dict[str, str]:
    cause = find_cause(job)
    return dict(cause.faults) if cause else {}
