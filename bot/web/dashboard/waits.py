"""How long commits wait for CI to turn green."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from statistics import quantiles


@dataclass(frozen=True, slots=True)
class GreenWait:
    """How long a commit waited until all its workflows had succeeded."""

    started: datetime
    seconds: float
    run_id: int  # the run that took longest
    was_rerun: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class AttemptOutcome:
    run_id: int
    attempt: int
    workflow_id: int
    branch: str
    sha: str
    conclusion: str
    run_started: datetime  # of the run's first attempt
    finished: datetime

    @property
    def seconds(self) -> float:
        return max((self.finished - self.run_started).total_seconds(), 0)


def measure_green_waits(attempts: Iterable[AttemptOutcome]) -> list[GreenWait]:
    """For each commit on which every run succeeded: the longest time that one took to do so, re-runs included.

    Each run is timed from its own start, since a label can start one days after the push. Attempts are oldest first.
    """
    commits: dict[tuple[str, str], dict[int, AttemptOutcome]] = defaultdict(dict)
    for attempt in attempts:
        runs = commits[attempt.branch, attempt.sha]
        if attempt.run_id not in runs or runs[attempt.run_id].conclusion != "success":
            runs[attempt.run_id] = attempt

    waits = []
    for runs in commits.values():
        green = [run for run in runs.values() if run.conclusion == "success"]
        if green and not any(_keeps_commit_red(run, green) for run in runs.values()):
            longest = max(green, key=lambda run: run.seconds)
            waits.append(GreenWait(longest.run_started, longest.seconds, longest.run_id, longest.attempt > 1))
    return waits


def _keeps_commit_red(run: AttemptOutcome, green: Sequence[AttemptOutcome]) -> bool:
    """A cancelled run is made good by a longer one of its workflow. A shorter one may have run only a gate."""
    if run.conclusion == "cancelled":
        return not any(other.workflow_id == run.workflow_id and other.seconds >= run.seconds for other in green)
    return run.conclusion not in ("success", "skipped")


def percentile(values: Sequence[float], percent: int) -> float:
    return values[0] if len(values) == 1 else quantiles(values, n=100, method="inclusive")[percent - 1]
