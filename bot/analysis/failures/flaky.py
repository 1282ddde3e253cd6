"""Failures that went away by themselves: a re-run of the same commit passed, or a branch keeps losing them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import timedelta

from bot.analysis.failures.causes import find_cause, find_failed_step, refresh_cause
from bot.analysis.failures.faults import SPECIFIC, STOPPED_AT
from bot.analysis.failures.gates import find_gates
from bot.analysis.failures.job_lookup import JobLookup
from bot.analysis.failures.signals import classify_line
from bot.model.failures import FailedExecution, FlakyCause
from bot.model.identity import JobKey, job_keys
from bot.model.run import Cause, Job, Run

FLAKY_MEMORY = timedelta(days=30)  # how long a failure that went away is evidence
# A branch may well be broken and mended twice in the same way.
LEAST_RECOVERIES = 3

_ABOUT_PULL = re.compile(
    r"(?i)\b(?:pull request|PR|label(?:s|l?ed)?|milestone|approv\w{1,4}|reviewers?|CLA)\b(?![/.]\w)"
)


def list_failed_executions(run: Run) -> list[FailedExecution]:
    """Of all the run's attempts."""
    jobs = [*run.superseded_jobs, *run.jobs]
    if not any(job.failed for job in jobs):
        return []
    # Executions of an unknown attempt are told apart by where they stand.
    attempts = [job.attempt for job in run.superseded_jobs] + [job.attempt or run.attempt for job in run.jobs]
    by_attempt: dict[int, list[Job]] = defaultdict(list)
    for job, attempt in zip(jobs, attempts, strict=True):
        by_attempt[attempt].append(job)
    gates = {gate.execution for together in by_attempt.values() for gate in find_gates(together)}
    keys = job_keys(run, jobs)
    passed: dict[tuple[JobKey, int], bool] = {}
    for job, key, attempt in zip(jobs, keys, attempts, strict=True):  # all of them, where jobs share a name
        passed[key, attempt] = passed.get((key, attempt), True) and job.succeeded
    executions = []
    for job, key, attempt in zip(jobs, keys, attempts, strict=True):
        if job.failed:
            cause = None if job.execution in gates else find_cause(job)
            passed_later = any(passed.get((key, later)) for later in by_attempt if later > attempt)
            executions.append(_describe(run, job, key, cause, cured=passed_later and not _was_mended(run, job, cause)))
    return executions


def identify_flake(cause: Cause) -> frozenset[str]:
    """What the failures of one flaky cause share. A job that ran out of time counts once, wherever it had got to."""
    return frozenset(fault for fault in cause.faults if not fault.startswith(STOPPED_AT)) or frozenset(cause.faults)


def rank_flaky_causes(executions: Iterable[FailedExecution]) -> list[FlakyCause]:
    """Each workflow's cured causes, those that wasted the most runner time first."""
    cured: dict[tuple[int, frozenset[str]], list[tuple[FailedExecution, Cause]]] = defaultdict(list)
    for execution in executions:
        if execution.cured and execution.cause and (cause := refresh_cause(execution.cause)).faults:
            cured[execution.key.workflow_id, identify_flake(cause)].append((execution, cause))
    causes = map(_sum_up, cured.values())
    return sorted(causes, key=lambda flaky: (-flaky.wasted_seconds, flaky.key, flaky.cause.fingerprint))


def find_intermittent_causes(branch: Sequence[JobLookup]) -> list[FlakyCause]:
    """Causes that keep coming and going in a branch's runs, oldest first. Each recovery counts as a cure."""
    recovered = []
    for position, past in enumerate(branch):
        for job in past.failed:
            later = ((one, same) for one in branch[position + 1 :] for same in one.find(job, past))
            following, same = next((pair for pair in later if pair[1].succeeded or pair[1].failed), (past, job))
            if same.succeeded and following.spread.keys().isdisjoint(past.faults_of(job)):
                recovered.append(_describe(past.run, job, past.key_of(job), past.cause_of(job), cured=True))
    return [flaky for flaky in rank_flaky_causes(recovered) if flaky.cured_by_rerun >= LEAST_RECOVERIES]


def _describe(run: Run, job: Job, key: JobKey, cause: Cause | None, *, cured: bool) -> FailedExecution:
    step = find_failed_step(job)
    dated = replace(job, started=job.started or run.started)
    return FailedExecution(dated, key, run.id or run.started, step.name if step else "", cause, cured)


def _was_mended(run: Run, job: Job, cause: Cause | None) -> bool:
    """A check of a pull request's labels, title or reviews passes its re-run because somebody has changed those."""
    faults = list(cause.faults.values()) if cause else []
    if not faults or job.timed_out or classify_line(faults[0]) in SPECIFIC:
        return False
    was_edited = run.pull_edited is not None and run.pull_edited > (job.started or run.started)
    return was_edited or _ABOUT_PULL.search(faults[0]) is not None


def _sum_up(alike: Sequence[tuple[FailedExecution, Cause]]) -> FlakyCause:
    executions = [execution for execution, _ in alike]
    read = [pair for pair in alike if not pair[1].inferred] or alike
    latest, cause = max(read, key=lambda pair: pair[0].job.started.timestamp() if pair[0].job.started else 0)
    wasted: dict[JobKey, float] = defaultdict(float)
    for execution in executions:
        wasted[execution.key] += execution.job.seconds
    keys = sorted(wasted, key=lambda key: (-wasted[key], key))
    names = {execution.key: execution.job.name for execution in executions}
    jobs_per_run = Counter(run for run, _ in {(execution.run, execution.key) for execution in executions})
    return FlakyCause(
        job=names[keys[0]],
        key=keys[0],
        jobs=[names[key] for key in keys],
        cause=replace(cause, faults={fault: line for _, one in read for fault, line in one.faults.items()}),
        at_once=max(jobs_per_run.values()),
        cured_by_rerun=len(jobs_per_run),
        wasted_seconds=sum(wasted.values()),
        last_seen=latest.job.started,
        url=latest.job.url,
    )
