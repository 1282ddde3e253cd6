"""The dashboard's page of the times that base branches stayed red."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

from bot.broken import store
from bot.broken.model import Breakage
from bot.model.period import Period
from bot.model.usage import Selection
from bot.render.html.labels import link_commits, name_jobs
from bot.store.database import Connection
from bot.store.repositories import StoredRepository
from bot.web.dashboard import PageRoute
from bot.web.dashboard.handlers import explain_if_no_runs
from bot.web.dashboard.layout import Location, Page
from bot.web.dashboard.pages.usage import FULL_PAGE_ROWS, describe_period, list_repository_column
from bot.web.dashboard.tables import Cell, Column, Table, hours_cell, time_cell
from bot.web.dashboard.visit import Visit

TITLE = "Broken base branches"
NOTE = "A base branch is broken once the same failure is in two runs in a row, and mended once those jobs pass."
NONE_FOUND = "None in this period. Only base branches are listed, and one red run does not count."


@dataclass(frozen=True, slots=True)
class ListedBreakage:
    repository: StoredRepository
    found: Breakage


async def show_breakages(visit: Visit) -> Callable[[], Page]:
    if not (found := await visit.read_all(list_breakages)) and (no_runs := await explain_if_no_runs(visit, TITLE)):
        return no_runs
    return partial(build_breakages_page, found, visit.period, visit.at)


def list_breakages(
    connection: Connection, repositories: Sequence[StoredRepository], selection: Selection
) -> list[ListedBreakage]:
    by_id = {one.scope.repository: one for one in repositories}
    found = store.lasting_into(
        connection, [one.scope for one in repositories], selection.period.start, selection.branch
    )
    return [ListedBreakage(by_id[id], one) for id, one in found]


def build_breakages_page(breakages: Sequence[ListedBreakage], period: Period, at: Location) -> Page:
    """Those that are still red come first."""
    ordered = sorted(breakages, key=lambda one: (not one.found.recovered, one.found.began), reverse=True)
    columns: list[Column[ListedBreakage]] = [
        Column("Red since", lambda one: time_cell(one.found.began, one.found.run_url), "text"),
        *list_repository_column(at, lambda one: one.repository.full_name),
        Column("Branch", lambda one: Cell(one.found.branch), "text", on_phone=False),
        Column("Jobs", _jobs_cell, "text"),
        Column("Mended", _mended_cell, "text"),
        Column("Red for", _length_cell, unit="seconds", on_phone=False),
        Column("Commits", _commits_cell, "label", on_phone=False),
        Column("Merge", _pull_cell, "label"),
        Column("Cause", _cause_cell, "detail"),
        Column("Evidence", lambda one: Cell(one.found.reason or "", tone="muted"), "detail"),
    ]
    table = Table("broken", "Times that a branch stayed red", columns, ordered, NONE_FOUND, NOTE, FULL_PAGE_ROWS)
    return Page(TITLE, [table], describe_period(period))


def _jobs_cell(listed: ListedBreakage) -> Cell:
    found = listed.found
    return Cell(name_jobs(found.jobs), url=found.job_url, full_text="; ".join(found.jobs), remark=found.workflow)


def _mended_cell(listed: ListedBreakage) -> Cell:
    found = listed.found
    return time_cell(found.recovered, found.mended_url) if found.recovered else Cell("still red", tone="bad")


def _length_cell(listed: ListedBreakage) -> Cell:
    return hours_cell(((listed.found.recovered or datetime.now(UTC)) - listed.found.began).total_seconds())


def _commits_cell(listed: ListedBreakage) -> Cell:
    label, url = link_commits(listed.found.commits, listed.repository.url)
    return Cell(label, url=url, full_text=" ".join(listed.found.commits), is_code=True)


def _pull_cell(listed: ListedBreakage) -> Cell:
    if pull := listed.found.pull:
        return Cell(f"#{pull}", pull, f"{listed.repository.url}/pull/{pull}")
    return Cell("none to blame", tone="muted")


def _cause_cell(listed: ListedBreakage) -> Cell:
    lines = listed.found.cause
    return Cell(lines[0], full_text=" ".join(lines), is_code=True) if lines else Cell("not known", tone="muted")


PAGES = [PageRoute("/broken", show_breakages, tab="Broken", spans_repositories=True)]
