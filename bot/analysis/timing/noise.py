"""What is usual for one series of durations. Everything is a logarithm, so a difference is a ratio."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from bot.analysis.options import LEAST_RUNS

NEW_LEVEL_RUNS = 3
RECENT_PULLS, MOST_PULLS = 9, 5


@dataclass(frozen=True, slots=True)
class Usual:
    centre: float
    spread: float
    highest: float


def learn(baseline: Sequence[float], others: Sequence[float], least_spread: float) -> Usual:
    pool = sorted([*baseline, *others])
    centre = middle = median(pool)
    if len(baseline) >= LEAST_RUNS:
        pool = sorted(baseline)
        middle = median(pool)
        centre = max(middle, min(baseline[-NEW_LEVEL_RUNS:]), *sorted(others[-RECENT_PULLS:])[: -MOST_PULLS + 1])
    spread = (pool[int(0.8 * (len(pool) - 1))] - middle) / 0.84
    return Usual(centre, max(spread, least_spread), pool[-1])


def threshold(chance: float) -> float:
    """How many spreads above its centre noise goes with this chance."""
    return float((3 / chance) ** 0.25 - 0.6)
