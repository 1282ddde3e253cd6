"""Stored results: one for each workflow on each commit that was a pull request's head."""

import zlib
from collections.abc import Collection, Mapping
from datetime import UTC, datetime

import sqlalchemy as sa
from pydantic import TypeAdapter

from bot.model.result import Result
from bot.store.database import Connection, upsert
from bot.store.schema import Scope
from bot.store.schema.pulls import pulls
from bot.store.schema.results import results

_JSON = TypeAdapter(Result)


def encode(result: Result) -> bytes:
    """Apart from `save`, so that a large result is not encoded inside a transaction."""
    return zlib.compress(_JSON.dump_json(result, exclude={"findings", "assessments"}, exclude_defaults=True))


def decode(encoded: bytes) -> Result:
    return _JSON.validate_json(zlib.decompress(encoded))


def _of_pull(scope: Scope, pull: int) -> sa.ColumnElement[bool]:
    return scope.owns(results) & (results.c.pull == pull)


def save(connection: Connection, scope: Scope, pull: int, result: Result, encoded: bytes, inputs: str) -> None:
    """It becomes its workflow's current result. `inputs` is a digest of what it was computed from."""
    run = result.run
    withdraw(connection, scope, pull, [run.workflow_id])
    facts = dict(
        is_current=True,
        version=result.version,
        inputs=inputs,
        evaluated=datetime.now(UTC),
        started=run.started,
        has_findings=bool(result.single_errors) or any(finding.owner == "author" for finding in result.findings),
        has_failures=bool(result.failures),
        rests_on=sorted(result.rests_on),
        result=encoded,
    )
    insert = upsert(connection, results).values(
        **scope.columns, pull=pull, workflow_id=run.workflow_id, head=run.sha, **facts
    )
    connection.execute(insert.on_conflict_do_update(index_elements=results.primary_key, set_=facts))


def withdraw(connection: Connection, scope: Scope, pull: int, workflows: Collection[int]) -> None:
    """These workflows have no current result any more, as when the settings now ignore them."""
    theirs = _of_pull(scope, pull) & results.c.workflow_id.in_(workflows)
    connection.execute(results.update().where(theirs, results.c.is_current).values(is_current=False))


def current_inputs(connection: Connection, scope: Scope, pull: int) -> Mapping[int, str]:
    """By workflow."""
    query = sa.select(results.c.workflow_id, results.c.inputs).where(_of_pull(scope, pull), results.c.is_current)
    return {row.workflow_id: row.inputs for row in connection.execute(query)}


def exist(connection: Connection, scope: Scope) -> bool:
    return bool(connection.scalar(sa.select(sa.exists().where(scope.owns(results)))))


def load_current(connection: Connection, scope: Scope, pull: int) -> list[Result]:
    query = sa.select(results.c.result).where(_of_pull(scope, pull), results.c.is_current)
    return list(map(decode, connection.scalars(query)))


def runs_in_use(connection: Connection) -> set[tuple[Scope, int]]:
    """The runs that open pull requests' results rest on."""
    query = sa.select(*results.c["installation", "repository", "rests_on"]).where(IS_LIVE)
    return {(Scope(*scope), id) for *scope, ids in connection.execute(query) for id in ids}


ITS_PULL = sa.and_(
    pulls.c.installation == results.c.installation,
    pulls.c.repository == results.c.repository,
    pulls.c.number == results.c.pull,
)
IS_LIVE = results.c.is_current & sa.exists().where(ITS_PULL, pulls.c.is_open)
