"""Stored runs. Searches return summaries, which are runs without details; `load` fills them in."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

import sqlalchemy as sa
from pydantic import TypeAdapter

from bot.analysis.baseline import BRANCH_EVENTS, PULL_EVENTS, Pool, RunQuery, pool_of
from bot.model.json_text import replace_unstorable_characters
from bot.model.run import Job, Run, RunSummary, mark_jobs_without_runner
from bot.store import failures, history, repositories
from bot.store.database import Connection, upsert
from bot.store.schema import Scope
from bot.store.schema.history import runs, workflows

EncodedRun = tuple[str | None, bytes]

_JSON = TypeAdapter(Run)
_SUMMARY_COLUMNS = (
    "id",
    "attempt",
    "workflow_id",
    "event",
    "conclusion",
    "sha",
    "fork",
    "branch",
    "target",
    "started",
    "finished",
)
_FOR_PULLS = runs.c.event.in_(PULL_EVENTS)
RUNS_PER_PULL = 10  # how many runs to read for each other pull request that is wanted
SEARCHED_RUNS = 2000


def _key(pool: Pool) -> str:
    return f"{pool.kind}:{pool.branch}"


def save(connection: Connection, scope: Scope, run: Run) -> None:
    """The latest attempt wins, in whatever order they arrive. The rows that are derived from the run follow it."""
    run = _with_attempts(run)
    document = _JSON.dump_json(run, exclude_defaults=True)
    if (storable := replace_unstorable_characters(document)) != document:  # from a log, or from 0.1.0
        run = _JSON.validate_json(storable)
    repositories.lock_workflow(connection, scope, run)
    pool, details = pool_of(run) if run.has_result else None, zlib.compress(storable)
    row = {name: getattr(run, name) for name in (*_SUMMARY_COLUMNS, "number", "title", "author")} | dict(
        pool=pool and _key(pool), details=details
    )
    insert = upsert(connection, runs)
    new = insert.excluded
    statement = insert.on_conflict_do_update(
        index_elements=runs.primary_key,
        set_={name: new[name] for name in row} | {"target": sa.func.coalesce(new.target, runs.c.target)},
        where=sa.tuple_(new.attempt, new.finished) >= sa.tuple_(runs.c.attempt, runs.c.finished),
    )
    if connection.scalar(statement.returning(runs.c.id), scope.columns | row) is not None:
        history.index_run(connection, scope, run)
        failures.index_run(connection, scope, run)


def _with_attempts(run: Run) -> Run:
    """A job that names no attempt, as those of 0.1.0 do not, counts for the run's latest."""
    if all(job.attempt for job in (*run.jobs, *run.superseded_jobs)):
        return run

    def filled(jobs: Sequence[Job]) -> list[Job]:
        return [replace(job, attempt=job.attempt or run.attempt) for job in jobs]

    return replace(run, jobs=filled(run.jobs), superseded_jobs=filled(run.superseded_jobs) or ())


def ids_up_to(connection: Connection, scope: Scope, last: int, limit: int) -> list[int]:
    """The newest first."""
    query = sa.select(runs.c.id).where(scope.owns(runs), runs.c.id <= last).order_by(runs.c.id.desc())
    return list(connection.scalars(query.limit(limit)))


def reindex(connection: Connection, scope: Scope, id: int) -> None:
    """Store again a run that an earlier release stored, and so derive all its rows anew."""
    its_workflow = sa.select(runs.c.workflow_id).where(scope.owns(runs), runs.c.id == id).scalar_subquery()
    lock = sa.select(workflows.c.id).where(scope.owns(workflows), workflows.c.id == its_workflow).with_for_update()
    connection.execute(lock)  # before reading, or what another task saves meanwhile would be overwritten
    for run in load(connection, scope, [id]).values():
        save(connection, scope, mark_jobs_without_runner(run))


def load_attempt(connection: Connection, scope: Scope, id: int, attempt: int) -> list[Job]:
    """The jobs that ran in it, by position. Empty if the run has just been pruned."""
    found = map(_with_attempts, load(connection, scope, [id]).values())
    return [job for run in found for job in history.executions_of(run) if job.attempt == attempt]


def _decode(details: bytes) -> Run:
    return _JSON.validate_json(zlib.decompress(details))


def load(connection: Connection, scope: Scope, ids: Iterable[int]) -> dict[int, Run]:
    return decode_all(load_encoded(connection, scope, ids))


def load_encoded(connection: Connection, scope: Scope, ids: Iterable[int]) -> list[EncodedRun]:
    query = sa.select(runs.c.target, runs.c.details).where(scope.owns(runs), runs.c.id.in_(list(ids)))
    return [(target, details) for target, details in connection.execute(query)]


def decode_all(encoded: Iterable[EncodedRun]) -> dict[int, Run]:
    return {run.id: run for run in (replace(_decode(details), target=target) for target, details in encoded)}


def _select_summaries(
    connection: Connection, scope: Scope, *where: sa.ColumnElement[bool], limit: int
) -> list[RunSummary]:
    query = (
        sa.select(*runs.c[_SUMMARY_COLUMNS])
        .where(scope.owns(runs), *where)
        .order_by(runs.c.started.desc())
        .limit(limit)
    )
    return [RunSummary(**row) for row in connection.execute(query).mappings().all()]


