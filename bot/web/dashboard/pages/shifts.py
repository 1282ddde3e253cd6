"""Lasting slowdowns and speed-ups of base branches."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.analysis.cost import price_or_list_price
from bot.model.branch_shift import BLAME_SENTENCES, BranchShift
from bot.model.period import Period
from bot.model.shift import Shift, ShiftedJob
from bot.model.usage import PULL_REQUESTS, Selection
from bot.render.figures import day
from bot.render.html.labels import link_commits, name_jobs, name_shifted_steps
from bot.store import shifts
from bot.store.database import Connection
from bot.store.history import series_id
from bot.store.repositories import StoredRepository
from bot.web.dashboard import store
from bot.web.dashboard.layout import Location, Page
from bot.web.dashboard.pages.usage import COST_NOTE, FULL_PAGE_ROWS, describe_period, list_repository_column
from bot.web.dashboard.tables import (
    Cell,
    Column,
    Table,
    change_cell,
    day_cell,
    duration_cell,
    format_dollars,
    format_hours,
)

SHIFT_NOTE = (
    "A shift is a lasting change in how long jobs take on a base branch. "
    "Weekly figures are for all its jobs, at their present rate of runs on all branches."
)
NO_SHIFTS = (
    "None found. Only base branches have shifts, and finding one takes several runs before it and several after."
)


@dataclass(frozen=True, slots=True)
class ListedShift:
    repository: str
    repository_url: str
    found: BranchShift
    job: ShiftedJob  # the one that the page is about, or else the one that moved most
    series: int  # of that job
    weekly_dollars: float | None  # None unless all its jobs have a price


def list_shifts(
    connection: Connection, repositories: Sequence[StoredRepository], selection: Selection
) -> list[ListedShift]:
    if selection.branch == PULL_REQUESTS:
        return []
    shifted = store.find_repositories_with_shifts(connection, [one.scope for one in repositories], selection.period)
    return [
        describe_shift(repository, found)
        for repository in repositories
        if repository.scope.repository in shifted
        for found in shifts.in_period(connection, repository.scope, selection.period, branch=selection.branch)
    ]


def describe_shift(repository: StoredRepository, found: BranchShift, series: int | None = None) -> ListedShift:
    jobs = found.shift.jobs
    shown = max(jobs, key=lambda job: (series_id(job.key) == series, abs(job.after - job.before)))
    prices = [price_or_list_price(job.key.labels, repository.config.prices) for job in jobs]
    dollars_a_run = sum((job.after - job.before) / 60 * (price or 0) for job, price in zip(jobs, prices, strict=True))
    runs_a_week = found.weekly_seconds / found.shift.extra if found.shift.extra else 0
    return ListedShift(
        repository.full_name,
        repository.url,
        found,
        job=shown,
        series=series_id(shown.key),
        weekly_dollars=None if None in prices else dollars_a_run * runs_a_week,
    )


def build_shifts_page(shifts: Sequence[ListedShift], period: Period, at: Location) -> Page:
    newest = sorted(shifts, key=lambda shift: shift.found.began, reverse=True)
    slower = [shift for shift in newest if shift.found.kind == "slowdown"]
    faster = [shift for shift in newest if shift.found.kind != "slowdown"]
    tables = [
        tabulate_shifts("Slowdowns", slower, at, name="slowdowns", visible_rows=FULL_PAGE_ROWS),
        tabulate_shifts("Speed-ups and recoveries", faster, at, name="speedups", brief=True),
    ]
    return Page("Shifts", tables, describe_period(period))


def tabulate_shifts(
    title: str,
    shifts: Sequence[ListedShift],
    at: Location,
    *,
    name: str = "shifts",
    visible_rows: int = 10,
    brief: bool = False,
    of_one_job: bool = False,
) -> Table[ListedShift]:
    """A `brief` table leaves out why a pull request is to blame, or none is."""

    def moved(listed: ListedShift) -> Shift | ShiftedJob:
        return listed.job if of_one_job else listed.found.shift

    def step(listed: ListedShift) -> Cell:
        return Cell((listed.job.step or "") if of_one_job else name_shifted_steps(listed.found.shift))

    columns: list[Column[ListedShift]] = [
        Column("Began", lambda shift: day_cell(shift.found.began, shift.found.run_url), "label"),
        *list_repository_column(at, lambda shift: shift.repository),
        Column("Jobs", lambda shift: _jobs_cell(shift, at), "text"),
        Column("Step", step, "detail"),
        Column("Branch", lambda shift: Cell(shift.found.branch), "text", on_phone=False),
        Column("Before", lambda shift: duration_cell(moved(shift).before), unit="seconds", on_phone=False),
        Column("After", lambda shift: duration_cell(moved(shift).after), unit="seconds", on_phone=False),
        Column("Change", lambda shift: change_cell(moved(shift).after, moved(shift).before), unit="%"),
        Column("A week", _weekly_time_cell, unit="seconds", on_phone=False),
        Column("Est. cost", _weekly_cost_cell, unit="USD a week", on_phone=False),
        Column("Commits", _commits_cell, "label", on_phone=False),
        Column("Merge", lambda shift: _pull_cell(shift, at), "label"),
    ]
    if not brief:
        columns.append(Column("Evidence", _evidence_cell, "detail"))
    whose = "this job's" if of_one_job else "the mean of its jobs"
    note = "" if brief else f"{SHIFT_NOTE} Before and after are {whose}. {COST_NOTE}"
    return Table(name, title, columns, shifts, NO_SHIFTS, note, visible_rows)


def _jobs_cell(listed: ListedShift, at: Location) -> Cell:
    names = [job.name for job in listed.found.shift.jobs]
    return Cell(
        name_jobs(names),
        url=at.to_repository(listed.repository).job_url(listed.series),
        full_text="; ".join(names),
    )


def _weekly_time_cell(listed: ListedShift) -> Cell:
    seconds = listed.found.weekly_seconds
    return Cell(f"{'−' if seconds < 0 else '+'}{format_hours(seconds)}", seconds)


def _weekly_cost_cell(listed: ListedShift) -> Cell:
    if (amount := listed.weekly_dollars) is None:
        return Cell("no price", tone="muted")
    return Cell(f"{'−' if amount < 0 else '+'}{format_dollars(abs(amount))}", amount)


def _commits_cell(listed: ListedShift) -> Cell:
    label, url = link_commits(listed.found.commits, listed.repository_url)
    return Cell(label, url=url, full_text=" ".join(listed.found.commits), is_code=True)


def _pull_cell(listed: ListedShift, at: Location) -> Cell:
    if pull := listed.found.pull:
        return Cell(f"#{pull}", pull, at.to_repository(listed.repository).pull_url(pull))
    return Cell("none to blame" if listed.found.blame else "", tone="muted")


def _evidence_cell(listed: ListedShift) -> Cell:
    found = listed.found
    recovery = f" It recovered on {day(found.recovered)}." if found.recovered else ""
    return Cell((BLAME_SENTENCES[found.blame] if found.blame else "") + recovery, tone="muted")
