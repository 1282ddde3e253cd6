"""What a whole run took: runner time, the wait, the queue and money."""

from collections.abc import Mapping

from bot.analysis.cost import RunCost, estimate_run_cost
from bot.analysis.counts import count_started_jobs
from bot.model.report import Report
from bot.model.timing import Total
from bot.render.figures import dollars, duration
from bot.render.text import join_with_dots


def totals(report: Report, prices: Mapping[str, float]) -> str:
    timing = report.timing
    if not timing.runner_time.now:
        return ""
    return join_with_dots(
        _total("Runner time", timing.runner_time),
        _total("wait for the run", timing.wait),
        _total("longest queue", timing.queue_time),
        _cost(estimate_run_cost(report, prices), count_started_jobs(report)),
    )


def _total(name: str, total: Total | None) -> str:
    if total is None or not (total.now or total.usual):
        return ""
    return f"{name} {duration(total.now)}" + ("" if total.usual is None else f" (usually {duration(total.usual)})")


def _cost(cost: RunCost, jobs: int) -> str:
    if not cost.priced_jobs:
        return ""
    scope = "" if cost.priced_jobs == jobs else f" for {cost.priced_jobs} of {jobs} jobs"
    extra = f", {dollars(cost.from_slowdowns)} of it from the slowdown" if cost.from_slowdowns > 0 else ""
    return f"estimated cost {dollars(cost.dollars)}{scope}{extra}"
