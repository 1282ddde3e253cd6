"""What runner time is estimated to cost."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from math import ceil

from bot.model.report import Verdicts
from bot.model.timing import Change, JobTiming

# GitHub's list prices in December 2026, in US dollars a minute.
# Larger runners are not here: their owners choose their labels.
LIST_PRICES = {
    r"ubuntu-slim": 0.002,
    r"ubuntu-(latest|[\d.]+)": 0.006,
    r"ubuntu-[\d.]+-arm": 0.005,
    r"windows-(latest|\d+)": 0.010,
    r"macos-(latest|\d+(-intel)?)": 0.062,
}
STORAGE_PRICE = 0.008  # for a gigabyte of artifacts and a day


@dataclass(frozen=True, slots=True)
class RunCost:
    dollars: float
    from_slowdowns: float
    priced_jobs: int


def billable_minutes(seconds: float) -> int:
    """GitHub rounds each job up to whole minutes."""
    return ceil(seconds / 60)


def price_per_minute(labels: Iterable[str], prices: Mapping[str, float]) -> float | None:
    """The price of the dearest label, which is the most specific one: `gpu` beside `self-hosted`."""
    wanted = {label.casefold() for label in labels}
    return max((price for label, price in prices.items() if label.casefold() in wanted), default=None)


def price_or_list_price(labels: Sequence[str], prices: Mapping[str, float]) -> float | None:
    """The repository's own price, or else GitHub's for a standard runner, which is asked for by one label alone."""
    own = price_per_minute(labels, prices)
    if own is not None or len(labels) != 1:
        return own
    return next((price for label, price in LIST_PRICES.items() if re.fullmatch(label, labels[0], re.IGNORECASE)), None)


def storage_cost(size: int, retention: timedelta) -> float:
    """At the list price, for keeping this many bytes of one run's artifacts."""
    return size / 2**30 * (retention / timedelta(days=1)) * STORAGE_PRICE


def estimate_run_cost(verdicts: Verdicts, prices: Mapping[str, float]) -> RunCost:
    """Jobs whose runner has no price are left out."""
    jobs = [(job, price_per_minute(job.labels, prices)) for job in verdicts.run.unskipped_jobs]
    costs = [billable_minutes(job.seconds) * price for job, price in jobs if price is not None]
    extra = sum(
        _measure_gain(change, timing) / 60 * (price_per_minute(timing.job.labels, prices) or 0)
        for change in verdicts.slowdowns
        for timing in change.jobs
    )
    return RunCost(dollars=sum(costs), from_slowdowns=extra, priced_jobs=len(costs))


def _measure_gain(change: Change, timing: JobTiming) -> float:
    """Where only a step showed the slowdown, the job's total is mostly the noise of its other steps."""
    return timing.job.seconds - (timing.usual or 0) if change.step_usual is None else change.step_seconds
