"""What a comparison found about errors and failed jobs."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from bot.model.identity import JobKey
from bot.model.run import Cause, Job
from bot.model.symptom import Elsewhere

FailureKind = Literal["new", "inherited", "flaky"]
# What became of a job without this change. It "fails-differently" only if both causes are known.
PriorOutcome = Literal["passes", "fails-alike", "fails-differently", "fails", "not-run", "none"]
LogId = tuple[int, int]  # the ids of a run and of its job


@dataclass(frozen=True, slots=True, kw_only=True)
class FailureGroup:
    """Failed jobs of one kind that share a cause, or that have none."""

    kind: FailureKind
    jobs: Sequence[Job]  # by name
    message: str = ""  # the cause's most telling line; empty if there is no cause
    lines: Sequence[str] = ()  # the excerpt of `example`
    from_reports: bool = False  # its lines name failed tests, from test reports rather than from a log
    example: Job  # one of `jobs`, whose log was read if any was
    gates: Sequence[Job] = ()  # jobs that only passed the failure on; they count as the same kind
    values: Sequence[str] = ()  # the matrix values that single these jobs out, such as "3.13"
    evidence: PriorOutcome = "none"  # about one of the jobs
    evidence_from: Literal["baseline", "stacked_on", "others"] = "baseline"
    evidence_job: Job | None = None  # the execution there
    spread_from: int = 0  # for a new failure: how many other jobs have this cause without the change too
    cured_by_rerun: int = 0  # for a flaky one: in how many runs a re-run cured it
    recoveries: int = 0  # for a flaky one that no re-run cured: how often it came and went on the base branch
    conclusive: bool = False  # each job's whole failure is known. Nothing else may be excused
    wanted_logs: Sequence[LogId] = ()  # of its jobs or of earlier runs' jobs: reading them may change its kind
    elsewhere: Elsewhere | None = None  # for one that is inherited because the runs around it had it too

    @property
    def inferred_jobs(self) -> list[Job]:
        return [job for job in self.jobs if job.cause and job.cause.inferred]


@dataclass(frozen=True, slots=True)
class FailedExecution:
    job: Job
    key: JobKey
    run: int | datetime  # its id, or else its start
    step: str  # the first that failed; empty if it is not known
    cause: Cause | None  # None for a gate too
    cured: bool  # the job passed in a later attempt, with nothing changed


@dataclass(frozen=True, slots=True, kw_only=True)
class FlakyCause:
    """A cause that re-runs of an unchanged commit have cured, in any jobs of one workflow."""

    job: str  # the name of the one in which it wasted most
    key: JobKey
    cause: Cause
    jobs: Sequence[str] = ()  # the names of all, in that order
    at_once: int = 1  # the most jobs that had it in one run
    cured_by_rerun: int = 1  # in how many runs
    wasted_seconds: float = 0  # the runner time of the executions that failed
    last_seen: datetime | None = None
    url: str = ""  # of the latest of them

    @property
    def text(self) -> str:
        return "\n".join(self.cause.lines)


@dataclass(frozen=True, slots=True, kw_only=True)
class Error:
    """Error annotations that say the same thing, or one cause in the logs of failed jobs."""

    message: str  # one of them, as it was written
    jobs: Sequence[tuple[Job, int]]  # with how often each showed it, most first
    origin: Literal["new", "inherited", "unknown"]
    in_baseline: bool = False  # if not, an inherited error is one that other pull requests show
    repeated: bool = True
    pushes: int = 1  # how many of the pull request's pushes in a row showed it
    at_least: bool = False  # a job reached GitHub's cap on annotations, so there may be more
    beyond_cap: bool = False  # it counts as inherited, since that cap may hide it in the baseline
    # If it has spread: how often the baseline has it at most, in how many jobs, and how many more files have it here.
    usual_count: int = 0
    usual_jobs: int = 0
    further_files: int = 0
    path: str | None = None
    line: int | None = None
    values: Sequence[str] = ()  # the matrix values that single its jobs out, such as "3.13"
    failure: FailureGroup | None = None  # the failed jobs, if it is their cause rather than an annotation

    @property
    def count(self) -> int:
        return sum(times for _, times in self.jobs)


@dataclass(frozen=True, slots=True, kw_only=True)
class StoredFailure:
    """A failed execution, as a job's history lists it."""

    started: datetime
    url: str
    conclusion: str  # "failure" or "timed_out"
    step: str  # empty if it is not known
    cause: str  # the excerpt; empty if there is none
    cured_by_rerun: bool
