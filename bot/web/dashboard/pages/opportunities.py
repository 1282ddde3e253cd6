"""What to fix first."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from bot.model.options import MIN_BASELINE_RUNS
from bot.model.period import Period
from bot.model.usage import JobUsage, Selection
from bot.render.figures import duration
from bot.render.html.labels import name_jobs
from bot.render.text import pluralise
from bot.store import totals
from bot.store.database import Connection
from bot.store.repositories import StoredRepository
from bot.store.schema import Scope
from bot.web.dashboard import store
from bot.web.dashboard.layout import Location, Page
from bot.web.dashboard.opportunities import (
    DecisiveJob,
    FlakyJob,
    GrownStep,
    JobSample,
    MissedCache,
    NearTimeout,
    Opportunity,
    find_decisive_jobs,
    find_grown_steps,
    find_jobs_near_timeout,
    find_missed_caches,
)
from bot.web.dashboard.pages.repository import measure_waits
from bot.web.dashboard.pages.states import build_no_runs_page
from bot.web.dashboard.pages.usage import RepositoryUsage, describe_period
from bot.web.dashboard.store import sample_evenly
from bot.web.dashboard.tables import Cell, Column, Ranking, hours_cell

MAX_ENTRIES, MAX_OF_A_KIND = 10, 3
MIN_WEEKLY_SECONDS = 120
MAX_WORKFLOWS, SAMPLED_RUNS, MAX_TIMEOUTS = 10, 40, 1000

TITLE = "What to fix first"
NOTHING_FOUND = (
    "Nothing stands out, or there is too little data to tell. It takes "
    f"{MIN_BASELINE_RUNS} green commits to see which job decides the wait, and {2 * MIN_BASELINE_RUNS} successes of a "
    "job to see a step grow. A longer period may have those."
)
NOTE = (
    "Hours are estimates from a sample of the period's runs, and entries can overlap. "
    "A job's timeout is known only if it hit it in this period."
)


def rank_opportunities(connection: Connection, repository: StoredRepository, selection: Selection) -> list[Opportunity]:
    """Most hours a week first."""
    first_stored = store.find_first_stored_day(connection, repository.scope)
    if first_stored and first_stored > selection.period.first_day:  # or days without runs would dilute the rates
        selection = replace(selection, period=replace(selection.period, first_day=first_stored))
    weeks = max(selection.period.days / 7, 1)  # a few days' work is not scaled up to a week's
    found = [
        *_find_decisive_jobs(connection, repository, selection, weeks),
        *_find_flaky_jobs(connection, repository, selection, weeks),
        *_search_workflows(connection, repository, selection, weeks),
    ]
    ranked: list[Opportunity] = []
    listed: Counter[type] = Counter()
    for entry in sorted(found, key=lambda entry: -entry.weekly_seconds):
        listed[type(entry)] += 1
        if listed[type(entry)] <= MAX_OF_A_KIND and entry.weekly_seconds >= MIN_WEEKLY_SECONDS:
            ranked.append(entry)
    return ranked[:MAX_ENTRIES]


def _find_decisive_jobs(
    connection: Connection, repository: StoredRepository, selection: Selection, weeks: float
) -> list[DecisiveJob]:
    waits = measure_waits(connection, repository, selection)
    run_ids = [wait.run_id for wait in waits.commits if not wait.was_rerun]
    runs = store.load_first_attempts(connection, repository.scope, sample_evenly(run_ids, SAMPLED_RUNS))
    return find_decisive_jobs(runs, len(run_ids) / waits.share / weeks)


def _find_flaky_jobs(
    connection: Connection, repository: StoredRepository, selection: Selection, weeks: float
) -> list[FlakyJob]:
    return [
        FlakyJob(
            series=flake.jobs[0].series,
            jobs=[job.job for job in flake.jobs],
            weekly_seconds=flake.wasted_seconds / weeks,
            example_url=flake.latest.url,
            cause=flake.latest.cause,
            cured_by_rerun=flake.runs,
        )
        for flake in totals.list_flakes(connection, [repository.scope], selection)
    ]


def _search_workflows(
    connection: Connection, repository: StoredRepository, selection: Selection, weeks: float
) -> Iterator[Opportunity]:
    """Grown steps, missed caches and near timeouts, in the workflows that take the most runner time."""
    scope = repository.scope
    workflows = defaultdict(list)
    for job in totals.sum_by_job(connection, scope, selection):
        workflows[job.workflow_id].append(job)
    on_default = replace(selection, branch=repository.default_branch) if selection.branch is None else selection

    for jobs in sorted(workflows.values(), key=lambda jobs: -sum(job.usage.seconds for job in jobs))[:MAX_WORKFLOWS]:
        workflow = jobs[0].workflow_id
        # One slow pull request with many pushes would look like growth, so the default branch is preferred.
        trend = _list_both_ends(connection, scope, on_default, workflow)
        if len(trend) < 2 * MIN_BASELINE_RUNS:
            trend = _list_both_ends(connection, scope, selection, workflow)
        yield from find_grown_steps(_load_samples(connection, scope, jobs, trend, weeks))

        one_in = max(job.usage.runs for job in jobs) // (5 * SAMPLED_RUNS) or 1
        run_ids = store.list_first_attempts(connection, scope, selection, workflow, one_in=one_in)
        samples = _load_samples(connection, scope, jobs, sample_evenly(run_ids, SAMPLED_RUNS), weeks)
        yield from find_missed_caches(samples)
        timeouts = {
            job.series: store.list_failures(
                connection, scope, selection, MAX_TIMEOUTS, series=job.series, conclusion="timed_out"
            )[::-1]
            for job in jobs
            if job.usage.failures
        }
        yield from find_jobs_near_timeout(samples, timeouts, weeks)


def _list_both_ends(connection: Connection, scope: Scope, selection: Selection, workflow_id: int) -> list[int]:
    """The workflow's first and last runs, oldest first."""
    first, last = (
        store.list_first_attempts(connection, scope, selection, workflow_id, limit=SAMPLED_RUNS // 2, newest_first=end)
        for end in (False, True)
    )
    return list(dict.fromkeys([*first, *reversed(last)]))


def _load_samples(
    connection: Connection, scope: Scope, jobs: Sequence[JobUsage], run_ids: Iterable[int], weeks: float
) -> list[JobSample]:
    runs = store.load_first_attempts(connection, scope, list(run_ids))
    return [
        JobSample(
            job.series,
            job.name,
            executions=[run[job.series] for run in runs if job.series in run and run[job.series].succeeded],
            runs_per_week=job.usage.runs / weeks,
        )
        for job in jobs
    ]


@dataclass(frozen=True, slots=True)
class _Entry:
    found: Opportunity
    kind: str
    evidence: str


def build_opportunities_page(
    opportunities: Sequence[Opportunity], usage: RepositoryUsage, period: Period, at: Location
) -> Page:
    if not usage.total.runs:
        return build_no_runs_page(TITLE, [usage], period, at)
    columns: list[Column[_Entry]] = [
        Column("Kind", lambda entry: Cell(entry.kind)),
        Column("Job", lambda entry: Cell(name_jobs(entry.found.jobs), url=at.job_url(entry.found.series))),
        Column("Evidence", lambda entry: Cell(entry.evidence)),
        Column("Cause", lambda entry: Cell(entry.found.cause if isinstance(entry.found, FlakyJob) else "")),
        Column("Example", lambda entry: Cell(entry.found.example_url)),
        Column("A week", lambda entry: hours_cell(entry.found.weekly_seconds), unit="seconds"),
        Column("Of", lambda entry: Cell("waiting" if isinstance(entry.found, DecisiveJob) else "runner time")),
    ]
    entries = [_Entry(found, *_explain(found)) for found in opportunities]
    ranking = Ranking("fix-first", "By hours a week", columns, entries, NOTHING_FOUND, NOTE)
    return Page(TITLE, [ranking], describe_period(period))


def _explain(found: Opportunity) -> tuple[str, str]:
    match found:
        case DecisiveJob():
            waited = (
                f"for a median of {duration(found.alone_seconds)} in {found.decided} of {found.out_of} green commits"
            )
            if len(found.jobs) == 1:
                return "Decides the wait", f"Nothing but this job, or its matrix, was at work {waited}."
            return "Decides the wait", (
                f"Nothing but their matrix was at work {waited}. These jobs ended last, most often “{found.jobs[0]}”."
            )
        case GrownStep():
            return "Step grew", (
                f"“{found.step}” went from {duration(found.before)} to {duration(found.after)}, as the medians of "
                f"the first and the last {found.compared_runs} runs of the period."
            )
        case MissedCache():
            return "Cache misses", (
                f"“{found.step}” had a new cache to save in {found.misses:,} of {found.out_of:,} runs, which means "
                f"a miss. Those runs took {duration(found.extra_seconds)} longer."
            )
        case NearTimeout():
            return "Near its timeout", (
                f"It timed out {pluralise(found.timeouts, 'time')}, last after {duration(found.limit)}. "
                f"The slowest tenth of its recent successes took {duration(found.slow_seconds)} or more."
            )
        case FlakyJob():
            return "Flaky", f"A re-run cured this failure {pluralise(found.cured_by_rerun, 'time')}."
