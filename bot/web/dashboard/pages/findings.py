"""Shifts and flaky causes."""

from collections.abc import Sequence
from typing import TypeVar

from bot.model.branch_shift import BLAME_SENTENCES
from bot.model.period import Period
from bot.model.shift import Shift, ShiftedJob
from bot.render.figures import day
from bot.render.html.cells import (
    change_cell,
    count_cell,
    day_cell,
    duration_cell,
    format_dollars,
    format_hours,
    hours_cell,
)
from bot.render.html.labels import link_commits, name_jobs, name_shifted_steps
from bot.render.html.layout import Page
from bot.render.html.location import Location
from bot.render.html.tables import Cell, Column, Table
from bot.web.dashboard.model import ListedFlake, ListedShift
from bot.web.dashboard.pages.usage import COST_NOTE, describe_period

Listed = TypeVar("Listed", ListedShift, ListedFlake)

FULL_PAGE_ROWS = 50
SHIFT_NOTE = (
    "A shift is a lasting change in how long jobs take on a base branch. "
    "Weekly figures are for all its jobs, at their present rate of runs on all branches."
)
NO_SHIFTS = (
    "None found. Only base branches have shifts, and finding one takes several runs before it and several after."
)
NO_FLAKES = "None found. A cause counts as flaky once a re-run of the same commit has cured it."


def build_shifts_page(shifts: Sequence[ListedShift], period: Period, at: Location) -> Page:
    newest = sorted(shifts, key=lambda shift: shift.found.began, reverse=True)
    slower = [shift for shift in newest if shift.found.kind == "slowdown"]
    faster = [shift for shift in newest if shift.found.kind != "slowdown"]
    tables = [
        tabulate_shifts("Slowdowns", slower, at, name="slowdowns", visible_rows=FULL_PAGE_ROWS),
        tabulate_shifts("Speed-ups and recoveries", faster, at, name="speedups", brief=True),
    ]
    return Page("Shifts", tables, describe_period(period))


def build_flakes_page(flakes: Sequence[ListedFlake], period: Period, at: Location) -> Page:
    table = tabulate_flakes("By wasted runner time", flakes, at, visible_rows=FULL_PAGE_ROWS)
    return Page("Flaky causes", [table], describe_period(period))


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

    columns: list[Column[ListedShift]] = [
        Column("Began", lambda shift: day_cell(shift.found.began, shift.found.run_url), "label", on_phone=False),
        *_repository_column(at, ListedShift),
        Column("Jobs", lambda shift: _jobs_cell(shift, at), "text"),
        Column("Step", lambda shift: Cell(name_shifted_steps(shift.found.shift)), "text", on_phone=False),
        Column("Branch", lambda shift: Cell(shift.found.branch), "label", on_phone=False),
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


def tabulate_flakes(
    title: str, flakes: Sequence[ListedFlake], at: Location, *, visible_rows: int
) -> Table[ListedFlake]:
    ranked = sorted(flakes, key=lambda flake: -flake.found.wasted_seconds)
    columns: list[Column[ListedFlake]] = [
        *_repository_column(at, ListedFlake),
        Column(
            "Job",
            lambda flake: Cell(flake.found.job, url=at.to_repository(flake.repository).job_url(flake.series)),
            "text",
        ),
        Column("Cause", lambda flake: Cell(flake.found.text, is_code=True), "detail"),
        Column("Cured by re-run", lambda flake: count_cell(flake.found.cured_by_rerun), on_phone=False),
        Column(
            "Wasted",
            lambda flake: hours_cell(flake.found.wasted_seconds, ranked[0].found.wasted_seconds),
            unit="seconds",
        ),
        Column("Last seen", lambda flake: day_cell(flake.found.last_seen, flake.found.url), on_phone=False),
    ]
    return Table("flaky", title, columns, ranked, NO_FLAKES, visible_rows=visible_rows)


def _repository_column(at: Location, _of: type[Listed]) -> list[Column[Listed]]:
    """Only a page about several repositories needs it."""

    def cell(listed: Listed) -> Cell:
        return Cell(listed.repository, url=at.to_repository(listed.repository).url())

    return [] if at.repo else [Column("Repository", cell, "label")]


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
