"""What the bot remembers about a pull request: its report, and what people asked for."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from pydantic import BaseModel, TypeAdapter

from bot.analysis.acceptance import Accepted
from bot.store.database import Connection, upsert
from bot.store.schema import Scope
from bot.store.schema.pulls import acceptances, pulls

NO_REPORT = ""  # as a digest

_FINDINGS = TypeAdapter(list[Accepted])


class RenderedReport(BaseModel):
    """Stored as JSON, which later releases must read."""

    body: str
    create: bool  # if there is no report to edit
    look_again: datetime | None
    as_of: datetime  # the pull request's `touched` when this was rendered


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
    touched: datetime
    muted_as_of: int
    comment: int | None
    queued_report: RenderedReport | None


_STATE = [pulls.c[field.name] for field in fields(PullState)]


def _state(row: sa.Row[*tuple[Any, ...]]) -> PullState:
    queued = row.queued_report and RenderedReport.model_validate_json(row.queued_report)
    return replace(PullState(*row), queued_report=queued)


def _this(scope: Scope, number: int) -> sa.ColumnElement[bool]:
    return scope.owns(pulls) & (pulls.c.number == number)


def _update(connection: Connection, which: sa.ColumnElement[bool], **values: object) -> list[PullState]:
    return [_state(row) for row in connection.execute(pulls.update().where(which).values(**values).returning(*_STATE))]


def get(connection: Connection, scope: Scope, number: int) -> PullState | None:
    row = connection.execute(sa.select(*_STATE).where(_this(scope, number))).first()
    return _state(row) if row else None


def save(
    connection: Connection, scope: Scope, number: int, *, repository_name: str, fork: int, owner: str, branch: str
) -> PullState:
    facts = dict(repository_name=repository_name, fork=fork, owner=owner, branch=branch, touched=datetime.now(UTC))
    insert = upsert(connection, pulls).values(**scope.columns, number=number, **facts)
    statement = insert.on_conflict_do_update(index_elements=pulls.primary_key, set_=facts).returning(*_STATE)
    return _state(connection.execute(statement).one())


def touch(connection: Connection, scope: Scope, number: int) -> None:
    _update(connection, _this(scope, number), touched=datetime.now(UTC))


def _still_muted_as(scope: Scope, pull: PullState) -> sa.ColumnElement[bool]:
    return _this(scope, pull.number) & (pulls.c.muted_as_of == pull.muted_as_of)


def record_post_attempt(connection: Connection, scope: Scope, pull: PullState) -> bool:
    """False, with nothing recorded, if a `mute` or `unmute` has come since `pull` was read."""
    return bool(_update(connection, _still_muted_as(scope, pull), posts=pulls.c.posts + 1, digest=None))


def record_edit_attempt(connection: Connection, scope: Scope, pull: PullState) -> bool:
    """Until the edit is confirmed, nobody knows what the report says. False as for `record_post_attempt`."""
    return bool(_update(connection, _still_muted_as(scope, pull), digest=None))


def set_comment(connection: Connection, scope: Scope, number: int, comment: int | None) -> None:
    """Without a comment, nobody knows whether there is a report."""
    _update(connection, _this(scope, number), comment=comment, digest=None)


def set_comment_if_only_post(connection: Connection, scope: Scope, number: int, comment: int) -> bool:
    return bool(_update(connection, _this(scope, number) & (pulls.c.posts == 1), comment=comment))


def set_report(
    connection: Connection, scope: Scope, number: int, digest: str | None, look_again: datetime | None
) -> None:
    _update(connection, _this(scope, number), digest=digest, look_again=look_again, queued_report=None)


def queue_report(connection: Connection, scope: Scope, number: int, report: RenderedReport | None) -> None:
    """It replaces the one that was waiting. None withdraws that."""
    _update(connection, _this(scope, number), queued_report=report and report.model_dump_json())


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


def record_accept(connection: Connection, scope: Scope, number: int, command: int) -> bool:
    """False if a later `unaccept` was carried out first: the later command wins, in whatever order they arrive."""
    latest = sa.case((pulls.c.accepted_as_of > command, pulls.c.accepted_as_of), else_=command)
    return bool(_update(connection, _this(scope, number) & (pulls.c.unaccepted_as_of < command), accepted_as_of=latest))


def unaccept(connection: Connection, scope: Scope, number: int, command: int) -> bool:
    """False, with nothing changed, if a later `accept` was carried out first."""
    latest = sa.case((pulls.c.unaccepted_as_of > command, pulls.c.unaccepted_as_of), else_=command)
    if not _update(connection, _this(scope, number) & (pulls.c.accepted_as_of < command), unaccepted_as_of=latest):
        return False
    theirs = scope.owns(acceptances) & (acceptances.c.pull == number)
    connection.execute(acceptances.delete().where(theirs, acceptances.c.command < command))
    return True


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
