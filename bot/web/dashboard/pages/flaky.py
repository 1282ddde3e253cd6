"""Causes of failure that re-runs have cured."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from bot.model.period import Period
from bot.model.usage import FlakyTotal, Selection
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


@dataclass(frozen=True, slots=True)
class Flake:
    """One cause in one repository."""

    repository: str
    jobs: Sequence[FlakyTotal]  # most wasted runner time first

    @property
    def latest(self) -> FlakyTotal:
        return max(self.jobs, key=lambda job: job.last_seen)

    @property
    def executions(self) -> int:
        return sum(job.executions for job in self.jobs)

    @property
    def wasted_seconds(self) -> float:
        return sum(job.wasted_seconds for job in self.jobs)


def list_flakes(connection: Connection, repositories: Sequence[StoredRepository], selection: Selection) -> list[Flake]:
    causes = defaultdict(list)
    for job in totals.sum_flaky_failures(connection, [one.scope for one in repositories], selection):
        causes[job.repository, job.fingerprint].append(job)
    names = {one.scope.repository: one.full_name for one in repositories}
    return [Flake(names[repository], jobs) for (repository, _), jobs in causes.items()]


def describe_flake(
    connection: Connection, repository: StoredRepository, selection: Selection, fingerprint: str, whole: bool = False
) -> tuple[Flake, list[FailedExecution]] | None:
    for flake in list_flakes(connection, [repository], selection):
        if flake.latest.fingerprint == fingerprint:
            stored = {one for job in flake.jobs for one in job.stored_fingerprints}
            limit = None if whole else LISTED_FAILURES + 1
            return flake, store.list_failures(connection, repository.scope, selection, limit, cured_fingerprints=stored)
    return None


def build_flakes_page(flakes: Sequence[Flake], period: Period, at: Location) -> Page:
    table = tabulate_flakes("By wasted runner time", flakes, at, visible_rows=FULL_PAGE_ROWS)
    return Page("Flaky causes", [table], describe_period(period))


def tabulate_flakes(title: str, flakes: Sequence[Flake], at: Location, *, visible_rows: int) -> Table[Flake]:
    def url(flake: Flake) -> str:
        return at.to_repository(flake.repository).to_page(f"/flaky/{flake.latest.fingerprint}").url()

    def jobs(flake: Flake) -> Cell:
        names = [job.job for job in flake.jobs]
        only = at.to_repository(flake.repository).job_url(flake.latest.series)
        return Cell(name_jobs(names), url=only if len(names) == 1 else url(flake), full_text="; ".join(names))

    ranked = sorted(flakes, key=lambda flake: -flake.wasted_seconds)
    most = ranked[0].wasted_seconds if ranked else 0
    columns: list[Column[Flake]] = [
        *list_repository_column(at, lambda flake: flake.repository),
        Column("Job", jobs, "text"),
        Column("Cause", lambda flake: Cell(flake.latest.cause, is_code=True), "detail"),
        Column("Cured by re-run", lambda flake: Cell(f"{flake.executions:,}", flake.executions, url(flake))),
        Column("Wasted", lambda flake: hours_cell(flake.wasted_seconds, most), unit="seconds"),
        Column("Last seen", lambda flake: day_cell(flake.latest.last_seen, flake.latest.url), on_phone=False),
    ]
    return Table("flaky", title, columns, ranked, NO_FLAKES, visible_rows=visible_rows)


def build_flake_page(flake: Flake, failures: Sequence[FailedExecution], period: Period, at: Location) -> Page:
    columns: list[Column[FlakyTotal]] = [
        Column("Job", lambda job: Cell(job.job, url=at.job_url(job.series)), "text"),
        Column("Cured by re-run", lambda job: count_cell(job.executions)),
        Column("Wasted", lambda job: hours_cell(job.wasted_seconds, flake.jobs[0].wasted_seconds), unit="seconds"),
        Column("Last seen", lambda job: day_cell(job.last_seen, job.url), on_phone=False),
    ]
    figures = [
        Figure("Failures that a re-run cured", f"{flake.executions:,}", note=f"in {pluralise(len(flake.jobs), 'job')}"),
        Figure("Runner time wasted", format_hours(flake.wasted_seconds)),
    ]
    return Page(
        flake.latest.cause.partition("\n")[0],
        [Figures(figures), Table("jobs", "Jobs", columns, flake.jobs), tabulate_failures(failures, of_one_job=False)],
        join_with_dots("A flaky cause", describe_period(period)),
    )
