"""Pull requests by the branches that they come from and go to, as the bot last saw them."""

from collections.abc import Collection
from dataclasses import dataclass, fields
from datetime import UTC, datetime

import sqlalchemy as sa

from bot.store.database import Connection, upsert
from bot.store.schema import Scope
from bot.store.schema.results import evaluations, pull_branches

MAX_LISTED = 100


@dataclass(frozen=True, kw_only=True)
class PullBranches:
    pull: int
    fork: int
    owner: str
    branch: str
    head: str
    target: str
    is_open: bool


def save(connection: Connection, scope: Scope, pull: PullBranches) -> None:
    facts = vars(pull) | dict(seen=datetime.now(UTC))
    insert = upsert(connection, pull_branches).values(**scope.columns, **facts)
    connection.execute(insert.on_conflict_do_update(index_elements=pull_branches.primary_key, set_=facts))


def set_closed(connection: Connection, scope: Scope, pull: int) -> None:
    this = scope.owns(pull_branches) & (pull_branches.c.pull == pull)
    connection.execute(pull_branches.update().where(this).values(is_open=False, runs_used=None))


def set_runs_used(connection: Connection, scope: Scope, pull: int, runs: Collection[int]) -> None:
    this = scope.owns(pull_branches) & (pull_branches.c.pull == pull)
    connection.execute(pull_branches.update().where(this).values(runs_used=sorted(runs)))


def runs_in_use(connection: Connection) -> set[tuple[Scope, int]]:
    """The runs that open pull requests' reports rest on."""
    query = sa.select(*pull_branches.c["installation", "repository", "runs_used"]).where(pull_branches.c.is_open)
    return {(Scope(*scope), id) for *scope, ids in connection.execute(query) for id in ids or ()}


def from_branch(connection: Connection, scope: Scope, fork: int, branch: str) -> list[PullBranches]:
    return _select(connection, scope, pull_branches.c.fork == fork, pull_branches.c.branch == branch)


def is_target(connection: Connection, scope: Scope, branch: str) -> bool:
    return bool(_select(connection, scope, pull_branches.c.target == branch, limit=1))


def open_into(
    connection: Connection, scope: Scope, target: str, *, seen_since: datetime, with_findings: bool = False
) -> list[PullBranches]:
    where = [pull_branches.c.is_open, pull_branches.c.target == target, pull_branches.c.seen >= seen_since]
    if with_findings:
        on_head = (evaluations.c.pull == pull_branches.c.pull) & (evaluations.c.head == pull_branches.c.head)
        where.append(sa.exists().where(scope.owns(evaluations), on_head, evaluations.c.has_findings))
    return _select(connection, scope, *where)


def _select(
    connection: Connection, scope: Scope, *where: sa.ColumnElement[bool], limit: int = MAX_LISTED
) -> list[PullBranches]:
    query = sa.select(*(pull_branches.c[field.name] for field in fields(PullBranches)))
    query = query.where(scope.owns(pull_branches), *where).order_by(pull_branches.c.seen.desc()).limit(limit)
    return [PullBranches(**row) for row in connection.execute(query).mappings()]
