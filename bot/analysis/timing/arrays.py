"""Robust statistics of each column of a table that has a row for each run. NaN stands for a missing value."""
# mypy: warn-return-any=False

from math import exp

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]

NEW_LEVEL_RUNS = 3
# Two stray runs cost less than the two cuts around them, and three cost more.
MAX_LOSS, CUT_PRICE = 16, 24
MIN_NOISE = 0.01
BATCH_CELLS = 16_000  # of a table at a time, which then fit the processor's cache


def log_seconds(seconds: object) -> Floats:
    """As logarithms, a difference is a ratio: 0.69 is twice as long."""
    return np.log(np.maximum(np.array(seconds, dtype=float), 1))


def count_known(values: Floats) -> Indices:
    return np.count_nonzero(~np.isnan(values), axis=0)


def count_later(values: Floats) -> Indices:
    """For each value, how many known ones follow it in its column."""
    known = ~np.isnan(values)
    return known.sum(0) - known.cumsum(0)


def weighted_median(values: Floats, weights: Floats | None = None) -> Floats:
    """NaN for a column without values. Of two middle values, their mean."""
    if not len(values):
        return np.full(values.shape[1], np.nan)
    columns = np.arange(values.shape[1])
    if weights is None:
        ordered, count = np.sort(values, axis=0), count_known(values)
        return (ordered[(count - 1) // 2, columns] + ordered[count // 2, columns]) / 2
    # NumPy sorts fastest along contiguous rows without NaN.
    order = np.fmin(values.T, np.inf, order="C").argsort()
    below = np.take_along_axis(np.where(np.isnan(values), 0, weights).T, order, axis=1).cumsum(1)
    low, high = (below >= below[:, -1:] / 2).argmax(1), (below > below[:, -1:] / 2).argmax(1)
    return (values[order[columns, low], columns] + values[order[columns, high], columns]) / 2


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
    return np.fmax(np.minimum(5 * np.log(1 + distances**2 / 4), MAX_LOSS), 0)


def find_levels(values: Floats) -> Floats:
    """The level in force at each run of each column. A level is one of the column's own values.

    This is optimal partitioning with a capped loss (Fearnhead and Rigaill, "Changepoint detection in the presence
    of outliers"): a run costs more the further it is from its level, up to a cap, and each cut has a price.
    """
    later, scaled = count_later(values), (values / measure_noise(values)).astype(np.float32)
    may_cut = ~np.isnan(values) & (later >= NEW_LEVEL_RUNS - 1) & (count_known(values) - later > NEW_LEVEL_RUNS)
    prices, width = np.where(may_cut, CUT_PRICE, np.inf).astype(np.float32), BATCH_CELLS // len(values) + 1
    batches = [np.s_[:, start : start + width] for start in range(0, values.shape[1], width)]
    chosen = np.hstack([_choose_levels(scaled[batch].copy(), prices[batch].copy()) for batch in batches])
    return np.take_along_axis(values, chosen, axis=0)


def _choose_levels(scaled: NDArray[np.float32], prices: NDArray[np.float32]) -> Indices:
    """For each run, the run whose value is its level."""
    columns, is_missing = np.arange(scaled.shape[1]), np.isnan(scaled)
    # A missing run is no level, so the first known one takes its place.
    runs = np.where(is_missing, is_missing.argmin(0), np.arange(len(scaled))[:, None])
    candidates = scaled[runs, columns]
    # Before each run, the cheapest way to be at each candidate level, and to start any level there. Each is held as
    # exp(loss / 5) over the cheapest of all, so that losses multiply and this loop needs no logarithm.
    costs, after_cut = np.empty((len(scaled) + 1, *scaled.shape), dtype=np.float32), np.exp(prices / 5)
    costs[0], caps = 1, np.full_like(scaled, 4 * exp(MAX_LOSS / 5))
    for run, value in enumerate(scaled):
        cost = np.subtract(candidates, value, out=costs[run + 1])
        cost *= cost
        cost += 4
        np.fmin(cost, caps, out=cost)  # a missing run costs every level the same
        cost *= np.minimum(costs[run], after_cut[run])
        cost /= cost.min(0)

    chosen, level = np.empty_like(runs), costs[-1].argmin(0)
    for run in reversed(range(len(scaled))):
        chosen[run] = runs[level, columns]
        if (is_cut := after_cut[run] < costs[run, level, columns]).any():
            level[is_cut] = costs[run][:, is_cut].argmin(0)
    return chosen
