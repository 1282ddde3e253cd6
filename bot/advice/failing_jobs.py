"""Advice about failures that cost more than they should: flaky causes, and jobs that hang."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import ceil

from bot.advice.history import GONE_AFTER, Execution, History, has_stopped
from bot.advice.model import Advice
from bot.analysis.failures.causes import refresh_cause
from bot.analysis.failures.flaky import identify_flake, list_failed_executions
from bot.analysis.matrix import parse_with_numbers
from bot.analysis.schedule import Schedule, as_first_try
from bot.model.failures import FailedExecution
from bot.model.run import Job, Run
from bot.render.figures import duration
from bot.render.text import code, pluralise

LONGEST_IDLE_SECONDS = 3600
LEAST_SUCCESSES = 5
# A fitting limit is this many times the longest success, in steps of five minutes. A hang took half as long again.
HEADROOM, LIMIT_STEP, HANG = 2, 300, 1.5


def find_flaky_causes(history: History) -> Iterator[Advice]:
    """By cause, in whichever jobs. Without it, a run that failed for nothing else would have passed at once."""
    cured: dict[frozenset[str], dict[int, list[FailedExecution]]] = defaultdict(lambda: defaultdict(list))
    only_cause = set()
    runs = {run.id: run for run in history.runs if run.superseded_jobs}
    for run in runs.values():
        failed = [(one, identify_flake(refresh_cause(one.cause))) for one in list_failed_executions(run) if one.cause]
        for one, faults in failed:
            if one.cured and faults and (run.workflow_id, one.job.name) in history.jobs:
                cured[faults][run.id].append(one)
        if len({faults for _, faults in failed}) == 1:
            only_cause.add(run.id)
    for faults, by_run in cured.items():
        if _is_mended(history, [runs[id] for id in by_run]):
            continue
        wasted = {id: sum(one.job.seconds for one in own) for id, own in by_run.items()}
        for id in by_run.keys() & only_cause:  # fail-fast cancels a matrix's other jobs, which must then run again
            wasted[id] += sum(job.seconds for job in runs[id].superseded_jobs if _was_cancelled(job))
        latest = next(reversed(by_run.values()))[-1].cause
        line = next(iter([*latest.faults.values(), *latest.lines]), "") if latest else ""
        yield Advice(
            kind="flaky",
            subject=" ".join(sorted(faults)),
            workflows=sorted({history.workflow_names[runs[id].workflow_id] for id in by_run}),
            jobs=sorted({one.job.name for own in by_run.values() for one in own}),
            problem=f"A re-run cured this in {pluralise(len(by_run), 'run')}: {code(line, 200)}",
            change="Fix it. Until then, retry only what fails, inside the job.",
            evidence=history.list_savings(
                wasted, {id: _end_at_first_try(runs[id]) for id in by_run.keys() & only_cause}
            ),
        )


def _was_cancelled(job: Job) -> bool:
    return job.conclusion == "cancelled" and not job.timed_out


def _is_mended(history: History, flaked: Sequence[Run]) -> bool:
    ids, latest = {run.id for run in flaked}, flaked[-1]
    presence = [run.id in ids for run in history.by_workflow[latest.workflow_id]]
    return history.runs[-1].started - latest.started > GONE_AFTER and has_stopped(presence)


def _end_at_first_try(run: Run) -> float:
    """Whoever re-ran it only after the weekend was not waiting all that time."""
    schedule = Schedule(run)
    idle = (one.queued for one in schedule.find_critical_path(schedule.start)[1:] if not one.job)
    return Schedule(as_first_try(run)).end + sum(max(seconds - LONGEST_IDLE_SECONDS, 0) for seconds in idle)


def find_hung_jobs(history: History) -> Iterator[Advice]:
    """GitHub does not tell a job's limit. One that is far too long shows when the job hangs."""
    matrices: dict[tuple[int, str], list[Execution]] = defaultdict(list)
    for (workflow, name), executions in history.jobs.items():
        matrices[workflow, parse_with_numbers(name).family] += executions
    for (workflow, family), executions in matrices.items():
        passed = [job.seconds for _, job in executions if job.succeeded]
        limit = LIMIT_STEP * ceil(HEADROOM * max([*passed, 1]) / LIMIT_STEP)
        stopped = [one for one in executions if not one.job.succeeded]
        hung = [one for one in stopped if one.job.seconds >= HANG * limit]
        if len(passed) < LEAST_SUCCESSES or not hung:
            continue
        latest = max(run.started for run, _ in hung)
        if any(job.timed_out and run.started > latest for run, job in stopped):
            continue  # it has a shorter limit by now
        yield Advice(
            kind="timeout",
            subject=f"{workflow} {family}",
            workflows=[history.workflow_names[workflow]],
            jobs=sorted({job.name for _, job in hung}),
            problem=f"It hung {pluralise(len(hung), 'time')}, for up to {duration(max(j.seconds for _, j in hung))}. "
            f"Its longest success took {duration(max(passed))}.",
            change="Give the job a limit that fits it.",
            snippet=f"timeout-minutes: {limit // 60}",
            evidence=history.replay(one.taking(limit) for one in hung),
        )
