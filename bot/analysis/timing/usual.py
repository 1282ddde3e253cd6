"""What is usual for each series of log durations, and how far earlier runs were from that."""
# mypy: warn-return-any=False

from dataclasses import dataclass, replace

import numpy as np

from bot.analysis.jobs.matching import PriorRuns
from bot.analysis.timing.arrays import (
    Floats,
    Indices,
    Mask,
    count_known,
    count_later,
    find_levels,
    mean_where,
    measure_noise,
    weighted_median,
)
from bot.model.options import MIN_BASELINE_RUNS

# A run's weight halves every so many runs, down to a floor: an old spike may still come back.
HALF_LIFE_RUNS, MIN_WEIGHT = 4, 0.15
# This many other pull requests may be slow by their own doing. One more makes it something that they all inherit.
MAX_SLOW_PULLS = 4
# In a series noisier than this, spikes recur, and none is an outlier. A run of the base branch needs a quarter of it.
MAX_NOISE_FOR_OUTLIERS = 0.12
MIN_SPREAD = 0.02
DISTINCT_LEVELS = 6  # in units of noise
# Clip z-scores to ±6 before predicting other jobs from them.
MAX_Z_SCORE = 6
MAX_PREDICTORS = 256


@dataclass(frozen=True, slots=True)
class Fit:
    """Tables have a row for each run and a column for each series. A residual is a distance from `usual`."""

    usual: Floats
    spread: Floats  # comparable to a standard deviation, but less swayed by spikes
    residuals: Floats  # of the baseline and then the other pull requests; NaN for outliers
    weights: Floats  # of those residuals; each column adds up to 1
    pushes: Floats  # the residuals of this pull request's pushes, ending with the run that is judged
    shared: Floats  # the part of the last push's residual that was taken out, because other series had it too


def fit_usual(values: PriorRuns[Floats]) -> Fit:
    """`values.earlier` ends with the run that is judged."""
    baseline, others = _move_to_latest_level(values.baseline, values.others)
    past = np.vstack([baseline, others])
    past[_find_outliers(past, len(baseline))] = np.nan
    ages = np.vstack([count_later(baseline), count_later(others)])
    weights = np.where(np.isnan(past), 0, 0.5 ** (ages / HALF_LIFE_RUNS) + MIN_WEIGHT)
    weights /= weights.sum(0)
    usual = weighted_median(past, weights)
    residuals = past - usual
    spread = np.maximum(np.sqrt(np.pi / 2) * np.nansum(weights * np.abs(residuals), axis=0), MIN_SPREAD)
    # Where the pull request below is slower, this one starts from there; perhaps from a push that was mended since.
    below = values.stacked_on - usual
    is_slower = below > spread * np.where(count_later(below) == 0, 1, 3)
    usual = usual + below.max(0, where=is_slower, initial=0)
    return Fit(usual, spread, residuals, weights, values.earlier - usual, np.zeros_like(usual))


def remove_shared_noise(fit: Fit, columns: Indices) -> Fit:
    """Take out of each of these series what the others predict, such as a cold cache or a slow fleet.

    The prediction is a mean of the others, weighted by how closely each has followed the series in the past.
    """
    runs = len(fit.residuals)
    table = np.vstack([fit.residuals, fit.pushes])
    known = ~np.isnan(table[:, columns])
    scores = np.nan_to_num(np.clip(table[:, columns] / fit.spread[columns], -MAX_Z_SCORE, MAX_Z_SCORE))
    scores = scores.astype(np.float32)  # twice as fast in the products below
    longest = np.argsort(-fit.usual[columns], kind="stable")[:MAX_PREDICTORS]

    # The added constants shrink what a short history shows by chance.
    unit = scores[:runs] / np.sqrt((scores[:runs] ** 2).sum(0) + 5)
    closeness = np.maximum(unit[:, longest].T @ unit, 0) ** 2
    closeness[np.arange(len(longest)), longest] = 0
    predicted = known * (scores[:, longest] @ closeness) / (known[:, longest] @ closeness + 0.01)
    slope = np.maximum((predicted * scores)[:runs].sum(0) / ((predicted[:runs] ** 2).sum(0) + 4), 0)

    shared = np.zeros_like(table)
    shared[:, columns] = slope * predicted * fit.spread[columns]
    table -= shared
    return replace(fit, residuals=table[:runs], pushes=table[runs:], shared=fit.shared + shared[-1])


