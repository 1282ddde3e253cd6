"""How likely each duration is with and without a slowdown, and the threshold that follows from the two.

Distributions are tables with a row for each series, over one grid of residuals.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from bot.analysis.jobs.matching import PriorRuns
from bot.analysis.timing.arrays import (
    Floats,
    Indices,
    count_known,
    log_seconds,
    successive_differences,
    weighted_median,
)
from bot.analysis.timing.usual import Fit, fit_usual
from bot.model.options import MIN_BASELINE_RUNS

# From a fifth of the usual duration to nine times it, in steps of half a percent. The rest of the transform is padding.
STEP, BELOW, ABOVE, TRANSFORM_SIZE = 0.005, 320, 440, 1280
SLOWDOWNS = STEP * np.arange(ABOVE)
DEGREES_OF_FREEDOM = 3
# A run is blurred by these shares of the difference from run to run and of the root mean square, and by some seconds.
BLUR_OF_DIFFERENCE, BLUR_OF_SPREAD, BLUR_SECONDS = 0.45, 0.14, 2
# Pushes share some of their luck, such as a cold cache, so each counts for this much beside the next.
PUSH_DISCOUNT = 0.8
# Bounds on what earlier pushes can say: the next one may bring a slowdown, or mend one.
CARRIED = (0.12, 28)
RANGE_TAIL = 0.02
BATCH = 48  # series at a time, whose grids then fit the processor's cache


class Prior(NamedTuple):
    """The slowdowns to look for: a heavy-tailed bump around a typical factor."""

    factor: float
    width: float

    def distribute(self, pushes: Indices) -> Floats:
        """A row for each count of pushes. More of them can show a smaller slowdown, so the bump moves down."""
        counts, rows = np.unique(pushes, return_inverse=True)
        sizes, typical = SLOWDOWNS[1:], np.log(self.factor) / np.sqrt(counts[:, None])
        density = _student(np.log(sizes / typical) / self.width) / sizes
        return np.pad(density / density.sum(1, keepdims=True), [(0, 0), (1, 0)])[rows]


JOB_PRIOR, GROUP_PRIOR = Prior(1.79, 0.27), Prior(1.27, 0.5)


class Limits(NamedTuple):
    """Residuals, one for each series."""

    low: Floats
    high: Floats
    slower: Floats  # infinite where no duration would be evidence enough


def find_limits(fit: Fit, columns: Indices, prior: Prior, odds: Floats, seconds: Floats) -> Limits:
    """The usual range, and the threshold with the most catches, less `odds` times the false alarms.

    `seconds` is how long each series usually takes: rounding and set-up make a short one noisier than it may look.
    """
    batches = [slice(start, start + BATCH) for start in range(0, len(columns), BATCH)]
    found = [_find_limits(fit, columns[batch], prior, odds[batch], seconds[batch]) for batch in batches]
    return Limits(*np.concatenate(found, axis=1))


def _find_limits(fit: Fit, columns: Indices, prior: Prior, odds: Floats, seconds: Floats) -> Limits:
    spectrum = _smooth_history(fit.residuals[:, columns], fit.weights[:, columns], seconds)
    usual = np.maximum(np.fft.irfft(spectrum), 1e-14)
    earlier = fit.pushes[:-1, columns]
    slowdowns = prior.distribute(count_known(earlier) + 1) * _weigh_earlier_pushes(usual, earlier)
    slowdowns = np.maximum(slowdowns, CARRIED[0] * prior.distribute(np.ones(1, dtype=np.intp)))
    slowed = np.fft.irfft(spectrum * np.fft.rfft(slowdowns, TRANSFORM_SIZE))

    # Past the padding's middle, the transform wraps around to what lies below the grid.
    upper = slice(BELOW, TRANSFORM_SIZE - BELOW)
    benefit = (slowed[:, upper] - odds[:, None] * usual[:, upper])[:, ::-1].cumsum(1)[:, ::-1]
    slower = np.where(benefit.max(1) > 0, STEP * benefit.argmax(1), np.inf)
    cumulative = usual.cumsum(1)
    low, high = (STEP * ((cumulative < share).sum(1) - BELOW) for share in (RANGE_TAIL, 1 - RANGE_TAIL))
    shared = fit.shared[columns]
    return Limits(low + np.minimum(shared, 0) - STEP, high + np.maximum(shared, 0) + STEP, slower + shared)


def estimate_usual_range(seconds: Sequence[float]) -> tuple[float, float] | None:
    """The usual range of one job, from its successful durations alone, oldest first. None if they are too few."""
    if len(seconds) < MIN_BASELINE_RUNS:
        return None
    column = log_seconds(seconds)[:, None]
    fit = fit_usual(PriorRuns(column, column[:0], column[:0], column[-1:]))
    usual = np.exp(fit.usual)
    low, high, _ = find_limits(fit, np.arange(1), JOB_PRIOR, np.ones(1), usual)
    return (usual * np.exp(low)).item(), (usual * np.exp(high)).item()


def weigh_shifted_runs(history: Floats, values: Floats, change: float) -> Floats:
    """For each of `values`, the log of how much likelier it is if the series has moved by `change` since `history`."""
    weights = 0.5 ** (np.arange(len(history))[::-1] / 12) + 0.05
    blur = max(BLUR_OF_DIFFERENCE * float(np.median(np.abs(np.diff(history)))), 0.008)
    moved, unmoved = (_student((each[:, None] - history) / blur) @ weights for each in (values - change, values))
    return np.asarray(np.log(moved / unmoved))


def _student(distance: Floats) -> Floats:
    return 1 / (1 + distance**2 / DEGREES_OF_FREEDOM) ** ((DEGREES_OF_FREEDOM + 1) // 2)


def _to_grid(residuals: Floats) -> Indices:
    return np.clip(np.rint(np.nan_to_num(residuals) / STEP).astype(np.intp) + BELOW, 0, BELOW + ABOVE - 1)


def _smooth_history(residuals: Floats, weights: Floats, seconds: Floats) -> NDArray[np.complex128]:
    """The Fourier transform of a kernel density estimate. A second mode, such as a cache miss, is simply part of it."""
    difference = np.nan_to_num(weighted_median(successive_differences(residuals)))
    spread = np.sqrt(np.nansum(weights * residuals**2, axis=0))
    blur = np.maximum(BLUR_OF_DIFFERENCE * difference + BLUR_OF_SPREAD * spread, STEP / 2) + BLUR_SECONDS / seconds
    blur *= 1 + 2 / count_known(residuals)  # a short history may be steady by luck

    cells = _to_grid(residuals) + TRANSFORM_SIZE * np.arange(len(blur))
    histogram = np.bincount(cells.ravel(), weights.ravel(), TRANSFORM_SIZE * len(blur)).reshape(-1, TRANSFORM_SIZE)
    kernel = _student(STEP * np.fft.fftfreq(TRANSFORM_SIZE, 1 / TRANSFORM_SIZE) / blur[:, None])
    return np.fft.rfft(histogram) * np.fft.rfft(kernel / kernel.sum(1, keepdims=True))


def _weigh_earlier_pushes(usual: Floats, pushes: Floats) -> Floats:
    """For each size of slowdown, how much likelier the earlier pushes have made it."""
    ratio = np.ones((len(usual), ABOVE))
    # For each place on the grid, the stretch that ends there. The grid wraps around.
    windows = sliding_window_view(np.roll(usual, ABOVE - 1, axis=1), ABOVE, axis=1)
    for push in pushes:
        ran = np.flatnonzero(~np.isnan(push))
        at = _to_grid(push[ran])
        evidence = windows[ran, at, ::-1] / usual[ran, at, None]
        ratio[ran] = np.clip((ratio[ran] * evidence) ** PUSH_DISCOUNT, *CARRIED)
    return ratio
