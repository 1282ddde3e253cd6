"""The sessions that were signed out of, and the tokens that GitHub has yet to revoke."""

from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from bot.store.database import Connection, upsert
from bot.store.schema.work import sign_outs

FIRST_RETRY, LONGEST_RETRY = timedelta(seconds=3), timedelta(minutes=10)


@dataclass(frozen=True, slots=True)
class Revocation:
    session: str
    encrypted_token: str


def is_signed_out(connection: Connection, session: str) -> bool:
    return connection.scalar(sa.select(sign_outs.c.session).where(sign_outs.c.session == session)) is not None


def record_sign_out(connection: Connection, revocation: Revocation, *, forget_before: datetime) -> None:
    now = datetime.now(UTC)
    connection.execute(sign_outs.delete().where(sign_outs.c.at < forget_before, sign_outs.c.next_try.is_(None)))
    row = asdict(revocation) | dict(at=now, next_try=now + FIRST_RETRY)
    connection.execute(upsert(connection, sign_outs).on_conflict_do_nothing(), row)


def any_revocation_due(connection: Connection) -> bool:
    return bool(connection.scalar(sa.select(sa.exists().where(sign_outs.c.next_try <= datetime.now(UTC)))))


def claim_revocation(connection: Connection) -> Revocation | None:
    """The one that has been due longest. Its next try is put off by its age, so the waits double."""
    now = datetime.now(UTC)
    due = sign_outs.select().where(sign_outs.c.next_try <= now).order_by(sign_outs.c.next_try)
    if not (row := connection.execute(due.limit(1).with_for_update(skip_locked=True)).first()):
        return None
    next_try = now + min(max(now - row.at, FIRST_RETRY), LONGEST_RETRY)
    connection.execute(sign_outs.update().where(sign_outs.c.session == row.session).values(next_try=next_try))
    return Revocation(row.session, row.encrypted_token)


def finish_revocation(connection: Connection, session: str) -> None:
    done = sign_outs.update().values(encrypted_token=None, next_try=None)
    connection.execute(done.where(sign_outs.c.session == session))
