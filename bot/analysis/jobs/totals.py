"""Three different answers to "how long did it take?"."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from math import fsum
from statistics import median

from bot.model.run import Job, Run
from bot.model.timing import JobTiming, Total


def total_runner_time(run: Run, timings: Sequence[JobTiming], added: Sequence[Job], removed: Sequence[Job]) -> Total:
    """The usual sum is for the same work, so a job that was skipped or failed is no saving, and a removed one is."""
    now = fsum(job.seconds for job in run.jobs)
    known = {timing.job.execution: timing.usual for timing in timings if timing.usual is not None}
    if not known:
        return Total(now=now)
    known |= {job.execution: 0 for job in added}
    return Total(
        now=now,
        usual=fsum([*(known.get(job.execution, job.seconds) for job in run.jobs), *(job.seconds for job in removed)]),
    )


def total_wait(run: Run, history: Sequence[Run]) -> Total | None:
    now = _wait(run)
    return None if now is None else Total(now=now, usual=_usual(_wait, history))


def longest_queue_time(run: Run, history: Sequence[Run]) -> Total | None:
    now = _longest_queue(run)
    return None if now is None else Total(now=now, usual=_usual(_longest_queue, history))


def _usual(measure: Callable[[Run], float | None], history: Sequence[Run]) -> float | None:
    whole = (run for run in history if run.conclusion == "success" and "jobs" not in run.incomplete)
    figures = [figure for run in whole if (figure := measure(run)) is not None]
    return median(figures) if figures else None


def _wait(run: Run) -> float | None:
    ran = run.unskipped_jobs
    created = [job.started - timedelta(seconds=job.queued) for job in ran if job.started]
    if run.result_attempt > 1 or not created:
        return None
    return (max(finished for job in ran if (finished := job.finished)) - min(created)).total_seconds()


def _longest_queue(run: Run) -> float | None:
    """If no job waited at all, the source does not say."""
    return max((job.queued for job in run.unskipped_jobs), default=0) or None
