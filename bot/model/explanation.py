"""Why a job was slower, going by its log and that of a usual run. All text in here is a stranger's, and redacted."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class Quote:
    line: int
    text: str
    seconds: float  # gained, between the line before and this one


@dataclass(frozen=True, slots=True, kw_only=True)
class Stretch:
    """Consecutive lines of the log that took longer than usual."""

    first_line: int  # of the whole log, from 1
    last_line: int
    step: str | None
    url: str
    usual_seconds: float
    seconds: float
    is_new: bool  # the usual log has no such lines
    quotes: Sequence[Quote] = ()  # the lines that gained most


@dataclass(frozen=True, slots=True, kw_only=True)
class ColdCache:
    """A cache that served this job worse than it usually does."""

    key: str  # empty where the log does not give it
    usual_key: str
    tool: str  # such as "npm" or "ccache", where the log names one
    is_partial: bool = False  # an older key's contents were restored instead
    hit_rates: tuple[float, float] | None = None  # of a compiler cache: usually, and now
    pushes: int = 1  # more if the pull request makes it miss: so many of its latest pushes all did


@dataclass(frozen=True, slots=True, kw_only=True)
class StepTime:
    name: str
    usual_seconds: float
    seconds: float
    cache_seconds: float = 0  # the part of its gain that cold caches explain


@dataclass(frozen=True, slots=True, kw_only=True)
class Explanation:
    """It is stored, so a new field needs a default."""

    job: str
    url: str
    usual_url: str  # of the job that it was compared with
    stretches: Sequence[Stretch] = ()  # the clearest first, and without what cold caches explain
    caches: Sequence[ColdCache] = ()
    images: tuple[str, str] | None = None  # the runner's, usually and now, where they differ
    steps: Sequence[StepTime] = ()  # in the order in which they ran

    @property
    def cache_seconds(self) -> float:
        return sum(step.cache_seconds for step in self.steps)

    @property
    def says_anything(self) -> bool:
        return bool(self.stretches or self.caches or self.images)
