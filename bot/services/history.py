"""Questions about a repository's history, for the JSON API and the dashboard."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.model.evaluation import Evaluation
from bot.model.period import Period
from bot.store import evaluations, totals
from bot.store.database import Connection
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
    return [JobSummary(job, totals.usual_seconds(connection, scope, job, period, branch)) for job in jobs[page]], len(
        jobs
    )


def get_evaluation(connection: Connection, scope: Scope, pull: int) -> Evaluation | None:
    """None for a pull request that the bot has not heard of."""
    return evaluations.latest(connection, scope, pull) or evaluations.from_first_release(connection, scope, pull)
