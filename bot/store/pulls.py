"""What the bot remembers about a pull request: its branches, its comment, and what people asked for."""

import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, fields, replace
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from pydantic import BaseModel, TypeAdapter

from bot.model.finding import Accepted
from bot.model.result import Caveats, Silence
from bot.model.run import Run, RunSummary
from bot.store.database import Connection, upsert
from bot.store.results import ITS_PULL
from bot.store.schema import Scope
from bot.store.schema.history import runs
from bot.store.schema.pulls import acceptances, pulls
from bot.store.schema.results import results

NO_COMMENT = ""  # as a digest

MAX_LISTED = 100
_CAVEATS = TypeAdapter(Caveats)
_FINDINGS = TypeAdapter(list[Accepted])
_SHOWN = TypeAdapter(dict[str, datetime])


class RenderedComment(BaseModel):
    """Stored as JSON, which later releases must read."""

    body: str
    create: bool  # if there is no comment to edit
    look_again: datetime | None
    shows: Sequence[str] = ()  # the digests of its findings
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
    muted_by: str
    unaccepted_as_of: int
    comment: int | None
    queued_comment: RenderedComment | None
    head: str
    target: str | None
    is_open: bool
    title: str
    author: str
    evaluated: datetime | None
    silent_because: Silence | None
    caveats: Caveats


_STATE = [pulls.c[field.name] for field in fields(PullState)]


def _state(row: sa.Row[*tuple[Any, ...]]) -> PullState:
    stored = row._mapping[pulls.c.queued_comment]
    queued = stored and RenderedComment.model_validate_json(stored)
    return replace(
        PullState(*row), queued_comment=queued, caveats=_CAVEATS.validate_python(json.loads(row.caveats or "{}"))
    )


def _this(scope: Scope, number: int) -> sa.ColumnElement[bool]:
    return scope.owns(pulls) & (pulls.c.number == number)


def _update(connection: Connection, which: sa.ColumnElement[bool], **values: object) -> list[PullState]:
    return [_state(row) for row in connection.execute(pulls.update().where(which).values(**values).returning(*_STATE))]


def _select(
    connection: Connection,
    scope: Scope,
    *where: sa.ColumnElement[bool],
    newest: str = "touched",
    limit: int = MAX_LISTED,
) -> list[PullState]:
    query = sa.select(*_STATE).where(scope.owns(pulls), *where).order_by(pulls.c[newest].desc()).limit(limit)
    return list(map(_state, connection.execute(query)))


def get(connection: Connection, scope: Scope, number: int) -> PullState | None:
    return next(iter(_select(connection, scope, pulls.c.number == number)), None)


def from_branch(connection: Connection, scope: Scope, fork: int, branch: str) -> list[PullState]:
    return _select(connection, scope, pulls.c.fork == fork, pulls.c.branch == branch, pulls.c.target.is_not(None))


def is_target(connection: Connection, scope: Scope, branch: str) -> bool:
    return bool(_select(connection, scope, pulls.c.target == branch, limit=1))


def authors_of(connection: Connection, scope: Scope, branches: Collection[str]) -> dict[tuple[int, str], str]:
    """By fork and branch. Where a name was used again, the latest pull request counts."""
    known = (scope.owns(pulls), pulls.c.branch.in_(branches), pulls.c.author != "")
    query = sa.select(*pulls.c["fork", "branch", "author"]).where(*known).order_by(pulls.c.number)
    return {(fork, branch): author for fork, branch, author in connection.execute(query)}


def branches_of_same_author(
    connection: Connection, scope: Scope, run: Run, among: Collection[RunSummary]
) -> set[tuple[int, str]]:
    """The forks and branches of those runs that belong to open pull requests by the author of this run's.

    A run can be stored before its pull request is. Until then, whoever set it off counts as the author.
    """
    known = authors_of(connection, scope, {one.branch for one in (run, *among)})
    if not (author := known.get((run.fork, run.branch), run.author)):
        return set()
    branches = sa.select(*pulls.c["fork", "branch"]).where(scope.owns(pulls), pulls.c.is_open, pulls.c.author == author)
    set_off = sa.select(*runs.c["fork", "branch"]).where(scope.owns(runs), runs.c.author == author)
    set_off = set_off.where(runs.c.id.in_([one.id for one in among if (one.fork, one.branch) not in known]))
    return {(fork, branch) for fork, branch in connection.execute(branches.union(set_off))}


def open_into(
    connection: Connection,
    scope: Scope,
    target: str,
    *,
    seen_since: datetime,
    with_verdicts_in: int | None = None,
    started_since: datetime | None = None,
) -> list[PullState]:
    """`with_verdicts_in` names a workflow in which they have findings or failures, or may be about to."""
    where = [pulls.c.is_open, pulls.c.target == target, pulls.c.touched >= seen_since]
    if with_verdicts_in is not None:
        its_result = [ITS_PULL, results.c.head == pulls.c.head, results.c.workflow_id == with_verdicts_in]
        its_result += [results.c.started >= started_since] if started_since else []
        is_being_evaluated = pulls.c.evaluated.is_(None) | (pulls.c.evaluated < pulls.c.touched)
        has_verdicts = sa.exists().where(*its_result, results.c.has_findings | results.c.has_failures)
        where.append(has_verdicts | is_being_evaluated)
    return _select(connection, scope, *where)


