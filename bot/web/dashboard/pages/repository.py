"""Where one repository's time and money go."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

from bot.analysis.cost import price_or_list_price
from bot.analysis.waits import GreenWait, measure_green_waits, percentile
from bot.model.options import MIN_BASELINE_RUNS
from bot.model.period import Period
from bot.model.usage import (
    DailyUsage,
    JobUsage,
    Selection,
    Usage,
    sum_usage_by,
)
from bot.render.figures import duration
from bot.render.html.charts import Chart, choose_time_unit
from bot.render.text import pluralise
from bot.store import totals
from bot.store.database import Connection
from bot.store.repositories import StoredRepository
from bot.web.dashboard import store
from bot.web.dashboard.charts import DOLLARS, PERCENT, DailySeries, chart_days
from bot.web.dashboard.layout import Block, Figure, Figures, Link, Location, Notice, Page, SideBySide
from bot.web.dashboard.pages.heat_maps import build_heat_maps, find_dropped_jobs
from bot.web.dashboard.pages.states import explain_no_runs
from bot.web.dashboard.pages.usage import (
    COST_NOTE,
    RepositoryUsage,
    complete_jobs,
    describe_period,
    format_day,
    list_usage_columns,
    list_usage_figures,
    note_short_history,
    summarise_usage,
)
from bot.web.dashboard.tables import (
    Cell,
    Column,
    Table,
    change_cell,
    count_cell,
    duration_cell,
    format_share,
    hours_cell,
    list_cost_columns,
)

CHARTED_RUNNERS = 5
MAX_WAITED_RUNS = 1500
WAIT_PERCENTILES = {50: "median", 90: "90th percentile"}

Runner = tuple[tuple[str, ...], Usage]


@dataclass(frozen=True, slots=True)
class Waits:
    commits: Sequence[GreenWait]
    share: float = 1  # of all the period's commits; less where they are a sample


@dataclass(frozen=True, slots=True, kw_only=True)
class RepositoryDetails:
    usage: RepositoryUsage
    days: Sequence[DailyUsage]
    jobs: Sequence[JobUsage]  # most runner time first
    dropped: Mapping[int, date]  # by series, the last day of each job that its workflow no longer runs
    waits: Waits
    previous_waits: Waits
    prices: Mapping[tuple[str, ...], float | None]  # for a minute, by runner labels


def describe_repository(
    connection: Connection, repository: StoredRepository, selection: Selection
) -> RepositoryDetails:
    scope = repository.scope
    [summary] = summarise_usage(connection, [repository], selection)
    days = store.sum_days_by_runner(connection, scope, selection)
    runners = {day.labels for day in days}
    prices = {labels: price_or_list_price(labels, repository.config.prices) for labels in runners}
    jobs = complete_jobs(connection, repository, selection, totals.sum_by_job(connection, scope, selection))
    return RepositoryDetails(
        usage=summary,
        days=[replace(day, usage=day.usage.at_price(prices[day.labels])) for day in days],
        jobs=jobs,
        dropped=find_dropped_jobs(
            jobs, store.list_days_of_jobs(connection, scope, selection, repository.default_branch)
        ),
        waits=measure_waits(connection, repository, selection),
        previous_waits=measure_waits(connection, repository, selection.previous) if summary.previous else Waits([]),
        prices=prices,
    )


def measure_waits(connection: Connection, repository: StoredRepository, selection: Selection) -> Waits:
    attempts, share = store.sample_attempts(connection, repository.scope, selection, MAX_WAITED_RUNS)
    return Waits(measure_green_waits(attempts), share)


def build_repository_page(
    details: RepositoryDetails, url: str, period: Period, at: Location, of_features: Sequence[Block] = ()
) -> Page:
    usage, link = details.usage, Link("Actions on GitHub", f"{url}/actions")
    if not details.jobs:
        return Page(usage.full_name, [explain_no_runs(usage.first_day, at)], describe_period(period), link)

    total, days = usage.total, sum_usage_by(details.days, lambda day: day.day)
    runners = sorted(sum_usage_by(details.days, lambda day: day.labels).items(), key=lambda runner: -runner[1].seconds)
    time, cost, failures = list_usage_figures(total, usage.previous)
    blocks: list[Block] = [
        *_note_gaps(details),
        Figures([time, cost, *_list_wait_figures(details), failures]),
        SideBySide([_chart_runner_time(days, period), _chart_cost(days, period)]),
        SideBySide(
            [
                _chart_waits(details.waits.commits, period),
                _chart_queueing(details.days, runners, period),
                _chart_failure_rate(days, period),
            ]
        ),
        *of_features,
        SideBySide([_tabulate_spending(details, total), _tabulate_runners(runners, details.prices)]),
        *build_heat_maps(details.jobs, details.dropped, at),
        _tabulate_workflows(details.jobs, details.dropped),
        _tabulate_jobs(details.jobs, details.dropped, at),
    ]
    against = ", against the period before" if usage.previous else ""
    return Page(usage.full_name, blocks, describe_period(period) + against, link)


def _note_gaps(details: RepositoryDetails) -> list[Notice]:
    most = max(job.usage.successes for job in details.jobs)
    if most < MIN_BASELINE_RUNS:
        return [
            Notice(
                f"Too little data: no job succeeded more than {pluralise(most, 'time')} in this selection. "
                f"The totals hold, but it takes {MIN_BASELINE_RUNS} runs to know what is usual."
            )
        ]
    return [] if details.usage.previous else [note_short_history(details.usage.complete_from)]


def _list_wait_figures(details: RepositoryDetails) -> list[Figure]:
    now, before = ([wait.seconds for wait in waits.commits] for waits in (details.waits, details.previous_waits))
    is_comparable = min(len(now), len(before)) >= MIN_BASELINE_RUNS
    if not now:
        return [Figure("Wait for green", "–", note="no stored commit turned green")]
    return [
        Figure(
            f"Wait for green, {name}",
            duration(percentile(now, percent)),
            change_cell(percentile(now, percent), percentile(before, percent) if is_comparable else None),
            f"of {'a sample of ' if details.waits.share < 1 else ''}{pluralise(len(now), 'commit')}",
        )
        for percent, name in WAIT_PERCENTILES.items()
    ]


def _chart_runner_time(days: Mapping[date, Usage], period: Period) -> Chart:
    succeeded = {day: usage.seconds - usage.failed_seconds - usage.cancelled_seconds for day, usage in days.items()}
    series = [
        DailySeries("succeeded", succeeded, "blue"),
        DailySeries("failed", {day: usage.failed_seconds for day, usage in days.items()}, "red"),
        DailySeries("cancelled", {day: usage.cancelled_seconds for day, usage in days.items()}, "grey"),
    ]
    unit = choose_time_unit(max(usage.seconds for usage in days.values()))
    return chart_days("Runner time a day", series, period, unit, stacked=True)


def _chart_cost(days: Mapping[date, Usage], period: Period) -> Chart:
    dollars = {day: usage.dollars for day, usage in days.items() if usage.dollars}
    return chart_days("Estimated cost a day", [DailySeries("estimate", dollars, "teal")], period, DOLLARS, stacked=True)


def _chart_waits(waits: Sequence[GreenWait], period: Period) -> Chart:
    by_day = defaultdict(list)
    for wait in waits:
        by_day[wait.started.date()].append(wait.seconds)
    series = [
        DailySeries(name, {day: percentile(seconds, percent) for day, seconds in by_day.items()})
        for percent, name in WAIT_PERCENTILES.items()
    ]
    return _chart_durations("Wait for green", series, period)


def _chart_queueing(days: Sequence[DailyUsage], runners: Sequence[Runner], period: Period) -> Chart:
    most_queued = sorted(runners, key=lambda runner: -runner[1].queued_seconds)[:CHARTED_RUNNERS]
    series = [
        DailySeries(_name_runner(labels), {day.day: day.usage.mean_queued or 0 for day in days if day.labels == labels})
        for labels, _ in most_queued
    ]
    return _chart_durations("Mean time queued", series, period)


def _chart_durations(title: str, series: Sequence[DailySeries], period: Period) -> Chart:
    longest = max((seconds for one in series for seconds in one.values.values()), default=0)
    return chart_days(title, series, period, choose_time_unit(longest))


def _chart_failure_rate(days: Mapping[date, Usage], period: Period) -> Chart:
    rates = {day: usage.failure_rate for day, usage in days.items() if usage.failure_rate is not None}
    return chart_days("Failure rate of jobs", [DailySeries("failed", rates, "red")], period, PERCENT)


def _name_runner(labels: Sequence[str]) -> str:
    return ", ".join(labels) or "(no label)"


def _tabulate_spending(details: RepositoryDetails, total: Usage) -> Table[str]:
    kinds = {"Failed jobs": "failed_seconds", "Cancelled jobs": "cancelled_seconds", "Re-run jobs": "rerun_seconds"}

    def seconds(kind: str, usage: Usage | None) -> float:
        return getattr(usage, kinds[kind]) if usage else 0

    def share(kind: str) -> Cell:
        part = seconds(kind, total) / total.seconds if total.seconds else 0
        return Cell(format_share(part), 100 * part)

    def spent_on(kind: str) -> Usage:
        """Billable minutes are not kept by conclusion, so each job's cost is divided as its time is."""
        spent = Usage()
        for usage in (job.usage for job in details.jobs if job.usage.seconds):
            part = seconds(kind, usage)
            unpriced = part if usage.unpriced_seconds else 0
            spent += Usage(seconds=part, dollars=usage.dollars * part / usage.seconds, unpriced_seconds=unpriced)
        return spent

    columns: list[Column[str]] = [
        Column("Spent on", Cell, "label"),
        Column("Runner time", lambda kind: hours_cell(seconds(kind, total)), unit="seconds"),
        Column("Share", share, unit="%"),
        Column(
            "Change",
            lambda kind: change_cell(seconds(kind, total), seconds(kind, details.usage.previous)),
            unit="%",
            on_phone=False,
        ),
        *list_cost_columns(spent_on),
    ]
    note = "A re-run that failed or was cancelled counts in both rows."
    return Table("spending", "Failed, cancelled and re-run", columns, list(kinds), note=note)