def combine_series(values: Floats, spread: Floats) -> Floats:
    """One figure for each run out of several series' residuals: a robust mean in which the steady ones count most."""
    known = ~np.isnan(values)
    weights = known / spread**2
    middle = weighted_median(values.T, weights.T)
    pull = np.nan_to_num(np.clip(values - middle[:, None], -1.5 * spread, 1.5 * spread))
    mean = middle + (pull * weights).sum(1) / np.maximum(weights.sum(1), 1e-9)
    return np.where(2 * known.sum(1) >= len(spread), mean, np.nan)


def _move_to_latest_level(baseline: Floats, others: Floats) -> tuple[Floats, Floats]:
    """Both as if the base branch had always been where it is now, so that a shift is not mistaken for noise."""
    if len(baseline) < MIN_BASELINE_RUNS:
        return baseline, others
    levels = find_levels(baseline)
    offsets = np.where(count_known(baseline) >= MIN_BASELINE_RUNS, levels - levels[-1], 0)
    # A pull request may have started from any level, whenever it ran. That shows only where levels are far apart.
    others, moved = others.copy(), np.flatnonzero(offsets.any(0))
    far = np.abs(offsets[:, moved]) > DISTINCT_LEVELS * measure_noise(baseline[:, moved])
    for column, distinct in zip(moved, np.where(far, offsets[:, moved], 0).T, strict=True):
        nearest = np.abs(others[:, column, None] - levels[-1, column] - distinct).argmin(1)
        if not _is_second_mode(distinct[nearest][~np.isnan(others[:, column])] != 0):
            others[:, column] -= distinct[nearest]
    return baseline - offsets, others


def _is_second_mode(at_former_level: Mask) -> bool:
    """Pull requests were at both levels all along, as with a cache that often misses: nothing has shifted."""
    older, newer = np.array_split(at_former_level, 2)
    return bool(min((~older).sum(), newer.sum()) > MAX_SLOW_PULLS)


def _find_outliers(past: Floats, baseline_runs: int) -> Mask:
    """The few runs that are far above an otherwise steady series. They must not hide the next slow one.

    The base branch's latest run is never one: it may be the first at a level that this run has inherited.
    """
    on_branch = np.arange(len(past))[:, None] < baseline_runs
    suspects = np.vstack(
        [
            _mark_highest(past[:baseline_runs], 1) & (count_later(past[:baseline_runs]) > 0),
            _mark_highest(past[baseline_runs:], np.minimum(MAX_SLOW_PULLS, count_known(past) // 3)),
        ]
    )
    ordinary = ~suspects & ~np.isnan(past)
    residuals = past - weighted_median(np.where(ordinary, past, np.nan))
    noise = np.sqrt(mean_where(residuals**2, ordinary))
    far = np.maximum(np.maximum(4 * noise, MIN_SPREAD), 2 * np.where(ordinary, residuals, 0).max(0))
    is_steady = noise < np.where(on_branch, MAX_NOISE_FOR_OUTLIERS / 4, MAX_NOISE_FOR_OUTLIERS)
    return suspects & is_steady & (residuals > far)


def _mark_highest(values: Floats, counts: Indices | int) -> Mask:
    """That many values in each column. Of equal ones, the oldest."""
    rest, columns, marked = np.fmax(values, -np.inf), np.arange(values.shape[1]), np.zeros_like(values, dtype=bool)
    for rank in range(min(np.max(counts), len(values))):
        rows = rest.argmax(0)
        marked[rows, columns] |= rank < counts
        rest[rows, columns] = -np.inf
    return marked
