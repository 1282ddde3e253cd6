"""What the dashboard's pages show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from bot.model.branch_shift import BranchShift
from bot.model.evaluation import Evaluation
from bot.model.failures import FlakyCause, StoredFailure
from bot.model.identity import JobKey
from bot.model.shift import ShiftedJob
from bot.model.usage import DailyUsage, Execution, GreenWait, JobUsage, Usage, UsualRange


@dataclass(frozen=True, slots=True)
class ListedShift:
    repository: str
    repository_url: str
    found: BranchShift
    job: ShiftedJob  # the one that the page is about, or else the one that moved most
    series: int  # of that job
    weekly_dollars: float | None  # None unless all its jobs have a price


@dataclass(frozen=True, slots=True)
class ListedFlake:
    repository: str
    found: FlakyCause
    series: int


@dataclass(frozen=True, slots=True, kw_only=True)
class RepositoryUsage:
    full_name: str
    first_day: date | None  # of its recorded history
    complete_from: date | None  # before it, runs of the selection are taken to be missing
    days: Sequence[DailyUsage]
    previous: Usage | None  # None if the history does not cover the previous period


@dataclass(frozen=True, slots=True, kw_only=True)
class RepositoryDetails:
    usage: RepositoryUsage
    jobs: Sequence[JobUsage]  # most runner time first
    waits: Sequence[GreenWait]
    previous_waits: Sequence[GreenWait]
    prices: Mapping[tuple[str, ...], float | None]  # for a minute, by runner labels


@dataclass(frozen=True, slots=True, kw_only=True)
class JobDetails:
    job: JobUsage
    executions: Sequence[Execution]  # oldest first
    usual_ranges: Sequence[UsualRange]
    shifts: Sequence[ListedShift]
    steps: Mapping[date, Mapping[str, float]]  # those of each day's median success
    failures: Sequence[StoredFailure]  # newest first


@dataclass(frozen=True, slots=True)
class PullDetails:
    number: int
    evaluation: Evaluation | None  # a merge can be blamed for a shift without ever having been evaluated
    series: Mapping[JobKey, int]  # of the jobs that have a page
    shifts: Sequence[ListedShift]  # those that its merge is blamed for
