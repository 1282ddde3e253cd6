"""Runner time and cost, as the organisation's and the repository's pages both show them."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date
from typing import TypeVar

from bot.model.period import Period
from bot.model.usage import DailyUsage, Usage, sum_usage_by
from bot.render.figures import day as day_of
from bot.render.html.cells import change_cell, cost_cell, failure_rate_cell, format_hours
from bot.render.html.charts import PALETTE, Chart, DailySeries, chart_days, choose_time_unit
from bot.render.html.layout import Figure, Notice
from bot.render.html.tables import Column
from bot.render.text import pluralise

T = TypeVar("T")

COST_NOTE = "Costs are estimates: billable minutes at the repository's prices, or else at GitHub's list prices."


def describe_period(period: Period) -> str:
    return f"{format_day(period.first_day)} to {format_day(period.last_day)}"


def format_day(day: date) -> str:
    return day_of(Period(day, day).start)


def list_usage_figures(total: Usage, compared: tuple[Usage, Usage] | None, *, noun: str = "job") -> list[Figure]:
    """`compared` is what can be held against the previous period, now and then."""
    now, before = compared or (Usage(), Usage())
    unpriced = f"{format_hours(total.unpriced_seconds)} has no price" if total.unpriced_seconds else ""
    failed = f"{format_hours(total.failed_seconds)} spent on them" if total.failures else ""
    return [
        Figure(
            "Runner time",
            format_hours(total.seconds),
            change_cell(now.seconds, before.seconds),
            pluralise(total.runs, noun),
        ),
        Figure("Estimated cost", cost_cell(total).text, change_cell(now.dollars, before.dollars), unpriced),
        Figure(f"{noun.title()}s that failed", failure_rate_cell(total).text or "–", note=failed),
    ]


def list_usage_columns(usage_of: Callable[[T], Usage]) -> list[Column[T]]:
    return [
        Column("Est. cost", lambda item: cost_cell(usage_of(item)), unit="USD", on_phone=False),
        Column("Failed", lambda item: failure_rate_cell(usage_of(item)), unit="% of jobs", on_phone=False),
    ]


def sum_by_day(days: Sequence[DailyUsage]) -> dict[date, Usage]:
    return sum_usage_by(days, lambda day: day.day)


def chart_stacked_time(
    title: str, parts: Mapping[str, Mapping[date, float]], period: Period, *, note: str = ""
) -> Chart:
    """Seconds by name and day. The parts with the most keep their order and get a colour; the rest are summed."""
    ranked = sorted(parts, key=lambda name: -sum(parts[name].values()))
    named = ranked if len(ranked) <= len(PALETTE) else ranked[: len(PALETTE) - 1]
    rest: dict[date, float] = {}
    for name in ranked[len(named) :]:
        for day, seconds in parts[name].items():
            rest[day] = rest.get(day, 0) + seconds
    colours = dict(zip(named, PALETTE, strict=False))
    series = [DailySeries(name, values, colours[name]) for name, values in parts.items() if name in colours]
    series.append(DailySeries(f"{len(ranked) - len(named)} others", rest, "grey"))
    longest = max((seconds for one in series for seconds in one.values.values()), default=0)
    return chart_days(title, series, period, choose_time_unit(longest), stacked=True, note=note)


def note_short_history(complete_from: date | None) -> Notice:
    when = f"before {format_day(complete_from)}" if complete_from else "earlier"
    return Notice(f"Runs from {when} may be missing, so totals are not compared with the period before.")
