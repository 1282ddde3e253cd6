"""Whether a pull request's own runs show a shift of its base branch."""

from collections.abc import Sequence
from dataclasses import replace
from math import log
from statistics import fmean, median

from bot.model.identity import job_keys
from bot.model.run import Job, Run
from bot.model.shift import Shift, ShiftedJob


def shows_shift(shift: Shift, runs: Sequence[Run]) -> bool:
    """Whether a pull request's runs were at the shift's new level rather than the old one. False without evidence.

    Its last push is what was merged. That one must be nearer to the new level: clearly, or along with those before it.
    """
    ordered = sorted(runs, key=lambda run: (run.started, run.id))
    progress = [median(known) for run in ordered if (known := _measure_progress(shift, run))]
    return bool(progress) and (progress[-1] >= 0.75 or min(progress[-1], fmean(progress[-3:])) > 0.5)


def _measure_progress(shift: Shift, run: Run) -> list[float]:
    """How far each of the run's shifted jobs has come: 0 at the old level, and 1 at the new."""
    shifted = {replace(one.key, workflow_id=run.workflow_id): one for one in shift.jobs}
    pairs = zip(job_keys(run, known=shifted), run.jobs, strict=True)
    return [_locate(shifted[key], job) for key, job in pairs if key in shifted and job.succeeded]


def _locate(shifted: ShiftedJob, job: Job) -> float:
    figures = (shifted.before, shifted.after, job.seconds)
    if shifted.step and shifted.step_before and shifted.step in job.steps:
        figures = (shifted.step_before, shifted.step_after, job.steps[shifted.step])
    before, after, now = (log(max(seconds, 1)) for seconds in figures)
    return (now - before) / (after - before) if after != before else 0
