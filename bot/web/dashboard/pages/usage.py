"""Runner time and cost, as several pages show them."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import TypeVar

from bot.analysis.cost import price_or_list_price
from bot.model.period import Period
from bot.model.usage import (
    PULL_REQUESTS,
    JobUsage,
    Selection,
    Usage,
)
from bot.render.figures import day as day_of
from bot.render.text import pluralise
from bot.store import totals
from bot.store.database import Connection
from bot.store.repositories import StoredRepository
from bot.web.dashboard import store
from bot.web.dashboard.layout import Figure, Location, Notice
from bot.web.dashboard.tables import (
    Cell,
    Column,
    change_cell,
    cost_cell,
    failure_rate_cell,
    format_hours,
    list_cost_columns,
)

LISTED_BRANCHES, FULL_PAGE_ROWS = 500, 50
UNCOVERED_SHARE = 0.1  # a history that starts this far into a period still covers it: its first days may be idle

T = TypeVar("T")

COST_NOTE = "Costs are estimates: billable minutes at the repository's prices, or else at GitHub's list prices."


@dataclass(frozen=True, slots=True, kw_only=True)
class RepositoryUsage:
    full_name: str
    first_day: date | None  # of its recorded history
    complete_from: date | None  # before it, runs of the selection are taken to be missing
    total: Usage
    previous: Usage | None  # None if the history does not cover the previous period
    seconds_by_day: Mapping[date, float]


def summarise_usage(
    connection: Connection, repositories: Sequence[StoredRepository], selection: Selection
) -> list[RepositoryUsage]:
    scopes = [one.scope for one in repositories]
    first_days = store.find_first_days(connection, scopes, None)
    # Baselines are fetched from long before the App was installed, but hardly any runs of pull requests are.
    latest_to_begin = PULL_REQUESTS if selection.branch is None else selection.branch
    begun = store.find_first_days(connection, scopes, latest_to_begin)
    now, before = (_sum_at_prices(connection, repositories, part) for part in (selection, selection.previous))
    days = store.sum_seconds_by_day(connection, scopes, selection)

    def summarise(full_name: str, id: int) -> RepositoryUsage:
        complete_from = begun.get(id) or first_days.get(id)
        return RepositoryUsage(
            full_name=full_name,
            first_day=first_days.get(id),
            complete_from=complete_from,
            total=now[id],
            previous=before[id] if _covers(complete_from, selection.period.previous) else None,
            seconds_by_day=days[id],
        )

    return [summarise(one.full_name, one.scope.repository) for one in repositories]


def _sum_at_prices(
    connection: Connection, repositories: Sequence[StoredRepository], selection: Selection
) -> defaultdict[int, Usage]:
    prices = {one.scope.repository: one.config.prices for one in repositories}
    sums: defaultdict[int, Usage] = defaultdict(Usage)
    for id, labels, usage in store.sum_by_runner(connection, [one.scope for one in repositories], selection):
        sums[id] += usage.at_price(price_or_list_price(labels, prices[id]))
    return sums


def list_branches(connection: Connection, repositories: Sequence[StoredRepository], selection: Selection) -> list[str]:
    """Those to choose from: the default branches, then the busiest."""
    scopes = [one.scope for one in repositories]
    busiest = store.list_busiest_branches(connection, scopes, selection.period, LISTED_BRANCHES)
    return list(dict.fromkeys([*(one.default_branch for one in repositories), *busiest]))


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


def list_usage_figures(total: Usage, previous: Usage | None = None, *, noun: str = "job") -> list[Figure]:
    before = previous or Usage()
    unpriced = f"{format_hours(total.unpriced_seconds)} has no price" if total.unpriced_seconds else ""
    failed = f"{format_hours(total.failed_seconds)} spent on them" if total.failures else ""
    return [
        Figure(
            "Runner time",
            format_hours(total.seconds),
            change_cell(total.seconds, before.seconds),
            pluralise(total.runs, noun),
        ),
        Figure("Estimated cost", cost_cell(total).text, change_cell(total.dollars, before.dollars), unpriced),
        Figure(f"{noun.title()}s that failed", failure_rate_cell(total).text or "–", note=failed),
    ]


def list_usage_columns(usage_of: Callable[[T], Usage]) -> list[Column[T]]:
    return [
        *list_cost_columns(usage_of),
        Column("Failed", lambda item: failure_rate_cell(usage_of(item)), unit="% of jobs", on_phone=False),
    ]


def list_repository_column(at: Location, name_of: Callable[[T], str]) -> list[Column[T]]:
    """Only a page about several repositories needs it."""

    def cell(item: T) -> Cell:
        return Cell(name_of(item), url=at.to_repository(name_of(item)).url())

    return [] if at.repo else [Column("Repository", cell, "text")]


def note_short_history(complete_from: date | None) -> Notice:
    when = f"before {format_day(complete_from)}" if complete_from else "earlier"
    return Notice(f"Runs from {when} may be missing, so totals are not compared with the period before.")
