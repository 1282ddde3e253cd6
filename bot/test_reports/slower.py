"""Which tests are slower than usual. The other tests of the same job measure the speed of its runner."""

import numpy as np
from numpy.typing import NDArray

from bot.model.options import Options

Seconds = NDArray[np.floating]

MIN_SAMPLES = 5
REFERENCE_TESTS = 200  # the longest ones, whose times are the least coarse
MIN_REFERENCE_TESTS, MIN_REFERENCE_SECONDS = 3, 0.05
# By sensitivity: a slower test takes at least this many times its median, and this many times its longest.
FACTORS = {"quiet": (2.2, 1.3), "normal": (1.54, 1.1), "eager": (1.35, 1.0)}
# Stalls come in spells, so a test that was slow in one of its last few runs has to be slower still.
RECENT_RUNS, RECENT_WEIGHT = 5, 0.7


def find_slower(history: Seconds, now: Seconds, options: Options) -> NDArray[np.bool_]:
    """`history` has a row for each earlier run, oldest first, with NaN where a test did not pass."""
    usual, passed = median_of_columns(history), np.isfinite(history)
    speeds = _estimate_speeds(np.vstack([history, now]), usual)
    adjusted = np.maximum(history / speeds[:-1, None], MIN_REFERENCE_SECONDS)
    is_recent = np.cumsum(passed[::-1], axis=0)[::-1] <= RECENT_RUNS
    typical, longest = median_of_columns(adjusted), np.fmax.reduce(adjusted, axis=0, initial=0)
    recently = np.fmax.reduce(np.where(is_recent, adjusted, 0), axis=0, initial=0) / typical
    over_median, over_longest = FACTORS[options.sensitivity]
    threshold = np.maximum(typical * over_median, longest * over_longest) * recently**RECENT_WEIGHT
    is_slower = now / speeds[-1] >= np.maximum(threshold, typical + options.min_job_seconds)
    # A test that waits gains nothing from a fast runner, so it must be slower by the clock too.
    by_the_clock = now >= np.maximum(usual + options.min_job_seconds, usual * over_median**0.5)
    return np.asarray(is_slower & by_the_clock & (passed.sum(axis=0) >= MIN_SAMPLES))


def median_of_columns(rows: Seconds) -> Seconds:
    """Of the values that are not NaN. `np.nanmedian` is many times slower, and warns of a column without any."""
    if not len(rows):
        return np.full(rows.shape[1], np.nan)
    ordered, count, columns = np.sort(rows, axis=0), np.isfinite(rows).sum(axis=0), np.arange(rows.shape[1])
    return np.asarray((ordered[(count - 1) // 2, columns] + ordered[count // 2, columns]) / 2)


def _estimate_speeds(runs: Seconds, usual: Seconds) -> Seconds:
    """For each run, how many times their usual seconds its tests took."""
    reference = np.argsort(-usual)[:REFERENCE_TESTS]
    reference = reference[usual[reference] >= MIN_REFERENCE_SECONDS]
    ratios = (runs[:, reference] / usual[reference]).T
    speeds = median_of_columns(ratios)
    return np.where((np.isfinite(ratios).sum(axis=0) >= MIN_REFERENCE_TESTS) & (speeds > 0), speeds, 1)
