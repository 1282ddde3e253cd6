"""Causes of failure that re-runs have cured."""

from collections.abc import Sequence

from bot.model.period import Period
from bot.model.usage import Flake, FlakyTotal, Selection
from bot.render.html.labels import name_jobs
from bot.render.text import join_with_dots, pluralise
from bot.store import totals
from bot.store.database import Connection
from bot.store.repositories import StoredRepository
from bot.web.dashboard import store
from bot.web.dashboard.layout import Figure, Figures, Location, Page
from bot.web.dashboard.pages.runs import LISTED_FAILURES, tabulate_failures
from bot.web.dashboard.pages.usage import FULL_PAGE_ROWS, describe_period, list_repository_column
from bot.web.dashboard.store import FailedExecution
from bot.web.dashboard.tables import Cell, Column, Table, count_cell, day_cell, format_hours, hours_cell

NO_FLAKES = "None found. A cause counts as flaky once a re-run of the same commit has cured it."


ListedFlake = tuple[str, Flake]  # with its repository's name


def list_flakes(
    connection: Connection, repositories: Sequence[StoredRepository], selection: Selection
) -> list[ListedFlake]:
    names = {one.scope.repository: one.full_name for one in repositories}
    found = totals.list_flakes(connection, [one.scope for one in repositories], selection)
    return [(names[flake.repository], flake) for flake in found]


def describe_flake(
    connection: Connection, repository: StoredRepository, selection: Selection, fingerprint: str, whole: bool = False
) -> tuple[Flake, list[FailedExecution]] | None:
    scope, limit = repository.scope, None if whole else LISTED_FAILURES + 1
    for flake in totals.list_flakes(connection, [scope], selection):
        if fingerprint in flake.fingerprints:
            return flake, store.list_failures(
                connection, scope, selection, limit, cured_fingerprints=flake.fingerprints
            )
    return None


def build_flakes_page(flakes: Sequence[ListedFlake], period: Period, at: Location) -> Page:
    table = tabulate_flakes("By wasted runner time", flakes, at, visible_rows=FULL_PAGE_ROWS)
    return Page("Flaky causes", [table], describe_period(period))


def tabulate_flakes(
    title: str, flakes: Sequence[ListedFlake], at: Location, *, visible_rows: int
) -> Table[ListedFlake]:
    def url(repository: str, flake: Flake) -> str:
        return at.to_repository(repository).to_page(f"/flaky/{flake.latest.fingerprints[0]}").url()

    def jobs(repository: str, flake: Flake) -> Cell:
        names = [job.job for job in flake.jobs]
        only = at.to_repository(repository).job_url(flake.latest.series)
        return Cell(
            name_jobs(names), url=only if len(names) == 1 else url(repository, flake), full_text="; ".join(names)
        )

    ranked = sorted(flakes, key=lambda row: -row[1].wasted_seconds)
    most = ranked[0][1].wasted_seconds if ranked else 0
    columns: list[Column[ListedFlake]] = [
        *list_repository_column(at, lambda row: row[0]),
        Column("Job", lambda row: jobs(*row), "text"),
        Column("Cause", lambda row: Cell(row[1].latest.cause, is_code=True), "detail"),
        Column("Failures cured", lambda row: Cell(f"{row[1].executions:,}", row[1].executions, url(*row))),
        Column("Wasted", lambda row: hours_cell(row[1].wasted_seconds, most), unit="seconds"),
        Column("Last seen", lambda row: day_cell(row[1].latest.last_seen, row[1].latest.url), on_phone=False),
    ]
    return Table("flaky", title, columns, ranked, NO_FLAKES, visible_rows=visible_rows)


def build_flake_page(flake: Flake, failures: Sequence[FailedExecution], period: Period, at: Location) -> Page:
    columns: list[Column[FlakyTotal]] = [
        Column("Job", lambda job: Cell(job.job, url=at.job_url(job.series)), "text"),
        Column("Failures cured", lambda job: count_cell(job.executions)),
        Column("Wasted", lambda job: hours_cell(job.wasted_seconds, flake.jobs[0].wasted_seconds), unit="seconds"),
        Column("Last seen", lambda job: day_cell(job.last_seen, job.url), on_phone=False),
    ]
    figures = [
        Figure("Failures that a re-run cured", f"{flake.executions:,}", note=f"in {pluralise(flake.runs, 'run')}"),
        Figure("Runner time wasted", format_hours(flake.wasted_seconds)),
    ]
    return Page(
        flake.latest.cause.partition("\n")[0],
        [Figures(figures), Table("jobs", "Jobs", columns, flake.jobs), tabulate_failures(failures, of_one_job=False)],
        join_with_dots("A flaky cause", describe_period(period)),
    )
