"""One job over time."""

from collections import defaultdict
from datetime import date

from bot.model.failures import StoredFailure
from bot.model.options import MIN_BASELINE_RUNS
from bot.model.period import Period
from bot.model.usage import FAILED, Execution
from bot.render.figures import duration, percent_change
from bot.render.html.cells import change_cell, count_cell, duration_cell, time_cell
from bot.render.html.charts import Chart, RunKind, RunPoint, ShiftMark, chart_runs
from bot.render.html.labels import link_commits
from bot.render.html.layout import Block, Figure, Figures, Message, Notice, Page
from bot.render.html.location import Location
from bot.render.html.tables import Cell, Column, Table
from bot.render.text import join_with_dots, pluralise
from bot.web.dashboard.model import JobDetails, ListedShift
from bot.web.dashboard.pages.findings import tabulate_shifts
from bot.web.dashboard.pages.usage import chart_stacked_time, describe_period, list_usage_figures


def build_job_page(details: JobDetails, period: Period, at: Location) -> Page:
    job = details.job
    subtitle = join_with_dots(job.workflow, ", ".join(job.labels), describe_period(period))
    if not job.usage.runs:
        text = (
            "The job did not run in this period on this branch. It may have been renamed, or moved to another runner."
        )
        return Page(job.name, [Message("No runs in this selection", text)], subtitle)

    usual = Figure(
        "Usually",
        duration_cell(job.usual_seconds).text or "–",
        change_cell(job.usual_seconds, job.previous_usual_seconds),
        "median of its latest successes",
    )
    queued = Figure("Mean time queued", duration(job.usage.mean_queued or 0))
    blocks: list[Block] = [
        *_note_gaps(details),
        Figures([usual, *list_usage_figures(job.usage, None, noun="run"), queued]),
        _chart_executions(details, period, at),
        *([tabulate_shifts("Shifts", details.shifts, at, of_one_job=True)] if details.shifts else []),
        _chart_steps(details, period),
        _tabulate_failures(details),
        _tabulate_executions(details),
    ]
    return Page(job.name, blocks, subtitle)


def _note_gaps(details: JobDetails) -> list[Notice]:
    usage, shown = details.job.usage, len(details.executions)
    if shown < usage.runs:
        return [
            Notice(
                f"The totals cover {pluralise(usage.runs, 'run')}, and the charts and lists the latest {shown:,}. "
                "The others are past the retention, or more than one page holds."
            )
        ]
    if usage.successes < MIN_BASELINE_RUNS:
        successes = pluralise(usage.successes, "time")
        return [Notice(f"Too little data: it succeeded {successes}, and a usual range takes {MIN_BASELINE_RUNS}.")]
    return []


def _chart_executions(details: JobDetails, period: Period, at: Location) -> Chart:
    points = [
        RunPoint(time=one.started, seconds=one.seconds, kind=_kind_of(one), url=one.url, label=_name_branch(one))
        for one in details.executions
    ]
    return chart_runs(
        "Duration of each run",
        points,
        (period.start, period.end),
        usual_ranges=details.usual_ranges,
        shifts=[_mark_shift(listed, at) for listed in details.shifts],
        note="Click a point to open its run on GitHub. Drag to zoom, and double-click to zoom out.",
        is_tall=True,
    )


def _kind_of(execution: Execution) -> RunKind:
    if execution.conclusion != "success":
        return "failed" if execution.conclusion in FAILED else "cancelled"
    return "branch" if execution.branch else "pull request"


def _name_branch(execution: Execution) -> str:
    return execution.branch or "pull request"


def _mark_shift(listed: ListedShift, at: Location) -> ShiftMark:
    found, job = listed.found, listed.job
    change = percent_change(job.after, job.before)
    return ShiftMark(
        time=found.began,
        label=f"#{found.pull} {change}" if found.pull else change,
        url=at.pull_url(found.pull) if found.pull else link_commits(found.commits, listed.repository_url)[1],
        slower=job.after > job.before,
    )


def _chart_steps(details: JobDetails, period: Period) -> Chart:
    steps: dict[str, dict[date, float]] = defaultdict(dict)
    for day in sorted(details.steps, reverse=True):  # so that steps are stacked in today's order
        for name, seconds in details.steps[day].items():
            steps[name][day] = seconds
    return chart_stacked_time("Steps", steps, period, note="Each bar is the median successful run of its day.")


def _tabulate_failures(details: JobDetails) -> Table[StoredFailure]:
    def cause(failure: StoredFailure) -> Cell:
        if failure.cause:
            return Cell(failure.cause, is_code=True)
        return Cell("timed out" if failure.conclusion == "timed_out" else "no cause was read", tone="muted")

    columns: list[Column[StoredFailure]] = [
        Column("Started", lambda failure: time_cell(failure.started, failure.url), "label"),
        Column("Step", lambda failure: Cell(failure.step), "text", on_phone=False),
        Column("Cause", cause, "detail"),
        Column("Re-run", lambda failure: Cell("cured it" if failure.cured_by_rerun else ""), "label", on_phone=False),
    ]
    return Table("failures", "Recent failures", columns, details.failures, visible_rows=5)


def _tabulate_executions(details: JobDetails) -> Table[Execution]:
    def conclusion(execution: Execution) -> Cell:
        return Cell(execution.conclusion.replace("_", " "), tone="bad" if execution.conclusion in FAILED else "muted")

    columns: list[Column[Execution]] = [
        Column("Started", lambda execution: time_cell(execution.started, execution.url), "label"),
        Column("Branch", lambda execution: Cell(_name_branch(execution)), "text", on_phone=False),
        Column("Conclusion", conclusion, "label"),
        Column("Attempt", lambda execution: count_cell(execution.attempt), on_phone=False),
        Column("Queued", lambda execution: duration_cell(execution.queued), unit="seconds", on_phone=False),
        Column("Duration", lambda execution: duration_cell(execution.seconds), unit="seconds"),
    ]
    return Table("runs", "Runs", columns, details.executions[::-1])
