"""What is usual for a job or a group. Durations are logarithms here, so that a difference is a ratio."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log, sqrt
from statistics import fmean, median

from bot.analysis.options import LEAST_RUNS
from bot.analysis.timing.levels import MOST_PULLS, NEW_LEVEL_RUNS, at_todays_level

HALF_LIFE_RUNS = 15
# A series that stays within STEADY but for a few freaks is not blinded by them: its spread is at most FORGIVEN.
STEADY, FORGIVEN = 0.04, 0.06


@dataclass(frozen=True, slots=True)
class Usual:
    centre: float
    spread: float  # upward, as a root mean square: a job that spikes now and then has a wide one
    sway: float  # upward, as a plain mean, in which rare spikes count for little
    dip: float  # like `spread`, but downward
    runs: int


def ln(seconds: float) -> float:
    return log(max(seconds, 1))


def learn(baseline: Sequence[float], others: Sequence[float]) -> Usual:
    """Both are oldest first. Only a branch has levels: pull requests do not build on each other."""
    has_levels = len(baseline) >= LEAST_RUNS
    if has_levels:
        baseline, others = at_todays_level(baseline, others)
    samples = sorted(
        (value, 0.5 ** (age / HALF_LIFE_RUNS))
        for series in (baseline, others)
        for age, value in enumerate(reversed(series))
    )
    half = sum(weight for _, weight in samples) / 2
    middle = _weighted_median(samples, half)
    above = [(value - middle, weight / half) for value, weight in samples if value > middle]
    spread = sqrt(sum(weight * excess**2 for excess, weight in above))
    sway = sum(weight * excess for excess, weight in above)
    dip = sqrt(sum(weight * (middle - value) ** 2 for value, weight in samples if value < middle) / half)
    # The few upper samples of a short history may lie close together by luck, so the lower ones count too.
    least = dip * min(1, LEAST_RUNS / len(samples))
    spread, sway = max(spread, least), max(sway, least)
    if spread > FORGIVEN and _steady_but_for_freaks(baseline, others):
        spread, sway = FORGIVEN, min(sway, FORGIVEN)
    return Usual(
        centre=max(middle, min(baseline[-NEW_LEVEL_RUNS:])) if has_levels else middle,
        spread=spread,
        sway=sway,
        dip=dip,
        runs=len(samples),
    )


def _weighted_median(ranked: Sequence[tuple[float, float]], half: float) -> float:
    for value, weight in ranked:
        half -= weight
        if half <= 0:
            return value
    return ranked[-1][0]


def _steady_but_for_freaks(baseline: Sequence[float], others: Sequence[float]) -> bool:
    """The branch's latest run is never a freak: it may be the first at a level that this run has inherited."""
    slow_pulls = min(MOST_PULLS - 1, len(others), (len(baseline) + len(others)) // 3)
    rest = [*sorted(baseline[:-1])[:-1], *baseline[-1:], *sorted(others)[: len(others) - slow_pulls]]
    middle = median(rest)
    return fmean((value - middle) ** 2 for value in rest) < STEADY**2
