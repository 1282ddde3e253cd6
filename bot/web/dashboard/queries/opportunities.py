"""Ranks what to fix first in a repository."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from bot.model.options import MIN_BASELINE_RUNS
from bot.model.usage import Selection
from bot.store import totals
from bot.store.database import Connection
from bot.store.repositories import StoredRepository
from bot.store.schema import Scope
from bot.store.totals import JobTotals
from bot.web.dashboard import store as usage
from bot.web.dashboard.analysis.decisive_jobs import find_decisive_jobs
from bot.web.dashboard.analysis.opportunities import (
    DecisiveJob,
    FlakyJob,
    JobSample,
    Opportunity,
    find_grown_steps,
    find_jobs_near_timeout,
    find_missed_caches,
)
from bot.web.dashboard.queries.findings import list_flakes
from bot.web.dashboard.queries.sampling import sample_evenly
from bot.web.dashboard.queries.usage import list_waits

MAX_ENTRIES, MAX_OF_A_KIND = 10, 3
MIN_WEEKLY_SECONDS = 120
MAX_WORKFLOWS, SAMPLED_RUNS, MAX_TIMEOUTS = 10, 40, 1000


def rank_opportunities(connection: Connection, repository: StoredRepository, selection: Selection) -> list[Opportunity]:
    """Most hours a week first."""
    first_stored = usage.find_first_stored_day(connection, repository.scope)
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
    run_ids = [wait.run_id for wait in list_waits(connection, repository, selection) if not wait.was_rerun]
    runs = usage.load_first_attempts(connection, repository.scope, sample_evenly(run_ids, SAMPLED_RUNS))
    return find_decisive_jobs(runs, len(run_ids) / weeks)


def _find_flaky_jobs(
    connection: Connection, repository: StoredRepository, selection: Selection, weeks: float
) -> list[FlakyJob]:
    return [
        FlakyJob(
            series=flake.series,
            jobs=[flake.found.job],
            weekly_seconds=flake.found.wasted_seconds / weeks,
            example_url=flake.found.url,
            cause=flake.found.text,
            cured_by_rerun=flake.found.cured_by_rerun,
        )
        for flake in list_flakes(connection, repository, selection)
    ]


def _search_workflows(
    connection: Connection, repository: StoredRepository, selection: Selection, weeks: float
) -> Iterator[Opportunity]:
    """Grown steps, missed caches and near timeouts, in the workflows that take the most runner time."""
    scope = repository.scope
    workflows = defaultdict(list)
    for job in totals.job_totals(connection, scope, selection.period, selection.branch):
        workflows[job.workflow_id].append(job)
    attempts = usage.list_first_attempts(connection, scope, selection)

    for jobs in sorted(workflows.values(), key=lambda jobs: -sum(job.seconds for job in jobs))[:MAX_WORKFLOWS]:
        branches = {run_id: branch for run_id, workflow, branch in attempts if workflow == jobs[0].workflow_id}
        # One slow pull request with many pushes would look like growth, so the default branch is preferred.
        on_default = [run_id for run_id, branch in branches.items() if branch == repository.default_branch]
        trend = on_default if len(on_default) >= 2 * MIN_BASELINE_RUNS else list(branches)
        both_ends = dict.fromkeys([*trend[: SAMPLED_RUNS // 2], *trend[-SAMPLED_RUNS // 2 :]])
        yield from find_grown_steps(_load_samples(connection, scope, jobs, both_ends, weeks))

        samples = _load_samples(connection, scope, jobs, sample_evenly(list(branches), SAMPLED_RUNS), weeks)
        yield from find_missed_caches(samples)
        timeouts = {
            job.series: usage.list_executions(
                connection, scope, job.series, selection, limit=MAX_TIMEOUTS, conclusion="timed_out"
            )
            for job in jobs
            if job.failures
        }
        yield from find_jobs_near_timeout(samples, timeouts, weeks)


def _load_samples(
    connection: Connection, scope: Scope, jobs: Sequence[JobTotals], run_ids: Iterable[int], weeks: float
) -> list[JobSample]:
    runs = usage.load_first_attempts(connection, scope, list(run_ids))
    return [
        JobSample(
            job.series,
            job.name,
            executions=[run[job.series] for run in runs if job.series in run and run[job.series].succeeded],
            runs_per_week=job.runs / weeks,
        )
        for job in jobs
    ]
