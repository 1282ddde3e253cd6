"""Runner time and cost, as several pages show them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cache
from typing import TypeVar

from bot.analysis.cost import price_or_list_price
from bot.model.period import Period
from bot.model.usage import (
    PULL_REQUESTS,
    DailyUsage,
    JobUsage,
    Selection,
    Usage,
    sum_usage,
    sum_usage_by,
)
from bot.render.figures import day as day_of
from bot.render.text import pluralise
from bot.store import totals
from bot.store.database import Connection
from bot.store.repositories import StoredRepository
from bot.web.dashboard import store
from bot.web.dashboard.layout import Figure, Notice
from bot.web.dashboard.tables import Column, change_cell, cost_cell, failure_rate_cell, format_hours

LISTED_BRANCHES = 20
UNCOVERED_SHARE = 0.1  # a history that starts this far into a period still covers it: its first days may be idle

T = TypeVar("T")

COST_NOTE = "Costs are estimates: billable minutes at the repository's prices, or else at GitHub's list prices."


@dataclass(frozen=True, slots=True, kw_only=True)
class RepositoryUsage:
    full_name: str
    first_day: date | None  # of its recorded history
    complete_from: date | None  # before it, runs of the selection are taken to be missing
    days: Sequence[DailyUsage]
    previous: Usage | None  # None if the history does not cover the previous period


def summarise_usage(connection: Connection, repository: StoredRepository, selection: Selection) -> RepositoryUsage:
    first_day = store.find_first_day(connection, repository.scope)
    # Baselines are fetched from long before the App was installed, but hardly any runs of pull requests are.
    latest_to_begin = PULL_REQUESTS if selection.branch is None else selection.branch
    complete_from = store.find_first_day(connection, repository.scope, latest_to_begin) or first_day
    is_comparable = _covers(complete_from, selection.period.previous)
    return RepositoryUsage(
        full_name=repository.full_name,
        first_day=first_day,
        complete_from=complete_from,
        days=list_daily_usage(connection, repository, selection),
        previous=sum_usage(list_daily_usage(connection, repository, selection.previous)) if is_comparable else None,
    )


def list_branches(connection: Connection, repository: StoredRepository, selection: Selection) -> list[str]:
    """Those to choose from: the default branch, then the busiest."""
    busiest = store.list_busiest_branches(connection, repository.scope, selection.period, LISTED_BRANCHES)
    return list(dict.fromkeys([repository.default_branch, *busiest]))


def list_daily_usage(
    connection: Connection, repository: StoredRepository, selection: Selection, series: int | None = None
) -> list[DailyUsage]:
    price_of = cache(lambda labels: price_or_list_price(labels, repository.config.prices))
    return [
        replace(day, usage=day.usage.at_price(price_of(day.labels)))
        for day in store.sum_days_by_runner(connection, repository.scope, selection, series)
    ]


def complete_jobs(
    connection: Connection, repository: StoredRepository, selection: Selection, jobs: list[JobUsage]
) -> list[JobUsage]:
    """With their costs, and with what they usually take in this period and took in the one before."""
    scope, wanted = repository.scope, {job.series for job in jobs}
    earlier = [job for job in totals.sum_by_job(connection, scope, selection.previous) if job.series in wanted]
    before = {
        job.series: job.usual_seconds
        for job in totals.add_usual_seconds(connection, scope, selection.previous, earlier)
    }
    return [
        replace(
            job,
            usage=job.usage.at_price(price_or_list_price(job.labels, repository.config.prices)),
            previous_usual_seconds=before.get(job.series),
        )
        for job in totals.add_usual_seconds(connection, scope, selection, jobs)
    ]


def _covers(first_day: date | None, period: Period) -> bool:
    return first_day is not None and first_day <= period.first_day + timedelta(days=period.days * UNCOVERED_SHARE)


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


def note_short_history(complete_from: date | None) -> Notice:
    when = f"before {format_day(complete_from)}" if complete_from else "earlier"
    return Notice(f"Runs from {when} may be missing, so totals are not compared with the period before.")
