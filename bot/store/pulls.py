"""What the bot remembers about a pull request: its report, and what people asked for."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import UTC, datetime

import sqlalchemy as sa
from pydantic import TypeAdapter

from bot.analysis.acceptance import Accepted
from bot.store.database import Connection, upsert
from bot.store.schema import Scope
from bot.store.schema.pulls import acceptances, pulls

_FINDINGS = TypeAdapter(list[Accepted])


@dataclass(frozen=True)
class PullState:
    installation: int
    repository: int
    repository_name: str
    number: int
    fork: int
    owner: str
    branch: str
    muted: bool
    digest: str | None
    posts: int
    look_again: datetime | None


_STATE = [pulls.c[field.name] for field in fields(PullState)]


def _this(scope: Scope, number: int) -> sa.ColumnElement[bool]:
    return scope.owns(pulls) & (pulls.c.number == number)


def _update(connection: Connection, which: sa.ColumnElement[bool], **values: object) -> list[PullState]:
    changed = connection.execute(pulls.update().where(which).values(**values).returning(*_STATE))
    return [PullState(*row) for row in changed]


def save(
    connection: Connection, scope: Scope, number: int, *, repository_name: str, fork: int, owner: str, branch: str
) -> PullState:
    facts = dict(repository_name=repository_name, fork=fork, owner=owner, branch=branch, touched=datetime.now(UTC))
    insert = upsert(connection, pulls).values(**scope.columns, number=number, **facts)
    statement = insert.on_conflict_do_update(index_elements=pulls.primary_key, set_=facts).returning(*_STATE)
    return PullState(*connection.execute(statement).one())


def record_post_attempt(connection: Connection, scope: Scope, number: int) -> None:
    _update(connection, _this(scope, number), posts=pulls.c.posts + 1, digest=None)


def record_edit_attempt(connection: Connection, scope: Scope, number: int) -> None:
    """Until the edit is confirmed, nobody knows what the report says."""
    _update(connection, _this(scope, number), digest=None)


def posts(connection: Connection, scope: Scope, number: int) -> int:
    return connection.scalar(sa.select(pulls.c.posts).where(_this(scope, number))) or 0


def set_report(
    connection: Connection, scope: Scope, number: int, digest: str | None, look_again: datetime | None
) -> None:
    _update(connection, _this(scope, number), digest=digest, look_again=look_again)


def set_muted(connection: Connection, scope: Scope, number: int, muted: bool, command: int) -> None:
    """The later command wins, in whatever order they arrive."""
    _update(connection, _this(scope, number) & (pulls.c.muted_as_of < command), muted=muted, muted_as_of=command)


def await_baseline(connection: Connection, scope: Scope, number: int) -> None:
    _update(connection, _this(scope, number), awaiting_baseline=True)


def take_awaiting(connection: Connection, scope: Scope) -> list[PullState]:
    return _update(connection, scope.owns(pulls) & pulls.c.awaiting_baseline, awaiting_baseline=False)


def take_due(connection: Connection) -> list[PullState]:
    return _update(connection, pulls.c.look_again <= datetime.now(UTC), look_again=None)


def accept(
    connection: Connection, scope: Scope, number: int, workflow_id: int, command: int, findings: Sequence[Accepted]
) -> None:
    insert = upsert(connection, acceptances).on_conflict_do_nothing()
    row = dict(
        pull=number, workflow_id=workflow_id, command=command, findings=_FINDINGS.dump_json(list(findings)).decode()
    )
    connection.execute(insert, scope.columns | row)


def accepted(
    connection: Connection, scope: Scope, number: int, command: int | None = None
) -> dict[int, list[Accepted]]:
    """By workflow: all that was accepted, or only what one command accepted."""
    query = sa.select(acceptances).where(scope.owns(acceptances), acceptances.c.pull == number)
    found: dict[int, list[Accepted]] = defaultdict(list)
    for row in connection.execute(query.order_by(acceptances.c.command)):
        if command in (None, row.command):
            found[row.workflow_id] += _FINDINGS.validate_json(row.findings)
    return dict(found)
