"""What is known about a workflow run. Durations are seconds, sizes are bytes, and times carry a zone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from bot.model.annotation import Annotation
from bot.model.cause import Cause

# GitHub calls a job that hit `timeout-minutes` cancelled. Only this annotation tells the two apart.
TIMEOUT_MESSAGE = "exceeded the maximum execution time"


@dataclass(frozen=True, slots=True, kw_only=True)
class Step:
    name: str
    conclusion: str  # such as "failure", "skipped" or "cancelled"
    number: int = 0  # its place in the job, as GitHub's links count it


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
    steps: Mapping[str, float] = field(default_factory=dict)  # in the order in which they ran; namesakes are summed
    unsuccessful_steps: Sequence[Step] = ()  # all other steps succeeded
    annotations: Sequence[Annotation] = ()
    cause: Cause | None = None
    id: int = 0
    attempt: int = 0  # the run's attempt in which it ran; 0 if that is not known

    @property
    def finished(self) -> datetime | None:
        return self.started + timedelta(seconds=self.seconds) if self.started else None

    @property
    def succeeded(self) -> bool:
        return self.conclusion == "success"

    @property
    def timed_out(self) -> bool:
        return self.conclusion == "timed_out" or (
            self.conclusion in ("cancelled", "failure")
            and any(TIMEOUT_MESSAGE in annotation.message for annotation in self.annotations)
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class Artifact:
    name: str
    size: int
    digest: str | None = None
    expires: datetime | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Run:
    """One workflow run as of its latest attempt that has a result. Each job is in `jobs` once."""

    started: datetime  # of the first attempt
    jobs: Sequence[Job] = ()
    superseded_jobs: Sequence[Job] = ()  # other attempts' executions, oldest first, such as those that were re-run
    artifacts: Sequence[Artifact] = ()
    conclusion: str = "success"
    finished: datetime | None = None

    id: int = 0
    number: int = 0
    attempt: int = 1
    url: str = ""
    workflow: str = ""
    workflow_id: int = 0
    workflow_path: str = ""

    event: str = "push"
    sha: str = ""
    branch: str = ""
    fork: int = 0  # id of the repository that holds the branch; 0 for the repository itself
    target: str | None = None  # the branch that its pull request aims at, once known

    collected: datetime | None = None  # when the artifacts were listed
    artifacts_rechecked: bool = False  # they were listed a second time, in case the first listing lagged
    # What could not be read, or only in part: any of "jobs", "annotations" and "artifacts".
    incomplete: Sequence[str] = ()

    @property
    def result_attempt(self) -> int:
        """The attempt that `jobs` and `conclusion` are of. It is before `attempt` if a re-run was cancelled."""
        return max((job.attempt for job in self.jobs), default=0) or self.attempt

    @property
    def unskipped_jobs(self) -> list[Job]:
        return [job for job in self.jobs if job.conclusion != "skipped"]

    @property
    def has_result(self) -> bool:
        """Whether there is anything to judge. A run that somebody cancelled says nothing about its commit."""
        return self.conclusion in ("success", "failure", "timed_out") or any(job.timed_out for job in self.jobs)

    def without_details(self) -> "Run":
        return replace(self, jobs=(), superseded_jobs=(), artifacts=())


def conclusion_of(jobs: Sequence[Job]) -> str:
    """How an attempt with these jobs ended. GitHub tells it for the latest attempt alone."""
    conclusions = {"timed_out" if job.timed_out else job.conclusion for job in jobs}
    return next((worst for worst in ("failure", "timed_out", "cancelled") if worst in conclusions), "success")