def load_summaries(connection: Connection, scope: Scope, ids: Sequence[int]) -> dict[int, RunSummary]:
    return {run.id: run for run in _select_summaries(connection, scope, runs.c.id.in_(ids), limit=len(ids))}


def in_pool(connection: Connection, scope: Scope, pool: Pool, query: RunQuery, count: int) -> list[RunSummary]:
    """Candidates for `select_pool_runs`, enough for it to find `count`."""
    before = (runs.c.workflow_id == query.workflow_id, runs.c.started <= query.until, runs.c.id != query.other_than)
    if pool.kind == "pulls":
        return _select_summaries(connection, scope, *before, runs.c.target == pool.branch, limit=count * RUNS_PER_PULL)
    newest = _select_summaries(connection, scope, *before, runs.c.pool == _key(pool), limit=count)
    if len(newest) < count or all(past.event != "schedule" for past in newest):
        return newest
    older_pushes = (runs.c.pool == _key(pool), runs.c.event == "push", runs.c.started < newest[-1].started)
    return newest + _select_summaries(connection, scope, *before, *older_pushes, limit=count)


def ids_around(
    connection: Connection, scope: Scope, run: RunSummary, target: str, count: int, within: timedelta
) -> list[int]:
    """The workflow's runs on the target or aimed at it that ended nearest to this one: `count` on each side."""
    on_target = _from(0, target) & runs.c.event.in_(BRANCH_EVENTS)
    alike = sa.select(runs.c.id).where(scope.owns(runs), runs.c.workflow_id == run.workflow_id, runs.c.id != run.id)
    alike = alike.where(
        on_target | (runs.c.target == target), runs.c.finished.between(run.started - within, run.ended + within)
    )
    earlier = alike.where(runs.c.finished <= run.ended).order_by(runs.c.finished.desc())
    later = alike.where(runs.c.finished > run.ended).order_by(runs.c.finished)
    own = earlier.where(_from(run.fork, run.branch))
    found = (connection.scalars(query.limit(count)) for query in (earlier, later, own))
    return list(dict.fromkeys(id for ids in found for id in ids))


def _from(fork: int, branch: str) -> sa.ColumnElement[bool]:
    return (runs.c.fork == fork) & (runs.c.branch == branch)


def latest_from(connection: Connection, scope: Scope, fork: int, branch: str) -> RunSummary | None:
    return next(iter(_select_summaries(connection, scope, _from(fork, branch), _FOR_PULLS, limit=1)), None)


def of_workflow_on_branch(
    connection: Connection,
    scope: Scope,
    workflow_id: int,
    branch: str,
    *,
    since: datetime,
    until: datetime | None = None,
) -> list[RunSummary]:
    """Whatever their event or conclusion."""
    wanted = (_from(0, branch), runs.c.workflow_id == workflow_id, runs.c.started >= since)
    return _select_summaries(
        connection, scope, *wanted, runs.c.started <= until if until else sa.true(), limit=SEARCHED_RUNS
    )


def on_branch(connection: Connection, scope: Scope, branch: str) -> list[RunSummary]:
    return _select_summaries(connection, scope, _from(0, branch), limit=SEARCHED_RUNS)


def of_pull(
    connection: Connection, scope: Scope, fork: int, branch: str, *, sha: str, opened: datetime
) -> list[RunSummary]:
    """Runs from before it was opened are another pull request's, unless they are of its head."""
    own = (runs.c.started >= opened) | (runs.c.sha == sha)
    return _select_summaries(connection, scope, _from(fork, branch), _FOR_PULLS, own, limit=SEARCHED_RUNS)


def at_commit(connection: Connection, scope: Scope, prefix: str) -> list[RunSummary]:
    return _select_summaries(connection, scope, runs.c.sha.startswith(prefix, autoescape=True), limit=SEARCHED_RUNS)


def newest_of_each_workflow(connection: Connection, scope: Scope, count: int) -> list[int]:
    """Ids, taken from the workflows in turn, so that a busy one does not crowd out the rest."""
    newest = sa.select(runs.c.id, runs.c.workflow_id).where(scope.owns(runs)).order_by(runs.c.id.desc())
    searched = newest.limit(SEARCHED_RUNS).subquery()
    turn = sa.func.row_number().over(partition_by=searched.c.workflow_id, order_by=searched.c.id.desc())
    return list(connection.scalars(sa.select(searched.c.id).order_by(turn).limit(count)))


def branches(connection: Connection, scope: Scope) -> list[str]:
    query = sa.select(runs.c.branch).where(scope.owns(runs), runs.c.fork == 0).distinct().limit(SEARCHED_RUNS)
    return list(connection.scalars(query))


def set_target_branch(connection: Connection, scope: Scope, ids: Sequence[int], target: str | None) -> None:
    """Note the branch that these runs' pull request aims at."""
    if ids:
        connection.execute(runs.update().where(scope.owns(runs), runs.c.id.in_(ids)).values(target=target))
