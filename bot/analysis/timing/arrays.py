"""Robust statistics of each column of a table that has a row for each run. NaN stands for a missing value."""
# mypy: warn-return-any=False

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]

NEW_LEVEL_RUNS = 3
# Two stray runs cost less than the two cuts around them, and three cost more.
MAX_LOSS, CUT_PRICE = 16, 24
MIN_NOISE = 0.01


def log_seconds(seconds: object) -> Floats:
    """As logarithms, a difference is a ratio: 0.69 is twice as long."""
    return np.log(np.maximum(np.array(seconds, dtype=float), 1))


def count_known(values: Floats) -> Indices:
    return np.count_nonzero(~np.isnan(values), axis=0)


def count_later(values: Floats) -> Indices:
    """For each value, how many known ones follow it in its column."""
    known = ~np.isnan(values)
    return known.sum(0) - known.cumsum(0)


def weighted_median(values: Floats, weights: Floats | float = 1) -> Floats:
    """NaN for a column without values. Of two middle values, their mean."""
    if not len(values):
        return np.full(values.shape[1], np.nan)
    order, columns = np.argsort(values, axis=0), np.arange(values.shape[1])
    below = np.where(np.isnan(values), 0, weights)[order, columns].cumsum(0)
    low, high = (below >= below[-1] / 2).argmax(0), (below > below[-1] / 2).argmax(0)
    return (values[order[low, columns], columns] + values[order[high, columns], columns]) / 2


def successive_differences(values: Floats) -> Floats:
    """How far each known value is from the one before it: a measure of noise that a shift of level hardly affects."""
    without_gaps = np.take_along_axis(values, np.argsort(np.isnan(values), axis=0, kind="stable"), axis=0)
    return np.abs(np.diff(without_gaps, axis=0))


def mean_where(values: Floats, chosen: Mask) -> Floats:
    return np.where(chosen, values, 0).sum(0) / np.maximum(chosen.sum(0), 1)


def measure_noise(values: Floats) -> Floats:
    """The mean difference from run to run. The largest quarter, and at least two, are left out as spikes or shifts."""
    differences = np.sort(successive_differences(values), axis=0)
    count = count_known(differences)
    smaller = np.arange(len(differences))[:, None] < np.minimum(0.75 * count, count - 2)
    return np.maximum(mean_where(differences, smaller), MIN_NOISE)


def measure_loss(distances: Floats) -> Floats:
    """Twice the negative log density of Student's t, for distances in units of noise. A missing run costs nothing."""
    return np.fmax(np.minimum(5 * np.log1p(distances**2 / 4), MAX_LOSS), 0)


def find_levels(values: Floats) -> Floats:
    """The level in force at each run of each column. A level is one of the column's own values.

    This is optimal partitioning with a capped loss (Fearnhead and Rigaill, "Changepoint detection in the presence
    of outliers"): a run costs more the further it is from its level, up to a cap, and each cut has a price.
    """
    scaled, columns = (values / measure_noise(values)).astype(np.float32), np.arange(values.shape[1])
    later = count_later(values)
    may_cut = ~np.isnan(values) & (later >= NEW_LEVEL_RUNS - 1) & (count_known(values) - later > NEW_LEVEL_RUNS)
    prices = np.where(may_cut, CUT_PRICE, np.inf).astype(np.float32)

    # For each candidate level, the cheapest way to be at it after this run, and the run at which that stretch began.
    cost: NDArray[np.floating] = np.where(np.isnan(values), np.inf, 0).astype(np.float32)
    began = np.zeros(values.shape, dtype=np.intp)
    best, best_began = np.zeros_like(began), np.zeros_like(began)
    candidates, cheapest = np.nan_to_num(scaled), np.zeros_like(cost[0])
    for run, value in enumerate(scaled):
        after_cut = cheapest + prices[run]
        cuts = (after_cut < cost) & (cost < np.inf)
        began[cuts] = run
        cost = np.where(cuts, after_cut, cost) + measure_loss(candidates - value)
        best[run] = cost.argmin(0)
        cheapest, best_began[run] = cost[best[run], columns], began[best[run], columns]

    levels, last_of_stretch = np.empty_like(values), np.full(len(columns), len(values) - 1)
    for run in reversed(range(len(values))):
        last_of_stretch[run < best_began[last_of_stretch, columns]] = run
        levels[run] = values[best[last_of_stretch, columns], columns]
    return levels
