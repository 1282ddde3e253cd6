"""What a comparison found about durations."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from bot.model.explanation import Explanation
from bot.model.identity import JobKey
from bot.model.run import Job
from bot.model.symptom import Elsewhere

# "slower" is a finding. "above" its usual range and "faster" are shown, but never cause a comment.
Level = Literal["slower", "above", "faster"]
# Why a job has its level, or no verdict. These are stored, and docs/timing.md explains each.
Reason = Literal[
    "job-slower",
    "step-slower",
    "group-slower",
    "timed-out",
    "inherited",
    "cache-miss",
    "slow-elsewhere",
    "above-range",
    "faster",
    "usual",
    "too-few-runs",
    "new-job",
    "ambiguous-name",
    "resharded",
    "work-skipped",
]


@dataclass(frozen=True, slots=True, kw_only=True)
class Threshold:
    """The duration from which a job's total, or one of its steps, makes the job a finding by itself."""

    step: str | None  # None for the total
    usual: float
    now: float
    slower_from: float


@dataclass(frozen=True, slots=True, kw_only=True)
class JobTiming:
    """A job that succeeded or timed out, beside its history."""

    job: Job
    family: str  # the name without its matrix values
    values: Sequence[str] = ()  # its place on each axis of the family's matrix
    # Where `usual` comes from: the job's own runs, its runs under an earlier name, or its nearest siblings.
    # "ambiguous": another job has the same name and runner labels. "none": nothing to go by.
    basis: Literal["own", "renamed", "estimate", "ambiguous", "none"] = "none"
    usual: float | None = None  # also where the history is too short for a verdict
    history: Sequence[float] = ()  # oldest first
    usual_range: tuple[float, float] | None = None  # None if there was no verdict
    slower_from: float | None = None  # the duration from which this job alone would be a finding
    threshold: Threshold | None = None  # of its total and its steps, the nearest one, or the one furthest exceeded
    step: str | None = None  # where it has a level: the step that accounts for most of its own change
    step_seconds: float = 0  # that step's change in this job
    level: Level | None = None  # alone, or as a member of a group
    reason: Reason = "new-job"
    key: JobKey = JobKey(0, "")  # noqa: RUF009 (it is frozen)
    former_names: Sequence[str] = ()  # before a value in its name was bumped, or the name was cut elsewhere
    explanation: Explanation | None = None  # if it was slower, and its log was read and had something to say

    @property
    def judged(self) -> bool:
        return self.usual_range is not None


@dataclass(frozen=True, slots=True, kw_only=True)
class Evidence:
    """How unusual a slowdown is, in counts that a reader can check."""

    pushes: int  # of this pull request that ran the jobs, this one included
    slow_pushes: int  # those that showed most of the slowdown
    runs: int  # earlier runs that it was compared with
    longer_runs: int  # those that took at least as long


@dataclass(frozen=True, slots=True, kw_only=True)
class Change:
    """One job, or a group of jobs that moved together. No job belongs to two changes."""

    level: Level
    jobs: Sequence[JobTiming]  # largest change first
    family: str | None = None  # for a group: the family, or None if it spans several
    value: str | None = None  # for a group: the axis value that singles it out, such as "clang"
    out_of: int = 1  # how many jobs of this run fit that description
    history: Sequence[float] = ()  # mean seconds per job in earlier runs, oldest first
    step: str | None = None  # the step that accounts for most of the change
    step_seconds: float = 0  # that step's change, per job
    seen_before: bool = False  # on the pull request's previous push too
    # Set where the step showed the change, which the noise of the jobs' other steps may hide in `usual` and `now`.
    step_usual: float | None = None
    step_history: Sequence[float] = ()
    evidence: Evidence | None = None
    excuse: Reason | None = None  # it would be a finding, but for this
    elsewhere: Elsewhere | None = None

    @property
    def explanation(self) -> Explanation | None:
        return next((timing.explanation for timing in self.jobs if timing.explanation), None)

    @property
    def usual(self) -> float:
        """Mean seconds per job."""
        return sum(timing.usual or 0 for timing in self.jobs) / len(self.jobs)

    @property
    def now(self) -> float:
        return sum(timing.job.seconds for timing in self.jobs) / len(self.jobs)

    @property
    def extra(self) -> float:
        """Runner seconds over all its jobs; negative when faster."""
        return (self.now - self.usual if self.step_usual is None else self.step_seconds) * len(self.jobs)


@dataclass(frozen=True, slots=True, kw_only=True)
class Total:
    now: float
    usual: float | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Timing:
    jobs: Sequence[JobTiming]  # by name
    changes: Sequence[Change]  # by level, then by runner time
    added: Sequence[Job]  # that the baseline does not have
    removed: Sequence[Job]  # with their usual seconds; skipped jobs are not among them
    runner_time: Total  # the sum over jobs
    wait: Total | None  # from the first job's creation to the last one's end; None for a re-run
    queue_time: Total | None  # the longest that a job waited for a runner; None if not known
    added_work: Sequence[Job] = ()  # the added jobs, where together they are a finding
    added_seconds: float = 0  # what that finding adds to the runner time, net of the jobs that left
    added_wait: float = 0  # and to the wait
