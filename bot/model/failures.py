"""What a comparison found about errors and failed jobs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from bot.model.run import Job


@dataclass(frozen=True, slots=True, kw_only=True)
class Error:
    """Error annotations that say the same thing."""

    message: str  # one of them, as it was written
    jobs: Sequence[tuple[Job, int]]  # with how often each showed it, most first
    origin: Literal["new", "inherited", "unknown"]
    in_baseline: bool = False  # if not, an inherited error is one that other pull requests show
    pushes: int = 1  # how many of the pull request's pushes in a row showed it
    at_least: bool = False  # a job reached GitHub's cap on annotations, so there may be more
    path: str | None = None
    line: int | None = None
    accepted_by: str | None = None

    @property
    def count(self) -> int:
        return sum(times for _, times in self.jobs)
