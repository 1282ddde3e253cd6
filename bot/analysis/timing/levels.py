"""Level shifts: the places where a series of log durations moved for good."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from statistics import fmean, median

NEW_LEVEL_RUNS = 3
# Other pull requests set the level once this many of the latest are slow. Fewer may be slow by their own doing.
MOST_PULLS, RECENT_PULLS = 5, 9
# A shift is this many times the typical step from one run to the next.
CLEAR_SHIFT = 4
LEAST_STEP = 0.01


def at_todays_level(baseline: Sequence[float], others: Sequence[float]) -> tuple[list[float], list[float]]:
    """Both series as if they had always been at the latest level, so that a shift is not mistaken for noise."""
    # A mean, so that a job which flips between two modes has large steps. The two largest may be the shifts.
    steps = sorted(abs(a - b) for a, b in pairwise(baseline))[:-2]
    least_shift = CLEAR_SHIFT * max(fmean(steps), LEAST_STEP)
    stretches = _stretches(baseline, least_shift)
    levels = [median(stretch) for stretch in stretches]
    today = levels[-1]
    slow = [value for value in others[-RECENT_PULLS:] if value > today + least_shift]
    # They must share the level, or one that is a little slow by chance would make up the number.
    if slow and sum(value > (today + median(slow)) / 2 for value in slow) >= MOST_PULLS:
        today = median(slow)
    elif len(levels) == 1:
        return list(baseline), list(others)
    # A pull request may have run at any of the levels. A slow one is never moved down: its caches may be colder.
    known = [*levels, today]
    return (
        [value + today - level for stretch, level in zip(stretches, levels, strict=True) for value in stretch],
        [value + max(0, today - min(known, key=lambda level: abs(level - value))) for value in others],
    )


def _stretches(series: Sequence[float], least_shift: float) -> list[Sequence[float]]:
    """Binary segmentation: cut where the two sides differ most, for as long as they differ clearly."""
    count = len(series)
    if count < 2 * NEW_LEVEL_RUNS:
        return [series]
    ranked = sorted(series)
    low, high = ranked[NEW_LEVEL_RUNS - 1], ranked[-NEW_LEVEL_RUNS]
    if high - low < least_shift:
        return [series]
    sums = list(accumulate(min(max(value, low), high) for value in series))  # clipped, or a freak would draw the cut
    cut = max(
        range(NEW_LEVEL_RUNS, count - NEW_LEVEL_RUNS + 1),
        key=lambda n: (sums[n - 1] - n * sums[-1] / count) ** 2 / (n * (count - n)),
    )
    before, after = series[:cut], series[cut:]
    old, new = median(before[-NEW_LEVEL_RUNS:]), median(after[:NEW_LEVEL_RUNS])
    settled = all(abs(value - new) < abs(value - old) for value in after[:NEW_LEVEL_RUNS])
    if abs(new - old) < least_shift or not settled:
        return [series]
    return _stretches(before, least_shift) + _stretches(after, least_shift)
