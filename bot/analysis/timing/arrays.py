"""Statistics of each column of a table with a row for each run, in which NaN stands for a value that is missing."""
# mypy: warn-return-any=False

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]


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
