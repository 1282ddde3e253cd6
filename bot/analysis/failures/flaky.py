"""Failures that a re-run of the same commit cured."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from bot.analysis.failures.causes import find_cause
from bot.analysis.failures.gates import find_gates, has_failed
from bot.model.failures import FlakyCause
from bot.model.identity import JobKey, job_keys
from bot.model.run import Cause, Job, Run


@dataclass(frozen=True, slots=True)
class FailedExecution:
    job: Job
    key: JobKey
    run_id: int
    cause: Cause | None  # None for a gate too
    cured: bool  # the job passed in a later attempt


def list_failed_executions(run: Run) -> list[FailedExecution]:
    """Of all the run's attempts."""
    jobs = [*run.superseded_jobs, *run.jobs]
    if not any(map(has_failed, jobs)):
        return []
    # Executions of an unknown attempt are told apart by where they stand.
    attempts = [job.attempt for job in run.superseded_jobs] + [job.attempt or run.attempt for job in run.jobs]
    by_attempt: dict[int, list[Job]] = defaultdict(list)
    for job, attempt in zip(jobs, attempts, strict=True):
        by_attempt[attempt].append(job)
    gates = {id(gate) for together in by_attempt.values() for gate in find_gates(together)}
    keys = job_keys(run, jobs)
    passed: dict[tuple[JobKey, int], bool] = {}
    for job, key, attempt in zip(jobs, keys, attempts, strict=True):  # all of them, where jobs share a name
        passed[key, attempt] = passed.get((key, attempt), True) and job.succeeded
    return [
        FailedExecution(
            job,
            key,
            run.id or id(run),
            cause=None if id(job) in gates else find_cause(job),
            cured=any(passed.get((key, later)) for later in by_attempt if later > attempt),
        )
        for job, key, attempt in zip(jobs, keys, attempts, strict=True)
        if has_failed(job)
    ]


def rank_flaky_causes(executions: Iterable[FailedExecution]) -> list[FlakyCause]:
    """Each job's cured causes, those that wasted the most runner time first."""
    cured: dict[tuple[JobKey, str], list[tuple[FailedExecution, Cause]]] = defaultdict(list)
    for execution in executions:
        if execution.cured and execution.cause and execution.cause.faults:
            cured[execution.key, execution.cause.fingerprint].append((execution, execution.cause))
    causes = []
    for alike in cured.values():
        latest, cause = max(alike, key=lambda pair: pair[0].job.started.timestamp() if pair[0].job.started else 0)
        causes.append(
            FlakyCause(
                job=latest.job.name,
                key=latest.key,
                cause=cause,
                cured_by_rerun=len({execution.run_id for execution, _ in alike}),
                wasted_seconds=sum(execution.job.seconds for execution, _ in alike),
                last_seen=latest.job.started,
                url=latest.job.url,
            )
        )
    return sorted(causes, key=lambda flaky: (-flaky.wasted_seconds, flaky.key, flaky.cause.fingerprint))
