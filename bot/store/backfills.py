"""Which pools have had their history fetched from GitHub, and for which runs."""

from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from bot.analysis.baseline import Pool
from bot.model.run import RunSummary
from bot.store.database import Connection, upsert
from bot.store.schema import Scope
from bot.store.schema.history import backfills
from bot.store.schema.work import tasks

_EXTENDED = "extended-"  # before the pool's kind
CLAIM_LIFETIME = timedelta(days=2)
_NEVER = datetime(9999, 1, 1, tzinfo=UTC)


def backfilled_pools(connection: Connection, scope: Scope, run: RunSummary) -> set[Pool]:
    query = sa.select(backfills.c.kind, backfills.c.branch).where(
        scope.owns(backfills),
        backfills.c.workflow_id == run.workflow_id,
        ~backfills.c.kind.startswith(_EXTENDED),
        backfills.c.since <= run.started,
        backfills.c.until >= run.started,
        backfills.c.expires > datetime.now(UTC),
    )
    return {Pool(*row) for row in connection.execute(query)}


def extended_since(connection: Connection, scope: Scope, workflow_id: int) -> dict[Pool, datetime]:
    """The pools whose history has been extended in the background, each with the time at which that began."""
    query = sa.select(backfills.c.kind, backfills.c.branch, backfills.c.since).where(
        scope.owns(backfills), backfills.c.workflow_id == workflow_id, backfills.c.kind.startswith(_EXTENDED)
    )
    return {Pool(kind.removeprefix(_EXTENDED), branch): since for kind, branch, since in connection.execute(query)}


def claim_extension(connection: Connection, scope: Scope, workflow_id: int, pool: Pool) -> bool:
    """True for the first caller alone. The claim is pruned after `CLAIM_LIFETIME`, unless the work was finished."""
    row = dict(workflow_id=workflow_id, kind=_EXTENDED + pool.kind, branch=pool.branch, since=datetime.now(UTC))
    insert = upsert(connection, backfills).values(
        **scope.columns, **row, until=_NEVER, expires=datetime.now(UTC) + CLAIM_LIFETIME
    )
    return connection.scalar(insert.on_conflict_do_nothing().returning(backfills.c.kind)) is not None


def finish_extension(connection: Connection, scope: Scope, workflow_id: int, pool: Pool) -> None:
    this = sa.tuple_(*backfills.c["workflow_id", "kind", "branch"]) == (workflow_id, _EXTENDED + pool.kind, pool.branch)
    connection.execute(backfills.update().where(scope.owns(backfills), this).values(expires=_NEVER))


def has_urgent_fetches(connection: Connection, scope: Scope) -> bool:
    """Whether tasks that a comment may be waiting for are fetching the repository's runs."""
    urgent = sa.exists().where(scope.owns(tasks), tasks.c.kind.in_(("collect", "backfill")), tasks.c.given_up.is_(None))
    return bool(connection.scalar(sa.select(urgent)))


def record(
    connection: Connection,
    scope: Scope,
    workflow_id: int,
    pool: Pool,
    *,
    since: datetime,
    until: datetime,
    expires: datetime,
) -> None:
    key = dict(workflow_id=workflow_id, kind=pool.kind, branch=pool.branch, until=until)
    facts = dict(since=since, expires=expires)
    insert = upsert(connection, backfills).on_conflict_do_update(index_elements=backfills.primary_key, set_=facts)
    connection.execute(insert, scope.columns | key | facts)
