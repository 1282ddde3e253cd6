"""What is known about a workflow run. Durations are seconds, sizes are bytes, and times carry a zone."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import datetime, timedelta
from itertools import count
from typing import Any, Literal

# GitHub calls a job that hit `timeout-minutes` cancelled. Only this annotation tells the two apart.
TIMEOUT_MESSAGE = "exceeded the maximum execution time"
NO_RUNNER_MESSAGE = "while awaiting a runner"  # it follows those words where the time ran out in the queue

WITH_RESULT = ("success", "failure", "timed_out")

# Why a failed job's log was not read whole: logs are "off", it was "skipped" for others of its run, GitHub's storage
# was "unavailable", GitHub "refused" it, it is "missing", only its end was read ("cut"), or it is "too-long".
LogGap = Literal["off", "skipped", "unavailable", "refused", "missing", "cut", "too-long"]

ExecutionId = tuple[int, int]  # an attempt, and a position in it


@dataclass(frozen=True, slots=True, kw_only=True)
class Step:
    name: str
    conclusion: str  # such as "failure", "skipped" or "cancelled"
    number: int = 0  # its place in the job, as GitHub's links count it


@dataclass(frozen=True, slots=True, kw_only=True)
class Annotation:
    message: str
    level: str = "failure"  # or "warning", "notice"
    title: str = ""
    path: str | None = None  # a file of the repository, if it is about one
    line: int | None = None
    # Kept with a stored run, so that no comparison has to work it out again. It starts with its version.
    fingerprint: str = field(default="", compare=False, repr=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class Cause:
    """A cause consists of faults, such as each test that failed. Without any, `lines` are only the last output."""

    lines: Sequence[str]  # the redacted excerpt; empty if the log had nothing to say
    inferred: bool = False  # this job's log was not read, and jobs like it failed this way

    # What is below is worked out again from `lines` unless `version` is the current one.
    faults: Mapping[str, str] = field(default_factory=dict)  # each one's line by its fingerprint, most telling first
    partial: bool = False  # the failure may have more to it than those, so nothing can excuse it
    fingerprint: str = ""  # of all faults together
    version: int = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class Job:
    """One execution of a job."""

    name: str
    seconds: float  # on the runner; never negative
    conclusion: str = "success"
    url: str = ""
    labels: Sequence[str] = ()  # `runs-on`
    started: datetime | None = None
    queued: float = 0
    got_runner: bool = True  # False if it ended in the queue; see `without_runner`
    steps: Mapping[str, float] = field(default_factory=dict)  # in the order in which they ran; namesakes are summed
    unsuccessful_steps: Sequence[Step] = ()  # all other steps succeeded
    annotations: Sequence[Annotation] = ()
    cause: Cause | None = None
    log_gap: LogGap | None = None
    id: int = 0
    attempt: int = 0  # the run's attempt in which it ran; 0 if that is not known
    position: int = field(default=-1, compare=False)  # among that attempt's jobs; its `Run` fills this in

    @property
    def execution(self) -> ExecutionId:
        """What tells it from the other jobs of its run, which may have its name and labels too."""
        return self.attempt, self.position

    @property
    def finished(self) -> datetime | None:
        return self.started + timedelta(seconds=self.seconds) if self.started else None

    @property
    def succeeded(self) -> bool:
        return self.conclusion == "success"

    @property
    def failed(self) -> bool:
        return self.conclusion == "failure" or self.timed_out

    @property
    def timed_out(self) -> bool:
        return self.conclusion == "timed_out" or (
            self.conclusion in ("cancelled", "failure")
            and self.got_runner
            and any(TIMEOUT_MESSAGE in one.message and NO_RUNNER_MESSAGE not in one.message for one in self.annotations)
        )

    def without_runner(self) -> "Job":
        """As a job that no runner took. GitHub lists its wait as its duration, and may call it failed."""
        queued = self.queued + self.seconds
        return replace(self, got_runner=False, conclusion="cancelled", seconds=0, queued=queued, started=self.finished)


@dataclass(frozen=True, slots=True, kw_only=True)
class Artifact:
    name: str
    size: int
    digest: str | None = None
    expires: datetime | None = None
    created: datetime | None = None
    deleted: bool = False  # it was listed once, and went before its expiry
    id: int = field(default=0, compare=False)

    def retention(self, run: "RunSummary") -> timedelta | None:
        """For how long GitHub keeps it, given the run that uploaded it."""
        return self.expires - (self.created or run.ended) if self.expires else None


@dataclass(frozen=True, slots=True, kw_only=True)
class RunSummary:
    """A run without its jobs and artifacts, as listings and searches give it."""

    started: datetime  # of the first attempt
    conclusion: str = "success"
    finished: datetime | None = None
    id: int = 0
    number: int = 0
    attempt: int = 1
    url: str = ""
    workflow: str = ""
    workflow_id: int = 0
    workflow_path: str = ""
    title: str = ""  # its pull request's, or the first line of its commit's message
    author: str = ""  # the login of whoever set it off
    event: str = "push"
    sha: str = ""
    branch: str = ""
    fork: int = 0  # id of the repository that holds the branch; 0 for the repository itself
    target: str | None = None  # the branch that its pull request aims at, once known

    @property
    def has_result(self) -> bool:
        """Whether there is anything to judge. A run that somebody cancelled says nothing about its commit."""
        return self.conclusion in WITH_RESULT

    @property
    def ended(self) -> datetime:
        return self.finished or self.started

    def summary(self) -> "RunSummary":
        return RunSummary(**_summary_fields(self))


@dataclass(frozen=True, slots=True, kw_only=True)
class Run(RunSummary):
    """One workflow run as of its latest attempt that has a result. Each job is in `jobs` once."""

    jobs: Sequence[Job] = ()
    superseded_jobs: Sequence[Job] = ()  # other attempts' executions, oldest first, such as those that were re-run
    artifacts: Sequence[Artifact] = ()
    collected: datetime | None = None  # when the artifacts were listed
    artifacts_rechecked: bool = False  # they were listed a second time, in case the first listing lagged
    pull_edited: datetime | None = None  # of a re-run: when its pull request's labels or text had last changed
    # What could not be read, or only in part: any of "jobs", "annotations" and "artifacts".
    incomplete: Sequence[str] = ()

    def __post_init__(self) -> None:
        """Positions that are already distinct stay, so that leaving out a job does not change which the others are."""
        executions = (*self.superseded_jobs, *self.jobs)
        if len({job.execution for job in executions if job.position >= 0}) < len(executions):
            numbered, superseded = _with_positions(executions), len(self.superseded_jobs)
            object.__setattr__(self, "superseded_jobs", numbered[:superseded] or ())
            object.__setattr__(self, "jobs", numbered[superseded:])

    @classmethod
    def without_details(cls, summary: RunSummary) -> "Run":
        return cls(**_summary_fields(summary))

    @property
    def result_attempt(self) -> int:
        """The attempt that `jobs` and `conclusion` are of. It is before `attempt` if a re-run was cancelled."""
        return max((job.attempt for job in self.jobs), default=0) or self.attempt

    @property
    def unskipped_jobs(self) -> list[Job]:
        return [job for job in self.jobs if job.conclusion != "skipped"]

    @property
    def has_result(self) -> bool:
        return self.conclusion in WITH_RESULT or any(job.timed_out for job in self.jobs)


def _summary_fields(run: RunSummary) -> dict[str, Any]:
    return {one.name: getattr(run, one.name) for one in fields(RunSummary)}


def _with_positions(jobs: Sequence[Job]) -> list[Job]:
    """Skipped jobs come last in each attempt, since the history numbers only those that ran."""
    counters: dict[int, Iterator[int]] = defaultdict(count)
    ran_first = sorted(range(len(jobs)), key=lambda index: jobs[index].conclusion == "skipped")
    positions = {index: next(counters[jobs[index].attempt]) for index in ran_first}
    return [replace(job, position=positions[index]) for index, job in enumerate(jobs)]


def mark_jobs_without_runner(run: Run) -> Run:
    """Repairs a run that 0.1.0 stored. It kept no runner, but such a job has neither steps nor time in the queue."""

    def mark(job: Job) -> Job:
        ended_in_queue = job.conclusion in ("cancelled", "failure", "timed_out") and not (job.steps or job.queued)
        return job.without_runner() if ended_in_queue else job

    jobs = list(map(mark, run.jobs))
    conclusion = conclusion_of(jobs) if run.conclusion == "timed_out" and jobs != list(run.jobs) else run.conclusion
    return replace(run, conclusion=conclusion, jobs=jobs, superseded_jobs=list(map(mark, run.superseded_jobs)))


def conclusion_of(jobs: Sequence[Job]) -> str:
    """How an attempt with these jobs ended. GitHub tells it for the latest attempt alone."""
    conclusions = {"timed_out" if job.timed_out else job.conclusion for job in jobs}
    return next((worst for worst in ("failure", "timed_out", "cancelled") if worst in conclusions), "success")
