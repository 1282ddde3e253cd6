"""Each installation's pauses, turns to write and changes of permissions, shared by all replicas."""

from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from bot.store.database import Connection, upsert
from bot.store.schema.work import limits

WRITE_GAP = timedelta(seconds=1)
LONGEST_WAIT = timedelta(seconds=10)
# GitHub allows 500 creations an hour: a burst of 200, and 300 an hour after that, never add up to more.
CREATION_COST = timedelta(hours=1) / 300
CREATION_CREDIT = 199 * CREATION_COST


def _locked(connection: Connection, installation: int) -> sa.RowMapping:
    insert = upsert(connection, limits).values(installation=installation)
    statement = insert.on_conflict_do_update(index_elements=limits.primary_key, set_={"installation": installation})
    return connection.execute(statement.returning(limits)).mappings().one()


def _set(connection: Connection, installation: int, **values: datetime) -> None:
    connection.execute(limits.update().where(limits.c.installation == installation).values(**values))


def pause(connection: Connection, installation: int, seconds: float) -> None:
    until = datetime.now(UTC) + timedelta(seconds=seconds)
    _set(connection, installation, paused_until=max(until, _locked(connection, installation)["paused_until"] or until))


def get_pause_and_permissions(connection: Connection, installation: int) -> tuple[float, datetime | None]:
    """The seconds for which the installation is paused, and when its permissions last changed."""
    query = sa.select(limits.c.paused_until, limits.c.permissions_changed).where(limits.c.installation == installation)
    until, permissions_changed = connection.execute(query).first() or (None, None)
    return max((until - datetime.now(UTC)).total_seconds(), 0) if until else 0, permissions_changed


def record_new_permissions(connection: Connection, installation: int) -> None:
    _locked(connection, installation)
    _set(connection, installation, permissions_changed=datetime.now(UTC))


def book_write(connection: Connection, installation: int, *, creates: bool, reserve: float = 0) -> tuple[float, bool]:
    """The seconds until this installation may write, and whether that turn is now booked. A distant one is not.

    A creation waits rather than spend the last `reserve`, a share of the burst.
    """
    row = _locked(connection, installation)
    now = datetime.now(UTC)
    repaid = max(now, row["creations_repaid"] or now)
    affordable = repaid - CREATION_CREDIT * (1 - reserve) if creates else now
    turn = max(now, row["next_write"] or now, row["paused_until"] or now, affordable)
    booked = turn - now <= LONGEST_WAIT
    if booked:
        _set(connection, installation, next_write=turn + WRITE_GAP, creations_repaid=repaid + creates * CREATION_COST)
    return (turn - now).total_seconds(), booked
