"""What a repository can change about the verdict."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal, get_args

Sensitivity = Literal["quiet", "normal", "eager"]

# With fewer earlier runs than this, nobody knows what is usual.
MIN_BASELINE_RUNS = 8


@dataclass(frozen=True, slots=True, kw_only=True)
class Options:
    sensitivity: Sensitivity = "normal"
    min_job_seconds: float = 60  # a job that gained less is no finding
    min_group_percent: float = 5  # likewise for a group of jobs
    always_factor: float | None = None  # a job at this multiple of its usual time is slower, whatever its noise
    min_added_minutes: float = 30  # of runner time, for new jobs to be a finding; a third as many of the wait
    baseline_runs: int = 60  # the newest runs to learn from, of the baseline and of other pull requests each
    ignore_jobs: Sequence[str] = ()
    ignore_errors: Sequence[str] = ()
    ignore_artifacts: Sequence[str] = ()
    max_artifact_sizes: Sequence[tuple[str, int]] = ()  # patterns, each with a limit in bytes

    def __post_init__(self) -> None:
        if self.sensitivity not in get_args(Sensitivity):
            raise ValueError(f"sensitivity must be one of {get_args(Sensitivity)}, not {self.sensitivity!r}")
        if self.baseline_runs < 1:
            raise ValueError("baseline_runs must be at least 1")
        for name in ("ignore_jobs", "ignore_errors", "ignore_artifacts"):
            if isinstance(pattern := getattr(self, name), str):  # or its `*` would be a pattern by itself
                object.__setattr__(self, name, (pattern,))


def matches_any(text: str, patterns: Sequence[str]) -> bool:
    """Glob match. A name copied as it stands matches too, although it may hold brackets."""
    return any(text == pattern or fnmatchcase(text, pattern) for pattern in patterns)
