"""The runs that advice is replayed from."""

from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa

from bot.model.run import Run
from bot.model.usage import Selection
from bot.store import runs
from bot.store.database import Connection
from bot.store.schema import Scope
from bot.store.schema.history import job_daily, run_attempts
from bot.store.totals import owned_by, select_days, select_started

MAX_RUNS, MAX_JOBS, LOADED_AT_ONCE = 1000, 20_000, 25


class Volume(NamedTuple):
    """It changes with every run that is stored."""

    executions: int = 0
    seconds: float = 0


def measure_volumes(connection: Connection, scopes: Collection[Scope], selection: Selection) -> dict[int, Volume]:
    """By repository."""
    query = sa.select(job_daily.c.repository, sa.func.sum(job_daily.c.runs), sa.func.sum(job_daily.c.seconds))
    query = query.where(owned_by(scopes, job_daily), select_days(selection)).group_by(job_daily.c.repository)
    return {id: Volume(int(executions), seconds) for id, executions, seconds in connection.execute(query)}


def load_latest_runs(connection: Connection, scope: Scope, selection: Selection) -> tuple[list[Run], bool]:
    """As many as the limits allow, and whether those are all."""
    query = sa.select(run_attempts.c.run_id).where(scope.owns(run_attempts), select_started(selection, run_attempts))
    query = query.where(run_attempts.c.attempt == 1).order_by(run_attempts.c.started.desc())
    ids = list(connection.scalars(query.limit(MAX_RUNS + 1)))
    loaded: list[Run] = []
    for start in range(0, len(ids), LOADED_AT_ONCE):
        if start >= MAX_RUNS or sum(len(run.jobs) for run in loaded) >= MAX_JOBS:
            cut_off = min(loaded, key=lambda run: run.started).sha  # some of its workflows may be missing
            return [run for run in loaded if run.sha != cut_off], False
        loaded += runs.load(connection, scope, ids[start : start + LOADED_AT_ONCE]).values()
    return loaded, True
