"""Stored runs. Searches return headers, which are runs without details; `load` fills them in."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime

import sqlalchemy as sa
from pydantic import TypeAdapter

from bot.analysis.baseline import Pool, pool_of
from bot.model.run import Run
from bot.store.database import Connection, upsert
from bot.store.schema import Scope
from bot.store.schema.history import runs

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
RUNS_PER_PULL = 10  # how many runs to read for each other pull request that is wanted
SEARCHED_RUNS = 2000


def _key(pool: Pool) -> str:
    return f"{pool.kind}:{pool.branch}"


def save(connection: Connection, scope: Scope, run: Run) -> None:
    """A later attempt replaces an earlier one, in whatever order they arrive."""
    pool = pool_of(run) if run.has_result else None
    row = {name: getattr(run, name) for name in _SUMMARY_COLUMNS} | {
        "pool": pool and _key(pool),
        "details": zlib.compress(_JSON.dump_json(run)),
    }
    insert = upsert(connection, runs)
    new = insert.excluded
    connection.execute(
        insert.on_conflict_do_update(
            index_elements=runs.primary_key,
            set_={name: new[name] for name in row} | {"target": sa.func.coalesce(new.target, runs.c.target)},
            where=sa.tuple_(new.attempt, new.finished) >= sa.tuple_(runs.c.attempt, runs.c.finished),
        ),
        scope.columns | row,
    )


def load(connection: Connection, scope: Scope, ids: Iterable[int]) -> dict[int, Run]:
    found = connection.execute(
        sa.select(runs.c.id, runs.c.target, runs.c.details).where(scope.owns(runs), runs.c.id.in_(list(ids)))
    )
    return {
        id: replace(_JSON.validate_json(zlib.decompress(details)), target=target) for id, target, details in found.all()
    }


def _select_summaries(connection: Connection, scope: Scope, *where: sa.ColumnElement[bool], limit: int) -> list[Run]:
    query = (
        sa.select(*runs.c[_SUMMARY_COLUMNS])
        .where(scope.owns(runs), *where)
        .order_by(runs.c.started.desc())
        .limit(limit)
    )
    return [Run(**row) for row in connection.execute(query).mappings().all()]


def load_summaries(connection: Connection, scope: Scope, ids: Sequence[int]) -> dict[int, Run]:
    return {run.id: run for run in _select_summaries(connection, scope, runs.c.id.in_(ids), limit=len(ids))}


def in_pool(connection: Connection, scope: Scope, pool: Pool, run: Run, count: int) -> list[Run]:
    """Candidates for `members`, enough for it to find `count`."""
    before = (runs.c.workflow_id == run.workflow_id, runs.c.started <= run.started, runs.c.id != run.id)
    if pool.kind == "pulls":
        return _select_summaries(connection, scope, *before, runs.c.target == pool.branch, limit=count * RUNS_PER_PULL)
    return _select_summaries(connection, scope, *before, runs.c.pool == _key(pool), limit=count)


def _from(fork: int, branch: str) -> sa.ColumnElement[bool]:
    return (runs.c.fork == fork) & (runs.c.branch == branch)


def has_runs_from(connection: Connection, scope: Scope, fork: int, branch: str) -> bool:
    return bool(_select_summaries(connection, scope, _from(fork, branch), limit=1))


def on_branch(connection: Connection, scope: Scope, branch: str) -> list[Run]:
    return _select_summaries(connection, scope, _from(0, branch), limit=SEARCHED_RUNS)


def of_pull(connection: Connection, scope: Scope, fork: int, branch: str, *, sha: str, opened: datetime) -> list[Run]:
    """Runs from before it was opened are another pull request's, unless they are of its head."""
    own = (runs.c.started >= opened) | (runs.c.sha == sha)
    return _select_summaries(connection, scope, _from(fork, branch), own, limit=SEARCHED_RUNS)


def at_commit(connection: Connection, scope: Scope, prefix: str) -> list[Run]:
    return _select_summaries(connection, scope, runs.c.sha.startswith(prefix, autoescape=True), limit=SEARCHED_RUNS)


def branches(connection: Connection, scope: Scope) -> list[str]:
    query = sa.select(runs.c.branch).where(scope.owns(runs), runs.c.fork == 0).distinct().limit(SEARCHED_RUNS)
    return list(connection.scalars(query))


def set_target_branch(connection: Connection, scope: Scope, ids: Sequence[int], target: str) -> None:
    """Note the branch that these runs' pull request aims at."""
    if ids:
        connection.execute(runs.update().where(scope.owns(runs), runs.c.id.in_(ids)).values(target=target))
