"""Whether a branch's work is done on its pushes or in its merge queue.

A repository with a merge queue often skips on a push what the queue has just tested, or stops building pushes at all.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import timedelta
from statistics import median

from bot.model.identity import job_keys
from bot.model.run import Job, Run, RunSummary

Loader = Callable[[Sequence[RunSummary]], Sequence[Run]]  # from summaries to whole runs

SAMPLED_RUNS = 3
MIN_SHARE_OF_WORK = 0.05  # a smaller difference in the work that is done decides nothing
MAX_PUSH_GAP = timedelta(days=1)


def pushes_suffice(run: Run, pushed: Sequence[RunSummary], load: Loader) -> bool:
    """Whether recent pushes do all of the run's work, so that the queue need not be looked at. Newest first."""
    pushes = _only_pushes(pushed)
    is_recent = bool(pushes) and run.started - pushes[0].started <= MAX_PUSH_GAP
    return is_recent and share_of_work_done(run, pushes, load) >= 1 - MIN_SHARE_OF_WORK


def queue_is_better(run: Run, pushed: Sequence[RunSummary], queued: Sequence[RunSummary], load: Loader) -> bool:
    """Whether the queue does more of the run's work than pushes do or, if they have stopped, about as much."""
    pushes = _only_pushes(pushed)
    if not (queued and pushes):
        return bool(queued)
    gain = share_of_work_done(run, queued, load) - share_of_work_done(run, pushes, load)
    stopped = sum(past.started > pushes[0].started for past in queued) > SAMPLED_RUNS
    return gain > (-MIN_SHARE_OF_WORK if stopped else MIN_SHARE_OF_WORK)


def share_of_work_done(run: Run, newest_first: Sequence[RunSummary], load: Loader) -> float:
    """How much of the run's runner time is in jobs and steps that the newest of those runs ran too."""
    whole = sum(job.seconds for job in run.jobs)
    sample = load(sorted(newest_first, key=lambda past: past.conclusion != "success")[:SAMPLED_RUNS])
    if not (whole and sample):
        return 0
    keys = job_keys(run)

    def seconds_done(past: Run) -> float:
        theirs = dict(zip(job_keys(replace(past, workflow_id=run.workflow_id)), past.jobs, strict=True))
        return sum(_seconds_also_in(job, theirs[key]) for key, job in zip(keys, run.jobs, strict=True) if key in theirs)

    return median(map(seconds_done, sample)) / whole


def _seconds_also_in(job: Job, past: Job) -> float:
    if past.conclusion == "skipped":
        return 0
    skipped = {step.name for step in past.unsuccessful_steps if step.conclusion == "skipped"}
    return job.seconds - sum(seconds for step, seconds in job.steps.items() if step in skipped)


def _only_pushes(runs: Sequence[RunSummary]) -> list[RunSummary]:
    return [run for run in runs if run.event == "push"]
