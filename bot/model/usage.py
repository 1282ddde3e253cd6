"""What CI took and what it is estimated to cost, over a chosen part of the history."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import date, datetime
from typing import TypeVar

from bot.model.period import Period

K = TypeVar("K", bound=Hashable)

FAILED = ("failure", "timed_out")
PULL_REQUESTS = ""  # as a branch: the runs of pull requests and of the merge queue
PULL_REQUESTS_PARAMETER = ":pulls"  # the same in an address; no branch can have a colon in its name


@dataclass(frozen=True, slots=True)
class Selection:
    period: Period
    branch: str | None = None  # None for all runs

    @property
    def previous(self) -> "Selection":
        return replace(self, period=self.period.previous)


@dataclass(frozen=True, slots=True, kw_only=True)
class Usage:
    """Totals over some executions of jobs."""

    runs: int = 0
    successes: int = 0
    failures: int = 0
    seconds: float = 0
    success_seconds: float = 0
    failed_seconds: float = 0
    cancelled_seconds: float = 0
    rerun_seconds: float = 0  # whatever their conclusion, so it overlaps the two above
    queued_seconds: float = 0
    billable_minutes: int = 0
    dollars: float = 0
    unpriced_seconds: float = 0  # the part of `seconds` that `dollars` leaves out

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(**{name: getattr(self, name) + getattr(other, name) for name in _USAGE_FIELDS})

    def at_price(self, a_minute: float | None) -> "Usage":
        if a_minute is None:
            return replace(self, unpriced_seconds=self.seconds)
        return replace(self, dollars=self.billable_minutes * a_minute)

    @property
    def failure_rate(self) -> float | None:
        """Of the executions that came to a result."""
        return self.failures / (self.failures + self.successes) if self.failures + self.successes else None

    @property
    def mean_queued(self) -> float | None:
        return self.queued_seconds / self.runs if self.runs else None


_USAGE_FIELDS = [one.name for one in fields(Usage)]


@dataclass(frozen=True, slots=True)
class DailyUsage:
    """One day on one kind of runner."""

    day: date
    labels: tuple[str, ...]
    usage: Usage


@dataclass(frozen=True, slots=True)
class JobUsage:
    series: int
    workflow_id: int
    workflow: str
    name: str
    labels: Sequence[str]
    usage: Usage = field(default_factory=Usage)
    usual_seconds: float | None = None  # None if it never succeeded in the period
    previous_usual_seconds: float | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class FlakyTotal:
    """One job's failures with one cause that re-runs cured. The name, cause and address are those of the latest."""

    workflow_id: int
    series: int
    job: str
    cause: str
    fingerprints: Sequence[str]  # as they are stored, that of the latest first
    executions: int
    run_ids: str  # between commas. There may be thousands, and few readers count them
    wasted_seconds: float
    last_seen: datetime
    url: str


@dataclass(frozen=True, slots=True)
class Flake:
    """One cause that re-runs cured, in any jobs of a repository."""

    repository: int
    jobs: Sequence[FlakyTotal]  # most wasted runner time first

    @property
    def latest(self) -> FlakyTotal:
        return max(self.jobs, key=lambda job: job.last_seen)

    @property
    def fingerprints(self) -> set[str]:
        return {fingerprint for job in self.jobs for fingerprint in job.fingerprints}

    @property
    def executions(self) -> int:
        return sum(job.executions for job in self.jobs)

    @property
    def runs(self) -> int:
        return len(set(",".join(job.run_ids for job in self.jobs).split(",")))

    @property
    def wasted_seconds(self) -> float:
        return sum(job.wasted_seconds for job in self.jobs)


def parse_branch(parameter: str | None) -> str | None:
    """The `branch` of an address, as that of a `Selection`."""
    return PULL_REQUESTS if parameter == PULL_REQUESTS_PARAMETER else parameter or None


def sum_usage(days: Iterable[DailyUsage]) -> Usage:
    return sum((day.usage for day in days), Usage())


def sum_usage_by(days: Iterable[DailyUsage], key: Callable[[DailyUsage], K]) -> dict[K, Usage]:
    totals: dict[K, Usage] = defaultdict(Usage)
    for day in days:
        totals[key(day)] += day.usage
    return dict(totals)
