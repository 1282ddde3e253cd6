"""Stored evaluations: the latest one of each commit that was a pull request's head."""

import zlib
from dataclasses import replace

import sqlalchemy as sa
from pydantic import TypeAdapter

from bot.model.evaluation import Evaluation, Silence
from bot.store.database import Connection, upsert
from bot.store.schema import Scope
from bot.store.schema.pulls import pulls
from bot.store.schema.results import evaluations

_JSON = TypeAdapter(Evaluation)


def save(connection: Connection, scope: Scope, evaluation: Evaluation) -> None:
    facts = dict(
        evaluated=evaluation.evaluated,
        has_findings=bool(evaluation.summary),
        silent_because=evaluation.silent_because,
        result=zlib.compress(_JSON.dump_json(evaluation)),
    )
    insert = upsert(connection, evaluations).values(
        **scope.columns, pull=evaluation.pull, head=evaluation.head, **facts
    )
    connection.execute(insert.on_conflict_do_update(index_elements=evaluations.primary_key, set_=facts))


def latest(connection: Connection, scope: Scope, pull: int) -> Evaluation | None:
    found = _newest(connection, scope, evaluations.c.pull == pull, limit=1)
    return found[0] if found else None


def from_first_release(connection: Connection, scope: Scope, pull: int) -> Evaluation | None:
    """The first release kept no evaluations, only whether a pull request had a report and was muted."""
    row = connection.execute(pulls.select().where(scope.owns(pulls), pulls.c.number == pull)).first()
    if not row:
        return None
    silence: Silence | None = None if row.digest else "muted" if row.muted else "not-recorded"
    return Evaluation(pull=pull, head="", evaluated=row.touched, state="", silent_because=silence, muted=row.muted)


def recent(connection: Connection, scope: Scope, limit: int) -> list[Evaluation]:
    """The latest evaluation of each of the pull requests that were evaluated last."""
    when = sa.func.max(evaluations.c.evaluated)
    last = sa.select(evaluations.c.pull, when).where(scope.owns(evaluations)).group_by(evaluations.c.pull)
    wanted = sa.tuple_(evaluations.c.pull, evaluations.c.evaluated).in_(last.order_by(when.desc()).limit(limit))
    return _newest(connection, scope, wanted, limit=limit)


def set_silent_because(connection: Connection, scope: Scope, pull: int, reason: Silence | None) -> None:
    """Record what came of publishing the pull request's latest evaluation."""
    this_pull = scope.owns(evaluations) & (evaluations.c.pull == pull)
    head = connection.scalar(
        sa.select(evaluations.c.head).where(this_pull).order_by(evaluations.c.evaluated.desc()).limit(1)
    )
    connection.execute(evaluations.update().where(this_pull, evaluations.c.head == head).values(silent_because=reason))


def _newest(connection: Connection, scope: Scope, which: sa.ColumnElement[bool], *, limit: int) -> list[Evaluation]:
    query = sa.select(evaluations.c.result, evaluations.c.silent_because).where(scope.owns(evaluations), which)
    return [
        replace(_JSON.validate_json(zlib.decompress(result)), silent_because=silent_because)
        for result, silent_because in connection.execute(query.order_by(evaluations.c.evaluated.desc()).limit(limit))
    ]
