"""Which servers are alive, and whose turn a periodic job is."""

from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from bot.store.database import Connection, upsert
from bot.store.schema.work import marks, replicas


def _clock(connection: Connection) -> datetime:
    """The database's, since replicas' own may disagree."""
    now = connection.execute(sa.select(sa.func.now())).scalar_one()
    return now if now.tzinfo else now.replace(tzinfo=UTC)


def record_heartbeat(connection: Connection, replica: str) -> None:
    insert = upsert(connection, replicas).values(id=replica, seen=_clock(connection))
    connection.execute(insert.on_conflict_do_update(index_elements=["id"], set_={"seen": insert.excluded.seen}))


def seconds_since_heartbeat(connection: Connection) -> dict[str, float]:
    now = _clock(connection)
    return {id: (now - seen).total_seconds() for id, seen in connection.execute(replicas.select())}


def remove(connection: Connection, replica: str) -> None:
    connection.execute(replicas.delete().where(replicas.c.id == replica))


def claim_periodic_job(connection: Connection, job: str, every: timedelta, lease: timedelta | None = None) -> bool:
    """True for one caller in each period. With a lease, the job is due again after that, unless its mark is set."""
    now = datetime.now(UTC)
    at = now - every + lease if lease else now
    insert = upsert(connection, marks).values(name=job, at=at)
    take = insert.on_conflict_do_update(
        index_elements=marks.primary_key, set_={"at": at}, where=marks.c.at <= now - every
    )
    return connection.scalar(take.returning(marks.c.name)) is not None


def get_mark(connection: Connection, name: str) -> datetime | None:
    at: datetime | None = connection.scalar(sa.select(marks.c.at).where(marks.c.name == name))
    return at


def set_mark(connection: Connection, name: str, at: datetime) -> None:
    insert = upsert(connection, marks).values(name=name, at=at)
    connection.execute(insert.on_conflict_do_update(index_elements=marks.primary_key, set_={"at": at}))
