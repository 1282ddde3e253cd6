"""What a whole run took: runner time, the wait, the queue and money."""

from collections.abc import Mapping
from math import ceil

from bot.analysis.model import Job
from bot.analysis.report import Report, Total
from bot.comment.figures import dollars, duration
from bot.comment.text import dotted
from bot.comment.verdict import started_jobs


def totals(report: Report, prices: Mapping[str, float]) -> str:
    timing = report.timing
    if not timing.runner_time.now:
        return ""
    return dotted(
        _total("Runner time", timing.runner_time),
        _total("wait for the run", timing.wait),
        _total("longest queue", timing.queue_time),
        _cost(report, {label.casefold(): price for label, price in prices.items()}),
    )


def _total(name: str, total: Total | None) -> str:
    if total is None or not (total.now or total.usual):
        return ""
    return f"{name} {duration(total.now)}" + ("" if total.usual is None else f" (usually {duration(total.usual)})")


def _cost(report: Report, prices: Mapping[str, float]) -> str:
    def price(job: Job) -> float | None:
        """The dearest label is the most specific one: `gpu` beside `self-hosted`."""
        return max((prices[label] for label in map(str.casefold, job.labels) if label in prices), default=None)

    priced = [job for job in report.run.unskipped_jobs if price(job) is not None]
    if not priced:
        return ""
    whole = sum(ceil(job.seconds / 60) * (price(job) or 0) for job in priced)  # GitHub bills whole minutes
    slower = [timing for change in report.slowdowns for timing in change.jobs]
    extra = sum((one.job.seconds - (one.usual or 0)) / 60 * (price(one.job) or 0) for one in slower)
    scope = "" if len(priced) == started_jobs(report) else f" for {len(priced)} of {started_jobs(report)} jobs"
    return f"estimated cost {dollars(whole)}{scope}" + (
        f", {dollars(extra)} of it from the slowdown" if extra > 0 else ""
    )
