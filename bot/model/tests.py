"""What a run's test reports say about single tests."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

# Why an artifact, or a file in one, was not read whole. docs/test-reports.md explains each.
UnreadReason = Literal[
    "too-large", "too-deep", "too-many", "damaged", "entities", "outside", "gone", "unavailable", "no-report"
]


@dataclass(frozen=True, slots=True)
class Unread:
    reason: UnreadReason
    file: str = ""  # empty for a whole artifact
    artifact: str = ""


@dataclass(frozen=True, slots=True)
class Tally:
    """A test that several jobs ran counts once, by its worst outcome."""

    passed: int = 0
    failed: int = 0
    skipped: int = 0
    flaky: int = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class FailedTest:
    name: str
    kind: Literal["new", "inherited", "flaky"]
    message: str = ""
    flaky_runs: int = 0  # the other runs in which it failed this way, and then passed


@dataclass(frozen=True, slots=True, kw_only=True)
class SlowTest:
    """A test that is slower, or new and long. The figures are of the job in which it gained most."""

    name: str
    seconds: float
    usual: float | None = None  # None for a new test
    history: Sequence[float] = ()  # oldest first
    job: str = ""
    url: str = ""
    jobs: int = 1  # in how many it is slow
    share: float = 0  # what it gained, as a share of its job

    @property
    def extra(self) -> float:
        return self.seconds - (self.usual or 0)


@dataclass(frozen=True, slots=True, kw_only=True)
class SuiteResult:
    tally: Tally | None = None  # None if no report could be read
    failed: Sequence[FailedTest] = ()  # the first few, new ones first
    slow: Sequence[SlowTest] = ()  # the largest gain first
    unread: Sequence[Unread] = ()
