"""Lists of a job's runs, and of failures."""

from collections.abc import Sequence
from typing import Any

from bot.model.usage import FAILED
from bot.web.dashboard.store import Execution, FailedExecution
from bot.web.dashboard.tables import Cell, Column, Table, count_cell, duration_cell, time_cell

LISTED_EXECUTIONS, LISTED_FAILURES = 1000, 100

_WHICH_RUN: list[Column[Any]] = [
    Column("Started", lambda one: time_cell(one.started, one.url), "label"),
    Column("Run", lambda one: Cell(str(one.number), one.number) if one.number else Cell(), on_phone=False),
    Column("Title", lambda one: Cell(one.title), "text"),
    Column("Author", lambda one: Cell(one.author, tone="muted"), "label", on_phone=False),
]


def name_branch(execution: Execution) -> str:
    return execution.branch or "pull request"


def tabulate_executions(executions: Sequence[Execution]) -> Table[Execution]:
    def conclusion(execution: Execution) -> Cell:
        return Cell(execution.conclusion.replace("_", " "), tone="bad" if execution.conclusion in FAILED else "muted")

    columns: list[Column[Execution]] = [
        *_WHICH_RUN,
        Column("Branch", lambda execution: Cell(name_branch(execution)), "text", on_phone=False),
        Column("Conclusion", conclusion, "label"),
        Column("Attempt", lambda execution: count_cell(execution.attempt), on_phone=False),
        Column("Queued", lambda execution: duration_cell(execution.queued), unit="seconds", on_phone=False),
        Column("Duration", lambda execution: duration_cell(execution.seconds), unit="seconds"),
    ]
    return Table("runs", "Runs", columns, executions, limit=LISTED_EXECUTIONS)


def tabulate_failures(failures: Sequence[FailedExecution], *, of_one_job: bool) -> Table[FailedExecution]:
    """Those of one job, or else those with one flaky cause."""

    def cause(failure: FailedExecution) -> Cell:
        if failure.cause:
            return Cell(failure.cause, is_code=True)
        return Cell("timed out" if failure.conclusion == "timed_out" else "no cause was read", tone="muted")

    job: Column[FailedExecution] = Column("Job", lambda failure: Cell(failure.job), "text")
    rerun: Column[FailedExecution] = Column(
        "Re-run", lambda failure: Cell("cured it" if failure.cured else ""), "label"
    )
    columns: list[Column[FailedExecution]] = [
        *_WHICH_RUN,
        rerun if of_one_job else job,
        Column("Step", lambda failure: Cell(failure.step), "text", on_phone=False),
        Column("Cause", cause, "detail"),
    ]
    return Table("failures", "Failures", columns, failures, visible_rows=5 if of_one_job else 15, limit=LISTED_FAILURES)
