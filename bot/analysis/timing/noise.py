"""What is usual for a job or a group. Durations are logarithms here, so that a difference is a ratio."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf, log, sqrt

from bot.analysis.timing.freaks import find_freaks
from bot.analysis.timing.levels import NEW_LEVEL_RUNS, at_todays_level
from bot.model.options import MIN_BASELINE_RUNS

HALF_LIFE_RUNS = 10

Sample = tuple[float, float]  # value and weight


@dataclass(frozen=True, slots=True)
class Usual:
    centre: float
    spread: float  # upward, as a root mean square: a job that spikes now and then has a wide one
    sway: float  # upward, as a plain mean, in which rare spikes count for little
    dip: float  # like `spread`, but downward
    runs: int
    freaks_above: float = inf


def ln(seconds: float) -> float:
    return log(max(seconds, 1))


def learn(baseline: Sequence[float], others: Sequence[float]) -> Usual:
    """Both are oldest first. Only a branch has levels: pull requests do not build on each other."""
    has_levels = len(baseline) >= MIN_BASELINE_RUNS
    if has_levels:
        baseline, others = at_todays_level(baseline, others)
    samples = sorted(
        (value, 0.5 ** (age / HALF_LIFE_RUNS))
        for series in (baseline, others)
        for age, value in enumerate(reversed(series))
    )
    usual = _measure(samples)
    if freaks := find_freaks(baseline, others):
        calm = _measure([(value, weight) for value, weight in samples if value <= freaks.above])
        usual = replace(
            calm,
            spread=min(usual.spread, freaks.tolerance(calm.spread)),
            sway=min(usual.sway, freaks.tolerance(calm.sway)),
            freaks_above=freaks.above,
        )
    return replace(usual, centre=max(usual.centre, min(baseline[-NEW_LEVEL_RUNS:]))) if has_levels else usual


def _measure(ranked: Sequence[Sample]) -> Usual:
    half = sum(weight for _, weight in ranked) / 2
    middle = _weighted_median(ranked, half)
    above = [(value - middle, weight / half) for value, weight in ranked if value > middle]
    spread = sqrt(sum(weight * excess**2 for excess, weight in above))
    sway = sum(weight * excess for excess, weight in above)
    dip = sqrt(sum(weight * (middle - value) ** 2 for value, weight in ranked if value < middle) / half)
    # The few upper samples of a short history may lie close together by luck, so the lower ones count too.
    least = dip * min(1, MIN_BASELINE_RUNS / len(ranked))
    return Usual(centre=middle, spread=max(spread, least), sway=max(sway, least), dip=dip, runs=len(ranked))


def _weighted_median(ranked: Sequence[Sample], half: float) -> float:
    for value, weight in ranked:
        half -= weight
        if half <= 0:
            return value
    return ranked[-1][0]