def _tabulate_runners(runners: Sequence[Runner], prices: Mapping[tuple[str, ...], float | None]) -> Table[Runner]:
    def price(runner: Runner) -> Cell:
        amount = prices[runner[0]]
        return (
            Cell()
            if amount is None
            else Cell(f"${amount:.3f}" if round(amount, 3) == amount else f"${amount:f}".rstrip("0"), amount)
        )

    columns: list[Column[Runner]] = [
        Column("Labels", lambda runner: Cell(_name_runner(runner[0])), "text"),
        Column("Mean queued", lambda runner: duration_cell(runner[1].mean_queued), unit="seconds"),
        Column("Runner time", lambda runner: hours_cell(runner[1].seconds), unit="seconds"),
        Column("A minute", price, unit="USD", on_phone=False),
        *list_cost_columns(lambda runner: runner[1]),
    ]
    return Table("runners", "Runners", columns, runners, note=COST_NOTE, visible_rows=CHARTED_RUNNERS)


def _tabulate_workflows(jobs: Sequence[JobUsage], dropped: Mapping[int, date]) -> Table[tuple[list[JobUsage], Usage]]:
    members = defaultdict(list)
    for job in jobs:
        members[job.workflow_id].append(job)
    rows = [(own, sum((job.usage for job in own), Usage())) for own in members.values()]
    rows.sort(key=lambda row: -row[1].seconds)
    columns: list[Column[tuple[list[JobUsage], Usage]]] = [
        Column("Workflow", lambda row: Cell(row[0][0].workflow), "text"),
        Column("Jobs", lambda row: count_cell(sum(job.series not in dropped for job in row[0]))),
        Column("Jobs run", lambda row: count_cell(row[1].runs), on_phone=False),
        Column("Runner time", lambda row: hours_cell(row[1].seconds, rows[0][1].seconds), unit="seconds"),
    ]
    return Table("workflows", "Workflows", columns + list_usage_columns(lambda row: row[1]), rows, is_searchable=True)


