"""Runner time, cost and waits of a repository."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from functools import cache
from typing import Any

from bot.analysis.cost import price_or_list_price
from bot.model.period import Period
from bot.model.usage import PULL_REQUESTS, DailyUsage, GreenWait, JobUsage, Selection, Usage, sum_usage
from bot.store.database import Connection
from bot.store.repositories import StoredRepository
from bot.web import history
from bot.web.dashboard import store as usage
from bot.web.dashboard.analysis.waits import measure_green_waits
from bot.web.dashboard.model import RepositoryDetails, RepositoryUsage

LISTED_BRANCHES = 20
UNCOVERED_SHARE = 0.1  # a history that starts this far into a period still covers it: its first days may be idle


def summarise_usage(connection: Connection, repository: StoredRepository, selection: Selection) -> RepositoryUsage:
    first_day = usage.find_first_day(connection, repository.scope)
    # Baselines are fetched from long before the App was installed, but hardly any runs of pull requests are.
    latest_to_begin = PULL_REQUESTS if selection.branch is None else selection.branch
    complete_from = usage.find_first_day(connection, repository.scope, latest_to_begin) or first_day
    is_comparable = _covers(complete_from, selection.period.previous)
    return RepositoryUsage(
        full_name=repository.full_name,
        first_day=first_day,
        complete_from=complete_from,
        days=list_daily_usage(connection, repository, selection),
        previous=sum_usage(list_daily_usage(connection, repository, selection.previous)) if is_comparable else None,
    )


def describe_repository(
    connection: Connection, repository: StoredRepository, selection: Selection
) -> RepositoryDetails:
    summary = summarise_usage(connection, repository, selection)
    runners = {day.labels for day in summary.days}
    return RepositoryDetails(
        usage=summary,
        jobs=_list_job_usage(connection, repository, selection),
        waits=list_waits(connection, repository, selection),
        previous_waits=list_waits(connection, repository, selection.previous) if summary.previous else [],
        prices={labels: price_or_list_price(labels, repository.config.prices) for labels in runners},
    )


def list_branches(connection: Connection, repository: StoredRepository, selection: Selection) -> list[str]:
    """Those to choose from: the default branch, then the busiest."""
    busiest = usage.list_busiest_branches(connection, repository.scope, selection.period, LISTED_BRANCHES)
    return list(dict.fromkeys([repository.default_branch, *busiest]))


def list_waits(connection: Connection, repository: StoredRepository, selection: Selection) -> list[GreenWait]:
    return measure_green_waits(usage.list_attempt_outcomes(connection, repository.scope, selection))


def list_daily_usage(
    connection: Connection, repository: StoredRepository, selection: Selection, series: int | None = None
) -> list[DailyUsage]:
    price_of = cache(lambda labels: price_or_list_price(labels, repository.config.prices))
    return [
        DailyUsage(day, labels, _price_totals(totals, price_of(labels)))
        for day, labels, totals in usage.sum_days_by_runner(connection, repository.scope, selection, series)
    ]


def _list_job_usage(connection: Connection, repository: StoredRepository, selection: Selection) -> Sequence[JobUsage]:
    current, _ = history.list_jobs(connection, repository.scope, selection.period, selection.branch)
    previous, _ = history.list_jobs(connection, repository.scope, selection.period.previous, selection.branch)
    usual_before = {job.totals.series: job.usual_seconds for job in previous}
    return [
        JobUsage(
            series=job.totals.series,
            workflow_id=job.totals.workflow_id,
            workflow=job.totals.workflow,
            name=job.totals.name,
            labels=job.totals.labels,
            usage=_price_totals(vars(job.totals), price_or_list_price(job.totals.labels, repository.config.prices)),
            usual_seconds=job.usual_seconds,
            previous_usual_seconds=usual_before.get(job.totals.series),
        )
        for job in current
    ]


def _price_totals(totals: Mapping[str, Any], price: float | None) -> Usage:
    return Usage(
        **{name: totals[name] for name in usage.USAGE_COLUMNS},
        dollars=totals["billable_minutes"] * (price or 0),
        unpriced_seconds=totals["seconds"] if price is None else 0,
    )


def _covers(first_day: date | None, period: Period) -> bool:
    return first_day is not None and first_day <= period.first_day + timedelta(days=period.days * UNCOVERED_SHARE)
