"""How long commits wait for CI to turn green."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from statistics import quantiles

from bot.model.usage import GreenWait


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


def measure_green_waits(attempts: Iterable[AttemptOutcome]) -> list[GreenWait]:
    """For each commit on which every workflow succeeded: the longest time that one took to do so, re-runs included.

    Each workflow is timed from its own start, since a label can start one days after the push.
    """
    commits: dict[tuple[str, str], dict[int, AttemptOutcome | None]] = defaultdict(dict)
    for attempt in attempts:
        first_green = commits[attempt.branch, attempt.sha]
        if attempt.conclusion != "skipped" and not first_green.get(attempt.workflow_id):
            first_green[attempt.workflow_id] = attempt if attempt.conclusion == "success" else None

    waits = []
    for first_green in commits.values():
        if first_green and all(first_green.values()):
            longest = max(filter(None, first_green.values()), key=lambda green: green.finished - green.run_started)
            seconds = (longest.finished - longest.run_started).total_seconds()
            waits.append(GreenWait(longest.run_started, max(seconds, 0), longest.run_id, longest.attempt > 1))
    return waits


def percentile(values: Sequence[float], percent: int) -> float:
    return values[0] if len(values) == 1 else quantiles(values, n=100, method="inclusive")[percent - 1]
