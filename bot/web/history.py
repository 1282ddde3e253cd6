"""Questions about a repository's history, for the JSON API and the dashboard."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from bot.model.evaluation import Evaluation
from bot.model.period import Period
from bot.store import evaluations, shifts, totals
from bot.store.database import Connection
from bot.store.history import series_id
from bot.store.schema import Scope
from bot.store.totals import JobTotals


@dataclass(frozen=True)
class JobSummary:
    totals: JobTotals
    usual_seconds: float | None  # None if it never succeeded in the period


def list_jobs(
    connection: Connection, scope: Scope, period: Period, branch: str | None = None, page: slice = slice(None)
) -> tuple[Sequence[JobSummary], int]:
    """One page of the jobs, most runner time first, and how many there are in all."""
    jobs = totals.job_totals(connection, scope, period, branch)
    shifted = find_latest_shifts(connection, scope, period, branch)
    summaries = [
        JobSummary(job, totals.usual_seconds(connection, scope, job, period, branch, shifted.get(job.series)))
        for job in jobs[page]
    ]
    return summaries, len(jobs)


def find_latest_shifts(connection: Connection, scope: Scope, period: Period, branch: str | None) -> dict[int, datetime]:
    """By series, when the job last shifted in the period. What it took before that is no longer usual."""
    newest_first = shifts.in_period(connection, scope, period, branch=branch or None)
    return {series_id(job.key): found.began for found in reversed(newest_first) for job in found.shift.jobs}


def get_evaluation(connection: Connection, scope: Scope, pull: int) -> Evaluation | None:
    """None for a pull request that the bot has not heard of."""
    return evaluations.latest(connection, scope, pull) or evaluations.from_first_release(connection, scope, pull)
