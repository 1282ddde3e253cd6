"""Whether a run shows a slowdown of its base branch, and which of the slowdown's jobs each merge answers for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import log, sqrt
from statistics import fmean, median
from typing import NamedTuple

from bot.analysis.matrix import parse_with_numbers
from bot.analysis.shifts.blame import CommitRange, Suspect, assign_blame
from bot.analysis.timing.arrays import MIN_NOISE
from bot.model.branch_shift import BranchShift
from bot.model.identity import job_keys
from bot.model.run import Job, Run
from bot.model.shift import Shift, ShiftedJob

# The runs must be this many standard errors from the old level, or one in ten would show a small shift by chance.
MIN_ERRORS_TO_SHOW = 2.5
MIN_ERRORS_TO_LACK = 2  # from the new level
LATEST_PUSHES = 3
MAX_UNEXPLAINED_SHARE = 1 / 4


class Position(NamedTuple):
    """Where a duration lies between a shift's two levels."""

    progress: float  # 0 at the old level, and 1 at the new
    distance: float  # between the two, in standard errors

    @property
    def score(self) -> float:
        return self.progress * self.distance

    @property
    def is_at_old_level(self) -> bool:
        return self.progress < 0.5 and (1 - self.progress) * self.distance >= MIN_ERRORS_TO_LACK


@dataclass(frozen=True, slots=True)
class SlowerJobs:
    """The `Symptom` of a slowdown."""

    jobs: Sequence[ShiftedJob]

    def could_show_in(self, run: Run) -> bool:
        return bool(self.locate(run))

    def shows_in(self, pushes: Sequence[Run]) -> bool:
        """Whether the last push is at the new level, and clearly not at the old: alone, or with those just before."""
        ordered = sorted(pushes, key=lambda run: (run.started, run.id))
        located = [[position for _, position in jobs.values()] for run in ordered if (jobs := self.locate(run))]
        located = located[-LATEST_PUSHES:]
        progress = [median(one.progress for one in jobs) for jobs in located]
        # The jobs of one run share their luck, so any number of them is worth no more than two.
        scores = [median(one.score for one in jobs) * sqrt(min(len(jobs), 2)) for jobs in located]
        if not located or progress[-1] <= 0.5:
            return False
        together = fmean(progress) > 0.5 and sum(scores) / sqrt(len(scores)) >= MIN_ERRORS_TO_SHOW
        return together or scores[-1] >= MIN_ERRORS_TO_SHOW

    def locate(self, run: Run) -> dict[ShiftedJob, tuple[Job, Position]]:
        """Each of the jobs that passed in the run, with its execution there."""
        shifted = {replace(one.key, workflow_id=run.workflow_id): one for one in self.jobs}
        pairs = zip(job_keys(run, known=shifted), run.jobs, strict=True)
        return {
            shifted[key]: (job, _locate(shifted[key], job)) for key, job in pairs if key in shifted and job.succeeded
        }


def shows_shift(shift: Shift, pushes: Sequence[Run]) -> bool:
    return SlowerJobs(shift.jobs).shows_in(pushes)


def blame_slowdown(found: BranchShift, commits: CommitRange) -> list[BranchShift]:
    """The slowdown in parts, each with its blame: one for each merge that slowed jobs of its own, and the rest."""
    parts = _divide(found.shift.jobs, commits.suspects)
    if parts is None:
        return [replace(found, blame="several-causes")]
    return [assign_blame(found.with_jobs(jobs), SlowerJobs(jobs), commits) for jobs in parts]


def _divide(jobs: Sequence[ShiftedJob], suspects: Sequence[Suspect]) -> list[list[ShiftedJob]] | None:
    """None if the merges were slow in so few of the jobs that it may have been chance."""
    tested = [one.pushes for one in suspects if one.pushes]
    parts = list(_claim_jobs(jobs, tested))
    claimed = {job for part in parts for job in part}
    rest = [job for job in jobs if job not in claimed]
    contradicted = {job for pushes in tested for job in SlowerJobs(rest).locate(pushes[-1])}
    if parts and len(contradicted) > len(claimed):
        return None
    # A job that only the base branch runs, or one that was lucky, goes with the rest of its matrix.
    strays: list[ShiftedJob] = []
    for job in rest:
        part = next((part for part in parts if any(_family(one) == _family(job) for one in part)), None)
        is_exception = part and _gain([one for one in contradicted if _family(one) == _family(job)]) <= (
            MAX_UNEXPLAINED_SHARE * _gain(part)
        )
        (part if part and is_exception else strays).append(job)
    return [[job for job in jobs if job in part] for part in (*parts, strays) if part]


def _claim_jobs(jobs: Sequence[ShiftedJob], tested: Sequence[Sequence[Run]]) -> Iterator[list[ShiftedJob]]:
    """The pull request that explains most goes first, and takes all the jobs in which it was not clearly fast."""
    shown = [{job for job in jobs if SlowerJobs([job]).shows_in(pushes)} for pushes in tested]
    for singly, pushes in sorted(zip(shown, tested, strict=True), key=lambda pair: -_gain(list(pair[0]))):
        own = [job for job, (_, at) in SlowerJobs(jobs).locate(pushes[-1]).items() if not at.is_at_old_level]
        # Jobs can slow at once for different reasons. Those that it does not show singly must show together.
        doubtful = [job for job in own if job not in singly]
        if _gain(doubtful) > MAX_UNEXPLAINED_SHARE * _gain(own) and not SlowerJobs(doubtful).shows_in(pushes):
            own = [job for job in own if job in singly]
        if SlowerJobs(own).shows_in(pushes):
            yield own
            jobs = [job for job in jobs if job not in own]


def _gain(jobs: Sequence[ShiftedJob]) -> float:
    return sum(job.after - job.before for job in jobs)


def _family(job: ShiftedJob) -> str:
    return parse_with_numbers(job.name).family


def _locate(shifted: ShiftedJob, job: Job) -> Position:
    figures, spread = (shifted.before, shifted.after, job.seconds), shifted.spread
    if shifted.step and shifted.step_before and shifted.step in job.steps:
        figures, spread = (shifted.step_before, shifted.step_after, job.steps[shifted.step]), shifted.step_spread
    before, after, now = (log(max(seconds, 1)) for seconds in figures)
    progress = (now - before) / (after - before) if after != before else 0
    return Position(progress, abs(after - before) / max(spread, MIN_NOISE))
