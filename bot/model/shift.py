"""A lasting change in how long a branch's jobs take."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from bot.model.identity import JobKey


@dataclass(frozen=True, slots=True, kw_only=True)
class ShiftedJob:
    key: JobKey
    name: str
    before: float
    after: float  # where only a step shows the shift: `before`, and that step's change
    step: str | None = None  # the step that accounts for most of the change
    step_before: float = 0
    step_after: float = 0
    spread: float = 0  # the standard deviation of the job's log durations at the old level
    step_spread: float = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class Shift:
    """Jobs that moved to a new level together. It is stored, so a new field needs a default."""

    jobs: Sequence[ShiftedJob]
    candidates: Sequence[int]  # the ids of the runs that could be the first at the new level, oldest first
    runs_before: int
    runs_after: int

    @property
    def before(self) -> float:
        """Mean seconds per job."""
        return fmean(job.before for job in self.jobs)

    @property
    def after(self) -> float:
        return fmean(job.after for job in self.jobs)

    @property
    def extra(self) -> float:
        """Runner seconds gained in each run; negative for a speed-up."""
        return sum(job.after - job.before for job in self.jobs)

    @property
    def slower(self) -> bool:
        return self.extra > 0