def _tabulate_jobs(jobs: Sequence[JobUsage], dropped: Mapping[int, date], at: Location) -> Table[JobUsage]:
    def name(job: JobUsage) -> Cell:
        remark = f"not run since {format_day(dropped[job.series])}" if job.series in dropped else ""
        return Cell(job.name, url=at.job_url(job.series), remark=remark)

    columns: list[Column[JobUsage]] = [
        Column("Job", name, "text"),
        Column("Not run since", lambda job: Cell(str(dropped.get(job.series, ""))), only_in_csv=True),
        Column("Workflow", lambda job: Cell(job.workflow, tone="muted"), "text", on_phone=False),
        Column("Runner", lambda job: Cell(_name_runner(job.labels), tone="muted"), "text", on_phone=False),
        Column("Runs", lambda job: count_cell(job.usage.runs), on_phone=False),
        Column("Usually", lambda job: duration_cell(job.usual_seconds), unit="seconds"),
        Column(
            "Change", lambda job: change_cell(job.usual_seconds, job.previous_usual_seconds), unit="%", on_phone=False
        ),
        Column("Runner time", lambda job: hours_cell(job.usage.seconds, jobs[0].usage.seconds), unit="seconds"),
    ]
    note = "“Usually” is the median of the latest successes in the period, and its change is against the period before."
    columns += list_usage_columns(lambda job: job.usage)
    return Table("jobs", "Jobs", columns, jobs, note=note, visible_rows=15, is_searchable=True)
