"""The dashboard's pages: a repository's slowest and flakiest tests, and one test's history."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from statistics import median

from bot.analysis.baseline import pool_of
from bot.model.period import Period
from bot.model.usage import Selection
from bot.render.html.charts import RunKind, RunPoint, chart_runs
from bot.render.text import join_with_dots, pluralise
from bot.store.database import Connection
from bot.store.repositories import StoredRepository
from bot.test_reports.report import FAILED, FLAKY, PASSED, SKIPPED
from bot.test_reports.totals import HISTORY_RUNS, Execution, Suites, Totals, find_history
from bot.web.dashboard import PageRoute
from bot.web.dashboard.layout import Block, Figure, Figures, Location, Message, Page, Search
from bot.web.dashboard.pages.usage import describe_period
from bot.web.dashboard.serving import NoSuchPage
from bot.web.dashboard.tables import Cell, Column, Table, Tone, count_cell, duration_cell, time_cell
from bot.web.dashboard.visit import Visit

LISTED_TESTS, LISTED_EXECUTIONS = 200, 1000
OUTCOMES: dict[int, tuple[str, Tone]] = {
    SKIPPED: ("skipped", "muted"),
    PASSED: ("passed", ""),
    FLAKY: ("flaky", "bad"),
    FAILED: ("failed", "bad"),
}


@dataclass(frozen=True, slots=True)
class Rankings:
    count: int
    slowest: Sequence[Totals]
    flakiest: Sequence[Totals]
    failing: Sequence[Totals]


async def show_tests(visit: Visit) -> Callable[[], Page]:
    def rank(connection: Connection, repository: StoredRepository, selection: Selection) -> Rankings:
        suites = Suites(connection, repository.scope, selection.period, visit.at.search)
        slowest, flakiest, failing = (
            suites.describe(suites.rank(order)[:LISTED_TESTS]) for order in ("slowest", "flakiest", "failures")
        )
        return Rankings(
            len(suites), slowest, [one for one in flakiest if one.flaky_runs], [one for one in failing if one.failures]
        )

    return partial(build_tests_page, await visit.read(rank), visit.period, visit.at)


async def show_test(visit: Visit) -> Callable[[], Page]:
    workflow, wanted = int(visit.path_parameters["workflow"]), visit.path_parameters["test"]
    name, executions = await visit.reader.read(
        find_history, visit.repository.scope, workflow, lambda name: _digest(name) == wanted, visit.period
    )
    if not name:
        raise NoSuchPage("No report of this period has such a test.")
    return partial(build_test_page, name, executions, visit.period)


def build_tests_page(tests: Rankings, period: Period, at: Location) -> Page:
    if not (tests.count or at.search):
        text = (
            "No run of this period uploaded one that the bot could read. It reads the artifacts that the setting "
            "test_reports names, such as junit-results, unless logs are switched off."
        )
        return Page("Tests", [Message("No test reports", text)], describe_period(period), has_branch=False)

    def name_cell(test: Totals) -> Cell:
        url = at.to_page(f"/tests/{test.workflow_id}/{_digest(test.name)}").url()
        return Cell(test.name, url=url, is_code=True)

    columns: list[Column[Totals]] = [
        Column("Test", name_cell, "detail"),
        Column("Workflow", lambda test: Cell(test.workflow), "label", on_phone=False),
        Column("Usually", lambda test: _seconds_cell(test.usual_seconds), unit="seconds"),
        Column("Runs", lambda test: count_cell(test.runs)),
        Column("Failed", lambda test: count_cell(test.failures)),
        Column("Flaky", lambda test: count_cell(test.flaky_runs)),
    ]
    cut = f"Each table holds the first {LISTED_TESTS}. Search above to find any other."
    blocks: list[Block] = [
        Search("Find a test by a part of its name"),
        Table(
            "slowest", "Slowest", columns, tests.slowest, "No test has such a name.", cut * (tests.count > LISTED_TESTS)
        ),
        Table("flakiest", "Flakiest", columns, tests.flakiest, note="A flaky run failed the test, and then passed it."),
        Table("failing", "Failed most often", columns, tests.failing),
    ]
    subtitle = join_with_dots(pluralise(tests.count, "test"), "all branches", describe_period(period))
    return Page("Tests", blocks, subtitle, has_branch=False)


def build_test_page(name: str, executions: Sequence[Execution], period: Period) -> Page:
    passes = [one.seconds for one in executions if one.outcome == PASSED and one.seconds is not None]

    def count_runs(*outcomes: int) -> str:
        return f"{len({one.run.id for one in executions if one.outcome in outcomes}):,}"

    figures = [
        Figure("Usually", _seconds_cell(median(passes)).text if passes else "–", note="median of its passes"),
        Figure("Runs", count_runs(PASSED, FLAKY, FAILED), note=f"of the workflow's latest {HISTORY_RUNS} at most"),
        Figure("Failed", count_runs(FLAKY, FAILED)),
        Figure("Flaky", count_runs(FLAKY)),
    ]
    points = [
        RunPoint(time=one.run.started, seconds=one.seconds, kind=_kind_of(one), url=_url_of(one), label=one.origin.job)
        for one in reversed(executions[:LISTED_EXECUTIONS])
        if one.seconds is not None and one.outcome != SKIPPED
    ]
    columns: list[Column[Execution]] = [
        Column("Started", lambda one: time_cell(one.run.started, _url_of(one)), "label"),
        Column("Branch", lambda one: Cell(one.run.branch), "text", on_phone=False),
        Column("Job", lambda one: Cell(one.origin.place[0]), "text", on_phone=False),
        Column("Outcome", lambda one: Cell(OUTCOMES[one.outcome][0], tone=OUTCOMES[one.outcome][1]), "label"),
        Column("Duration", lambda one: _seconds_cell(one.seconds), unit="seconds"),
        Column("Message", lambda one: Cell(one.message, is_code=bool(one.message)), "detail"),
    ]
    blocks: list[Block] = [
        Figures(figures),
        chart_runs("Duration in each run", points, (period.start, period.end)),
        Table("history", "History", columns, executions, limit=LISTED_EXECUTIONS),
    ]
    workflow = executions[0].run.workflow if executions else ""
    return Page(name, blocks, join_with_dots(workflow, describe_period(period)), has_branch=False)


def _digest(name: str) -> str:
    """A name may hold anything, so an address holds this."""
    return hashlib.blake2b(name.encode(), digest_size=8).hexdigest()


def _seconds_cell(seconds: float | None) -> Cell:
    """Most tests take less than a second."""
    cell = duration_cell(seconds)
    return replace(cell, text=f"{seconds:.2f}s") if seconds is not None and seconds < 10 else cell


def _kind_of(execution: Execution) -> RunKind:
    return "failed" if execution.outcome >= FLAKY else "branch" if pool_of(execution.run) else "pull request"


def _url_of(execution: Execution) -> str:
    return execution.origin.url or execution.run.url


PAGES = [
    PageRoute("/tests", show_tests, tab="Tests"),
    PageRoute("/tests/{workflow:[0-9]{1,18}}/{test:[0-9a-f]{16}}", show_test),
]
