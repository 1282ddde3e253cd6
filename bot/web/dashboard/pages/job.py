"""One job over time."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from itertools import groupby

from bot.analysis.timing import estimate_usual_range
from bot.model.options import MIN_BASELINE_RUNS
from bot.model.period import Period
from bot.model.usage import FAILED, JobUsage, Selection, sum_usage
from bot.render import figures
from bot.render.explanation import show_explanation
from bot.render.figures import duration, percent_change
from bot.render.html.charts import Chart, RunKind, RunPoint, ShiftMark, UsualRange, chart_runs
from bot.render.html.labels import link_commits
from bot.render.text import join_with_dots, pluralise
from bot.store import shifts
from bot.store.database import Connection
from bot.store.history import series_id
from bot.store.repositories import StoredRepository
from bot.store.schema import Scope
from bot.web.dashboard import store
from bot.web.dashboard.charts import chart_explanation, chart_stacked_time
from bot.web.dashboard.layout import Block, Figure, Figures, Location, Message, Notice, Page, Prose
from bot.web.dashboard.pages.runs import (
    LISTED_EXECUTIONS,
    LISTED_FAILURES,
    name_branch,
    tabulate_executions,
    tabulate_failures,
)
from bot.web.dashboard.pages.shifts import ListedShift, describe_shift, tabulate_shifts
from bot.web.dashboard.pages.usage import complete_jobs, describe_period, list_usage_figures
from bot.web.dashboard.store import Execution, FailedExecution, sample_evenly
from bot.web.dashboard.tables import change_cell, duration_cell

MAX_STEP_DAYS = 90
RUNS_PER_RANGE, MAX_RANGES = 30, 20


@dataclass(frozen=True, slots=True, kw_only=True)
class JobDetails:
    job: JobUsage
    executions: Sequence[Execution]  # newest first
    usual_ranges: Sequence[UsualRange]
    shifts: Sequence[ListedShift]
    steps: Mapping[date, Mapping[str, float]]  # those of each day's median success
    failures: Sequence[FailedExecution]  # newest first


def describe_job(
    connection: Connection, repository: StoredRepository, selection: Selection, series: int, whole: bool = False
) -> JobDetails | None:
    """`whole` lifts the limits of its lists."""
    scope, period = repository.scope, selection.period
    stored = store.find_series(connection, scope, [series]).get(series)
    if not stored:
        return None
    usage = sum_usage(store.sum_days_by_runner(connection, scope, selection, series))
    [job] = complete_jobs(connection, repository, selection, [replace(stored, usage=usage)])
    executions = store.list_executions(connection, scope, selection, series, None if whole else LISTED_EXECUTIONS + 1)
    successes = [execution for execution in reversed(executions) if execution.conclusion == "success"]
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
        failures=store.list_failures(
            connection, scope, selection, None if whole else LISTED_FAILURES + 1, series=series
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
        Figures([usual, *list_usage_figures(job.usage, noun="run"), queued]),
        _chart_executions(details, period, at),
        *([tabulate_shifts("Shifts", details.shifts, at, of_one_job=True)] if details.shifts else []),
        *_explain_latest_slowdown(details),
        _chart_steps(details, period),
        tabulate_failures(details.failures, of_one_job=True),
        tabulate_executions(details.executions),
    ]
    return Page(job.name, blocks, subtitle)


def _explain_latest_slowdown(details: JobDetails) -> list[Block]:
    for found in sorted((listed.found for listed in details.shifts), key=lambda found: found.began, reverse=True):
        if found.explanation:
            text = f"## Why it became slower on {figures.day(found.began)}\n\n{show_explanation(found.explanation)}"
            return [Prose("explanation", text), chart_explanation(found.explanation)]
    return []


def _note_gaps(details: JobDetails) -> list[Notice]:
    usage, shown = details.job.usage, min(len(details.executions), LISTED_EXECUTIONS)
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
        RunPoint(time=one.started, seconds=one.seconds, kind=_kind_of(one), url=one.url, label=name_branch(one))
        for one in reversed(details.executions[:LISTED_EXECUTIONS])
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
