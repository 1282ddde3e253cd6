"""The repositories that a person can see, side by side."""

from collections.abc import Sequence

from bot.model.period import Period
from bot.model.usage import Usage
from bot.web.dashboard.charts import chart_stacked_time
from bot.web.dashboard.layout import Block, Figure, Figures, Location, Notice, Page
from bot.web.dashboard.pages.flaky import ListedFlake, tabulate_flakes
from bot.web.dashboard.pages.shifts import ListedShift, tabulate_shifts
from bot.web.dashboard.pages.states import build_no_runs_page
from bot.web.dashboard.pages.usage import (
    COST_NOTE,
    RepositoryUsage,
    describe_period,
    list_repository_column,
    list_usage_figures,
    note_short_history,
)
from bot.web.dashboard.tables import (
    Column,
    Table,
    change_cell,
    count_cell,
    failure_rate_cell,
    format_hours,
    hours_cell,
    list_cost_columns,
)

HIGHLIGHTS = 5


def build_organisation_page(
    repositories: Sequence[RepositoryUsage],
    shifts: Sequence[ListedShift],
    flakes: Sequence[ListedFlake],
    period: Period,
    at: Location,
) -> Page:
    owners = {repository.full_name.partition("/")[0] for repository in repositories}
    title = owners.pop() if len(owners) == 1 else at.owner or "All repositories"
    if not any(repository.total.runs for repository in repositories):
        return build_no_runs_page(title, repositories, period, at)

    ranked = sorted(repositories, key=lambda one: -one.total.seconds)
    total = sum((one.total for one in ranked), Usage())
    previous = sum((one.previous for one in ranked if one.previous), Usage())
    gaps = _note_gaps(ranked, previous)
    slowdowns = [shift for shift in shifts if shift.found.kind == "slowdown" and not shift.found.recovered]
    weekly = sum(shift.found.weekly_seconds for shift in slowdowns)
    slowdown_note = f"{format_hours(weekly)} more a week" if slowdowns else ""
    largest_shifts = sorted(shifts, key=lambda shift: -abs(shift.found.weekly_seconds))
    blocks: list[Block] = [
        *gaps,
        Figures(
            [
                *list_usage_figures(total, None if gaps else previous),
                Figure("New lasting slowdowns", str(len(slowdowns)), note=slowdown_note),
            ]
        ),
        _tabulate_repositories(ranked, at),
        chart_stacked_time("Runner time a day", {one.full_name: one.seconds_by_day for one in ranked}, period),
        tabulate_shifts("Largest shifts", largest_shifts, at, visible_rows=HIGHLIGHTS, brief=True),
        tabulate_flakes("Costliest flaky causes", flakes, at, visible_rows=HIGHLIGHTS),
    ]
    return Page(title, blocks, describe_period(period))


def _note_gaps(repositories: Sequence[RepositoryUsage], previous: Usage) -> list[Notice]:
    """A total can be compared with the period before only if all of it can."""
    recent = [one for one in repositories if one.total.runs and not one.previous]
    if not recent:
        return []
    if not previous.seconds:
        return [note_short_history(min(filter(None, (one.complete_from for one in recent)), default=None))]
    rest = sum(one.total.seconds for one in repositories if one.previous)
    which = recent[0].full_name if len(recent) == 1 else f"{len(recent):,} repositories"
    return [
        Notice(
            f"The history of {which} does not cover the period before, so the totals are not compared with it. "
            f"The rest went from {format_hours(previous.seconds)} to {format_hours(rest)} of runner time."
        )
    ]


def _tabulate_repositories(ranked: Sequence[RepositoryUsage], at: Location) -> Table[RepositoryUsage]:
    def previous(one: RepositoryUsage) -> Usage:
        return one.previous or Usage()

    columns: list[Column[RepositoryUsage]] = [
        *list_repository_column(at, lambda one: one.full_name),
        Column("Runner time", lambda one: hours_cell(one.total.seconds, ranked[0].total.seconds), unit="seconds"),
        Column("Change", lambda one: change_cell(one.total.seconds, previous(one).seconds), unit="%"),
        *list_cost_columns(lambda one: one.total),
        Column(
            "Cost change", lambda one: change_cell(one.total.dollars, previous(one).dollars), unit="%", on_phone=False
        ),
        Column("Jobs run", lambda one: count_cell(one.total.runs), on_phone=False),
        Column("Failed", lambda one: failure_rate_cell(one.total), unit="% of jobs", on_phone=False),
    ]
    note = f"Changes are against the period before, for repositories whose history covers it. {COST_NOTE}"
    return Table("repositories", "Repositories", columns, ranked, note=note, visible_rows=15)
