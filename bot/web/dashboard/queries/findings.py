"""Shifts, flaky causes and pull requests' evaluations, each tied to its job's page."""

from bot.analysis.cost import price_or_list_price
from bot.model.branch_shift import BranchShift
from bot.model.evaluation import Evaluation
from bot.model.identity import JobKey, normalise_labels
from bot.model.usage import PULL_REQUESTS, Selection
from bot.store import evaluations, failures, shifts
from bot.store.database import Connection
from bot.store.history import series_id
from bot.store.repositories import StoredRepository
from bot.web import history
from bot.web.dashboard import store as usage
from bot.web.dashboard.model import ListedFlake, ListedShift, PullDetails

LISTED_PULLS = 100


def list_shifts(connection: Connection, repository: StoredRepository, selection: Selection) -> list[ListedShift]:
    """Newest first."""
    if selection.branch == PULL_REQUESTS:
        return []
    found = shifts.in_period(connection, repository.scope, selection.period, branch=selection.branch)
    return [describe_shift(repository, shift) for shift in found]


def describe_shift(repository: StoredRepository, found: BranchShift, series: int | None = None) -> ListedShift:
    jobs = found.shift.jobs
    shown = max(jobs, key=lambda job: (series_id(job.key) == series, abs(job.after - job.before)))
    prices = [price_or_list_price(job.key.labels, repository.config.prices) for job in jobs]
    dollars_a_run = sum((job.after - job.before) / 60 * (price or 0) for job, price in zip(jobs, prices, strict=True))
    runs_a_week = found.weekly_seconds / found.shift.extra if found.shift.extra else 0
    return ListedShift(
        repository.full_name,
        repository.url,
        found,
        job=shown,
        series=series_id(shown.key),
        weekly_dollars=None if None in prices else dollars_a_run * runs_a_week,
    )


def list_flakes(connection: Connection, repository: StoredRepository, selection: Selection) -> list[ListedFlake]:
    """Most wasted runner time first."""
    since, until = selection.period.start, selection.period.end
    return [
        ListedFlake(repository.full_name, flaky, series_id(flaky.key))
        for flaky in failures.flaky_causes(
            connection, repository.scope, since=since, until=until, branch=selection.branch
        )
    ]


def list_pulls(connection: Connection, repository: StoredRepository, selection: Selection) -> list[Evaluation]:
    """Those that were evaluated last."""
    recent = evaluations.recent(connection, repository.scope, LISTED_PULLS)
    return [evaluation for evaluation in recent if evaluation.evaluated >= selection.period.start]


def describe_pull(connection: Connection, repository: StoredRepository, number: int) -> PullDetails | None:
    evaluation = history.get_evaluation(connection, repository.scope, number)
    blamed = shifts.blamed_on(connection, repository.scope, number)
    if not (evaluation or blamed):
        return None
    keys = {
        JobKey(workflow.workflow_id, job.name, normalise_labels(job.labels))
        for workflow in (evaluation.workflows if evaluation else ())
        for job in workflow.jobs
    }
    ids = {key: series_id(key) for key in keys}
    stored = usage.find_series(connection, repository.scope, list(ids.values()))
    return PullDetails(
        number,
        evaluation,
        series={key: id for key, id in ids.items() if id in stored},
        shifts=[describe_shift(repository, shift) for shift in blamed],
    )