def evaluated_since(connection: Connection, scope: Scope, since: datetime) -> list[PullState]:
    """The latest first."""
    return _select(connection, scope, pulls.c.evaluated >= since, newest="evaluated")


def save(connection: Connection, scope: Scope, number: int, **facts: str | int) -> PullState:
    """A new pull request needs at least `repository_name`, `fork`, `owner` and `branch`."""
    values = facts | dict(touched=datetime.now(UTC))
    insert = upsert(connection, pulls).values(**scope.columns, number=number, silent_because="pending", **values)
    statement = insert.on_conflict_do_update(index_elements=pulls.primary_key, set_=values).returning(*_STATE)
    return _state(connection.execute(statement).one())


def set_evaluated(connection: Connection, scope: Scope, number: int, caveats: Caveats) -> None:
    # As ASCII, since a mistake in the settings quotes whatever was typed.
    _update(connection, _this(scope, number), evaluated=datetime.now(UTC), caveats=json.dumps(asdict(caveats)))


def set_silent_because(connection: Connection, scope: Scope, number: int, reason: Silence | None) -> None:
    _update(connection, _this(scope, number), silent_because=reason)


def set_closed(connection: Connection, scope: Scope, number: int) -> None:
    """Invalidates any queued comment, so that it is computed again."""
    silence = sa.case((pulls.c.silent_because == "pending", "closed"), else_=pulls.c.silent_because)
    _update(connection, _this(scope, number), is_open=False, silent_because=silence, touched=datetime.now(UTC))


def touch(connection: Connection, scope: Scope, number: int) -> None:
    _update(connection, _this(scope, number), touched=datetime.now(UTC))


def _still_muted_as(scope: Scope, pull: PullState) -> sa.ColumnElement[bool]:
    return _this(scope, pull.number) & (pulls.c.muted_as_of == pull.muted_as_of)


def record_post_attempt(connection: Connection, scope: Scope, pull: PullState) -> bool:
    """False, with nothing recorded, if a `mute` or `unmute` has come since `pull` was read."""
    return bool(_update(connection, _still_muted_as(scope, pull), posts=pulls.c.posts + 1, digest=None))


def record_edit_attempt(connection: Connection, scope: Scope, pull: PullState) -> bool:
    """Until the edit is confirmed, nobody knows what the comment says. False as for `record_post_attempt`."""
    return bool(_update(connection, _still_muted_as(scope, pull), digest=None))


def set_comment(connection: Connection, scope: Scope, number: int, comment: int | None) -> None:
    """Without its id, nobody knows whether there is a comment."""
    _update(connection, _this(scope, number), comment=comment, digest=None)


def set_comment_if_only_post(connection: Connection, scope: Scope, number: int, comment: int) -> bool:
    return bool(_update(connection, _this(scope, number) & (pulls.c.posts == 1), comment=comment))


def set_published(
    connection: Connection, scope: Scope, number: int, digest: str | None, look_again: datetime | None
) -> None:
    _update(connection, _this(scope, number), digest=digest, look_again=look_again, queued_comment=None)


def queue_comment(connection: Connection, scope: Scope, number: int, rendered: RenderedComment | None) -> None:
    """It replaces the one that was waiting. None withdraws that."""
    _update(connection, _this(scope, number), queued_comment=rendered and rendered.model_dump_json())


def get_shown(connection: Connection, scope: Scope, number: int) -> dict[str, datetime] | None:
    """By a finding's digest, since when it has been on show. None if nothing was ever recorded."""
    shown = connection.scalar(sa.select(pulls.c.shown).where(_this(scope, number)))
    return None if shown is None else _SHOWN.validate_python(shown)


def set_shown(
    connection: Connection, scope: Scope, number: int, digests: Sequence[str], *, replaces: bool = True
) -> None:
    """The comment replaces what it showed before, and a reply adds to it."""
    before, now = get_shown(connection, scope, number) or {}, datetime.now(UTC)
    shown = ({} if replaces else before) | {digest: before.get(digest, now) for digest in digests}
    _update(connection, _this(scope, number), shown=_SHOWN.dump_python(shown, mode="json"))


def set_muted(connection: Connection, scope: Scope, number: int, muted: bool, command: int, login: str) -> bool:
    """The later command wins, in whatever order they arrive. False if a later one says otherwise."""
    is_later = _this(scope, number) & (pulls.c.muted_as_of < command)
    _update(connection, is_later, muted=muted, muted_as_of=command, muted_by=login if muted else "")
    return connection.scalar(sa.select(pulls.c.muted).where(_this(scope, number))) is muted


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


def unaccept(connection: Connection, scope: Scope, number: int, command: int, which: Collection[Accepted]) -> bool:
    """False, with nothing changed, if a later `accept` was carried out first."""
    latest = sa.case((pulls.c.unaccepted_as_of > command, pulls.c.unaccepted_as_of), else_=command)
    if not _update(connection, _this(scope, number) & (pulls.c.accepted_as_of < command), unaccepted_as_of=latest):
        return False
    theirs = scope.owns(acceptances) & (acceptances.c.pull == number)
    rows = connection.execute(acceptances.delete().where(theirs).returning(acceptances)).all()
    for row in rows:
        if kept := [entry for entry in _FINDINGS.validate_json(row.findings) if entry not in which]:
            accept(connection, scope, number, row.workflow_id, row.command, kept)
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
