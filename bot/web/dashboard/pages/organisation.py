"""The repositories that a person can see, side by side."""

from collections.abc import Sequence
from typing import NamedTuple

from bot.model.period import Period
from bot.model.usage import Usage, sum_usage
from bot.web.dashboard.charts import chart_stacked_time
from bot.web.dashboard.layout import Block, Figure, Figures, Location, Page
from bot.web.dashboard.pages.findings import ListedFlake, ListedShift, tabulate_flakes, tabulate_shifts
from bot.web.dashboard.pages.states import build_no_runs_page
from bot.web.dashboard.pages.usage import (
    COST_NOTE,
    RepositoryUsage,
    describe_period,
    list_usage_figures,
    note_short_history,
    sum_by_day,
)
from bot.web.dashboard.tables import (
    Cell,
    Column,
    Table,
    change_cell,
    cost_cell,
    count_cell,
    failure_rate_cell,
    hours_cell,
)

HIGHLIGHTS = 5


class Row(NamedTuple):
    repository: RepositoryUsage
    total: Usage


def build_organisation_page(
    repositories: Sequence[RepositoryUsage],
    shifts: Sequence[ListedShift],
    flakes: Sequence[ListedFlake],
    period: Period,
    at: Location,
) -> Page:
    owners = {repository.full_name.partition("/")[0] for repository in repositories}
    title = owners.pop() if len(owners) == 1 else at.owner or "All repositories"
    if not any(repository.days for repository in repositories):
        return build_no_runs_page(title, repositories, period, at)

    rows = sorted((Row(one, sum_usage(one.days)) for one in repositories), key=lambda row: -row.total.seconds)
    total = sum((usage for _, usage in rows), Usage())
    comparable = [(usage, one.previous) for one, usage in rows if one.previous]
    compared = sum((now for now, _ in comparable), Usage()), sum((before for _, before in comparable), Usage())
    slowdowns = [shift for shift in shifts if shift.found.kind == "slowdown" and not shift.found.recovered]
    weekly = sum(shift.found.weekly_seconds for shift in slowdowns)
    by_repository = {
        one.full_name: {day: usage.seconds for day, usage in sum_by_day(one.days).items()} for one, _ in rows
    }
    slowdown_note = f"{hours_cell(weekly).text} more a week" if slowdowns else ""
    largest_shifts = sorted(shifts, key=lambda shift: -abs(shift.found.weekly_seconds))
    blocks: list[Block] = [
        *([] if comparable else [note_short_history(min(filter(None, (one.complete_from for one in repositories))))]),
        Figures(
            [
                *list_usage_figures(total, compared),
                Figure("New lasting slowdowns", str(len(slowdowns)), note=slowdown_note),
            ]
        ),
        _tabulate_repositories(rows, at),
        chart_stacked_time("Runner time a day", by_repository, period),
        tabulate_shifts("Largest shifts", largest_shifts, at, visible_rows=HIGHLIGHTS, brief=True),
        tabulate_flakes("Costliest flaky causes", flakes, at, visible_rows=HIGHLIGHTS),
    ]
    return Page(title, blocks, describe_period(period))


def _tabulate_repositories(rows: Sequence[Row], at: Location) -> Table[Row]:
    def name(row: Row) -> Cell:
        return Cell(row.repository.full_name, url=at.to_repository(row.repository.full_name).url())

    def previous(row: Row) -> Usage:
        return row.repository.previous or Usage()

    columns: list[Column[Row]] = [
        Column("Repository", name, "text"),
        Column("Runner time", lambda row: hours_cell(row.total.seconds, rows[0].total.seconds), unit="seconds"),
        Column("Change", lambda row: change_cell(row.total.seconds, previous(row).seconds), unit="%"),
        Column("Est. cost", lambda row: cost_cell(row.total), unit="USD"),
        Column(
            "Cost change", lambda row: change_cell(row.total.dollars, previous(row).dollars), unit="%", on_phone=False
        ),
        Column("Jobs run", lambda row: count_cell(row.total.runs), on_phone=False),
        Column("Failed", lambda row: failure_rate_cell(row.total), unit="% of jobs", on_phone=False),
    ]
    note = f"Changes are against the period before, for repositories whose history covers it. {COST_NOTE}"
    return Table("repositories", "Repositories", columns, rows, note=note, visible_rows=15)
