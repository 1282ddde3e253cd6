"""Whether a pull request's own runs show a shift of its base branch."""

from collections.abc import Sequence
from dataclasses import replace
from math import log, sqrt
from statistics import fmean, median
from typing import NamedTuple

from bot.analysis.timing.arrays import MIN_NOISE
from bot.model.identity import job_keys
from bot.model.run import Job, Run
from bot.model.shift import Shift, ShiftedJob

# The runs must be this many standard errors from the old level, or one in ten would show a small shift by chance.
MIN_STANDARD_ERRORS = 2.5
LATEST_PUSHES = 3


class Position(NamedTuple):
    progress: float  # 0 at the old level, and 1 at the new
    score: float  # standard errors from the old level, towards the new


def shows_shift(shift: Shift, runs: Sequence[Run]) -> bool:
    """Whether a pull request's runs were at the shift's new level and clearly not at the old. False without evidence.

    Its last push is what was merged. That one must show it: alone, or along with those just before it.
    """
    ordered = sorted(runs, key=lambda run: (run.started, run.id))
    pushes = [position for run in ordered if (position := _locate_run(shift, run))][-LATEST_PUSHES:]
    if not pushes or pushes[-1].progress <= 0.5:
        return False
    return any(
        fmean(one.progress for one in latest) > 0.5
        and sum(one.score for one in latest) / sqrt(len(latest)) >= MIN_STANDARD_ERRORS
        for latest in (pushes[-1:], pushes)
    )


def _locate_run(shift: Shift, run: Run) -> Position | None:
    shifted = {replace(one.key, workflow_id=run.workflow_id): one for one in shift.jobs}
    pairs = zip(job_keys(run, known=shifted), run.jobs, strict=True)
    jobs = [_locate_job(shifted[key], job) for key, job in pairs if key in shifted and job.succeeded]
    if not jobs:
        return None
    # The jobs of one run share their luck, so any number of them is worth no more than two.
    return Position(median(one.progress for one in jobs), median(one.score for one in jobs) * sqrt(min(len(jobs), 2)))


def _locate_job(shifted: ShiftedJob, job: Job) -> Position:
    figures, spread = (shifted.before, shifted.after, job.seconds), shifted.spread
    if shifted.step and shifted.step_before and shifted.step in job.steps:
        figures, spread = (shifted.step_before, shifted.step_after, job.steps[shifted.step]), shifted.step_spread
    before, after, now = (log(max(seconds, 1)) for seconds in figures)
    progress = (now - before) / (after - before) if after != before else 0
    return Position(progress, progress * abs(after - before) / max(spread, MIN_NOISE))
