"""What runner time is estimated to cost."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import ceil

from bot.model.report import Report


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


def estimate_run_cost(report: Report, prices: Mapping[str, float]) -> RunCost:
    """Jobs whose runner has no price are left out."""
    jobs = [(job, price_per_minute(job.labels, prices)) for job in report.run.unskipped_jobs]
    costs = [billable_minutes(job.seconds) * price for job, price in jobs if price is not None]
    extra = sum(
        (timing.job.seconds - (timing.usual or 0)) / 60 * (price_per_minute(timing.job.labels, prices) or 0)
        for change in report.slowdowns
        for timing in change.jobs
    )
    return RunCost(dollars=sum(costs), from_slowdowns=extra, priced_jobs=len(costs))
