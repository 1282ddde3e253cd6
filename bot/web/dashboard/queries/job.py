"""One job's history."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from datetime import date, datetime
from itertools import groupby

from bot.analysis.timing import estimate_usual_range
from bot.model.options import MIN_BASELINE_RUNS
from bot.model.usage import Execution, JobUsage, Selection, UsualRange, sum_usage
from bot.store import failures, shifts
from bot.store.database import Connection
from bot.store.history import series_id
from bot.store.repositories import StoredRepository
from bot.store.schema import Scope
from bot.store.totals import median_of_latest
from bot.web.dashboard import store as usage
from bot.web.dashboard.model import JobDetails
from bot.web.dashboard.queries.findings import describe_shift
from bot.web.dashboard.queries.sampling import sample_evenly
from bot.web.dashboard.queries.usage import list_daily_usage
from bot.web.history import find_latest_shifts

MAX_EXECUTIONS, MAX_STEP_DAYS, MAX_FAILURES = 2000, 90, 50
RUNS_PER_RANGE, MAX_RANGES = 30, 20


def describe_job(
    connection: Connection, repository: StoredRepository, selection: Selection, series: int
) -> JobDetails | None:
    scope, period = repository.scope, selection.period
    stored = usage.find_series(connection, scope, [series]).get(series)
    if not stored:
        return None
    executions = usage.list_executions(connection, scope, series, selection, limit=MAX_EXECUTIONS)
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
        job=JobUsage(
            series=series,
            workflow_id=stored.workflow_id,
            workflow=stored.workflow,
            name=stored.name,
            labels=stored.labels,
            usage=sum_usage(list_daily_usage(connection, repository, selection, series)),
            usual_seconds=_find_usual_seconds(connection, scope, series, selection),
            previous_usual_seconds=_find_usual_seconds(connection, scope, series, selection.previous),
        ),
        executions=executions,
        usual_ranges=_estimate_usual_ranges(baseline, sorted(found.began for found in own_shifts)),
        shifts=[describe_shift(repository, found, series) for found in own_shifts],
        steps=_load_daily_steps(connection, scope, successes),
        failures=failures.recent_failures(
            connection, scope, series, since=period.start, until=period.end, branch=selection.branch, limit=MAX_FAILURES
        ),
    )


def _find_usual_seconds(connection: Connection, scope: Scope, series: int, selection: Selection) -> float | None:
    shifted = find_latest_shifts(connection, scope, selection.period, selection.branch).get(series)
    return median_of_latest(connection, scope, series, selection.period, selection.branch, shifted)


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
        day: usage.load_steps(connection, scope, by_day[day][(len(by_day[day]) - 1) // 2])
        for day in sample_evenly(sorted(by_day), MAX_STEP_DAYS)
    }
