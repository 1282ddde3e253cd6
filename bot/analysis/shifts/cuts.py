"""The places where single series moved to another level for good, and the runs at which each may have begun."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from math import log

import numpy as np

from bot.analysis.timing.arrays import MAX_LOSS, Floats, Indices, find_levels, measure_loss, measure_noise
from bot.analysis.timing.likelihood import weigh_shifted_runs
from bot.model.options import MIN_BASELINE_RUNS

# The baseline of pull requests follows a new level after three runs. People are told once this many have shown it.
MIN_RUNS = 5
# The log likelihood ratio that those runs must reach, in a workflow with one series.
MIN_EVIDENCE = 9.2
# The start of a shift is narrowed down to this many runs if they hold most of its probability.
NARROW_RUNS, NARROW_PROBABILITY, MIN_PROBABILITY = 3, 0.6, 0.01


@dataclass(frozen=True, slots=True, eq=False)
class Cut:
    column: int
    before: Indices  # the runs at the old level
    after: Indices
    change: float  # a log ratio
    costs: Floats  # for each run, the loss if the new level began there


def find_cuts(values: Floats, odds: Floats) -> Iterator[Cut]:
    """`values` are log durations, with a row for each run and a column for each series.

    `odds` says for each series how many times more evidence it needs than a workflow's only one would.
    """
    levels, noise = find_levels(values), measure_noise(values)
    for column in np.flatnonzero((levels != levels[-1]).any(0)).tolist():
        series, known = values[:, column], np.flatnonzero(~np.isnan(values[:, column]))
        stretches = np.split(known, np.flatnonzero(np.diff(levels[known, column])) + 1)
        since = 0
        for before, after in pairwise(stretch for stretch in stretches if len(stretch) >= MIN_RUNS):
            old, new = np.median(series[before]), np.median(series[after])
            earlier = known[known < after[0]]
            # A slowdown must stand out from bad spells since the last shift too. A speed-up need not.
            history = series[earlier[earlier >= since] if new > old else before]
            if len(earlier) >= MIN_BASELINE_RUNS and _measure_evidence(history, series[after], old, new) > (
                MIN_EVIDENCE + log(odds[column])
            ):
                losses = measure_loss((series - old) / noise[column]) - measure_loss((series - new) / noise[column])
                costs = np.append(0, losses.cumsum()[:-1])
                costs[: before[0] + 1] = costs[after[-1] + 1 :] = MAX_LOSS * len(series)
                since = after[0]
                yield Cut(column, before, after, float(new - old), costs)


def find_candidates(costs: Floats) -> range:
    """The runs that could be the first at the new level. One that lacks the series is as likely as the next."""
    probability = np.exp((costs.min() - costs) / 2)
    probability /= probability.sum()
    windows = np.convolve(probability, np.ones(NARROW_RUNS), "valid")
    if windows.max() > NARROW_PROBABILITY:
        # Ties stay in: nothing tells them apart.
        inside = np.arange(windows.argmax(), windows.argmax() + NARROW_RUNS)
        probability *= np.isin(probability, probability[inside])
    likely = np.flatnonzero(probability > min(MIN_PROBABILITY, probability.max() / 2))
    return range(likely[0], likely[-1] + 1)


def _measure_evidence(history: Floats, after: Floats, old: float, new: float) -> float:
    """The most that it came to once enough runs were at the new level, so that a later stray run does not undo it."""
    is_new = np.abs(after - new) < np.abs(after - old)
    evidence = weigh_shifted_runs(history, after, new - old).cumsum()
    return float(evidence.max(where=is_new & (is_new.cumsum() >= MIN_RUNS), initial=0))
