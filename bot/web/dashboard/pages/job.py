"""One job over time."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from itertools import groupby

from bot.analysis.timing import estimate_usual_range
from bot.model.failures import StoredFailure
from bot.model.options import MIN_BASELINE_RUNS
from bot.model.period import Period
from bot.model.usage import FAILED, Execution, JobUsage, Selection, UsualRange, sum_usage
from bot.render.figures import duration, percent_change
from bot.render.html.charts import Chart, RunKind, RunPoint, ShiftMark, chart_runs
from bot.render.html.labels import link_commits
from bot.render.text import join_with_dots, pluralise
from bot.store import failures, shifts
from bot.store.database import Connection
from bot.store.history import series_id
from bot.store.repositories import StoredRepository
from bot.store.schema import Scope
from bot.web.dashboard import store
from bot.web.dashboard.charts import chart_stacked_time
from bot.web.dashboard.layout import Block, Figure, Figures, Location, Message, Notice, Page
from bot.web.dashboard.pages.findings import ListedShift, describe_shift, tabulate_shifts
from bot.web.dashboard.pages.usage import complete_jobs, describe_period, list_usage_figures
from bot.web.dashboard.store import sample_evenly
from bot.web.dashboard.tables import Cell, Column, Table, change_cell, count_cell, duration_cell, time_cell

MAX_EXECUTIONS, MAX_STEP_DAYS, MAX_FAILURES = 2000, 90, 50
RUNS_PER_RANGE, MAX_RANGES = 30, 20


@dataclass(frozen=True, slots=True, kw_only=True)
class JobDetails:
    job: JobUsage
    executions: Sequence[Execution]  # oldest first
    usual_ranges: Sequence[UsualRange]
    shifts: Sequence[ListedShift]
    steps: Mapping[date, Mapping[str, float]]  # those of each day's median success
    failures: Sequence[StoredFailure]  # newest first


def describe_job(
    connection: Connection, repository: StoredRepository, selection: Selection, series: int
) -> JobDetails | None:
    scope, period = repository.scope, selection.period
    stored = store.find_series(connection, scope, [series]).get(series)
    if not stored:
        return None
    usage = sum_usage(store.sum_days_by_runner(connection, scope, selection, series))
    [job] = complete_jobs(connection, repository, selection, [replace(stored, usage=usage)])
    executions = store.list_executions(connection, scope, series, selection, limit=MAX_EXECUTIONS)
    successes = [execution for execution in executions if execution.conclusion == "success"]
    own_shifts = [
        found
        for found in shifts.in_period(connection, scope, period, branch=selection.branch)
        if any(series_id(job.key) == series for job in found.shift.jobs)
    ]
    # Pull requests try things out, so they say less about what is usual.
    on_default = [execution for execution in successes if execution.branch == repository.default_branch]
    baseline = on_default if len(on_default) >= MIN_BASELINE_RUNS else successes
    return JobDetails(
        job=job,
        executions=executions,
        usual_ranges=_estimate_usual_ranges(baseline, sorted(found.began for found in own_shifts)),
        shifts=[describe_shift(repository, found, series) for found in own_shifts],
        steps=_load_daily_steps(connection, scope, successes),
        failures=failures.recent_failures(
            connection, scope, series, since=period.start, until=period.end, branch=selection.branch, limit=MAX_FAILURES
        ),
    )


def _estimate_usual_ranges(successes: Sequence[Execution], shift_times: Sequence[datetime]) -> list[UsualRange]:
    """The band in stretches of runs. None reaches across a shift."""
    stretch = max(RUNS_PER_RANGE, len(successes) // MAX_RANGES)
    ranges = []
    for _, level in groupby(successes, key=lambda execution: bisect_right(shift_times, execution.started)):
        runs = list(level)
        for first in range(0, len(runs), stretch):
            seconds = [run.seconds for run in runs[: first + stretch][-stretch:]]
            ranges.append((runs[first].started, estimate_usual_range(seconds)))
    return ranges


def _load_daily_steps(
    connection: Connection, scope: Scope, successes: Sequence[Execution]
) -> dict[date, dict[str, float]]:
    by_day = defaultdict(list)
    for execution in sorted(successes, key=lambda execution: execution.seconds):
        by_day[execution.started.date()].append(execution)
    return {
        day: store.load_steps(connection, scope, by_day[day][(len(by_day[day]) - 1) // 2])
        for day in sample_evenly(sorted(by_day), MAX_STEP_DAYS)
    }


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
