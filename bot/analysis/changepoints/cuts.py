"""The places where single series moved to another level for good, and the runs at which each may have begun."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from bot.analysis.timing.arrays import Floats, Indices
from bot.analysis.timing.levels import find_levels, measure_loss, measure_noise

# The baseline of pull requests follows a new level after three runs. People are told once it has lasted this long.
MIN_RUNS = 5
# A run could be the first of a level if cutting there costs no more than this beyond the best place.
NEARLY_AS_GOOD = 3


@dataclass(frozen=True, slots=True, eq=False)
class Cut:
    column: int
    before: Indices  # the runs at the old level
    after: Indices
    change: float  # a log ratio
    costs: Floats  # for each run, how much worse it fits that the new level began there than at the best place


def find_cuts(values: Floats) -> Iterator[Cut]:
    """`values` are log durations, with a row for each run and a column for each series."""
    levels, noise = find_levels(values), measure_noise(values)
    for column in np.flatnonzero((levels != levels[-1]).any(0)).tolist():
        series, known = values[:, column], np.flatnonzero(~np.isnan(values[:, column]))
        stretches = np.split(known, np.flatnonzero(np.diff(levels[known, column])) + 1)
        for before, after in pairwise(stretch for stretch in stretches if len(stretch) >= MIN_RUNS):
            old, new = np.median(series[before]), np.median(series[after])
            costs = _measure_costs((series - old) / noise[column], (series - new) / noise[column])
            costs[: before[0] + 1] = costs[after[-1] + 1 :] = np.inf
            yield Cut(column, before, after, float(new - old), costs - costs.min())


def find_candidates(costs: Floats) -> range:
    """The runs that could be the first at the new level. Those that lack the series cost as much as the next one."""
    likely = np.flatnonzero(costs <= costs.min() + NEARLY_AS_GOOD)
    return range(likely[0], likely[-1] + 1)


def _measure_costs(from_old: Floats, from_new: Floats) -> Floats:
    return np.append(0, np.cumsum(measure_loss(from_old) - measure_loss(from_new))[:-1])
