"""Stored profiles, so that no log is downloaded twice. Of a log's text they hold only what an explanation quoted."""

import zlib
from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence

import numpy as np
import sqlalchemy as sa
from pydantic import BaseModel

from bot.log_profiles.caches import CacheUse
from bot.log_profiles.profile import LINE, Profile
from bot.store.database import Connection, upsert
from bot.store.schema import Scope
from bot.store.schema.history import log_profiles

VERSION = 1  # raise it when the same log would get another profile
MAX_STORED_LINES = 100_000


class _Stored(BaseModel):
    lines: str
    headings: Sequence[int]
    caches: Sequence[CacheUse]
    image: str | None
    quotes: Mapping[int, str]


def encode(profile: Profile, quoted: Sequence[int] = ()) -> bytes:
    stored = _Stored(
        lines=b64encode(profile.lines.tobytes()).decode(),
        headings=profile.headings,
        caches=profile.caches,
        image=profile.image,
        quotes={line: profile.quote(line) for line in quoted},
    )
    return zlib.compress(stored.model_dump_json().encode())


def decode(encoded: bytes) -> Profile:
    stored = _Stored.model_validate_json(zlib.decompress(encoded))
    facts = {name: value for name, value in stored if name != "lines"}
    return Profile(**facts, lines=np.frombuffer(b64decode(stored.lines), LINE), is_stored=True)


def save(connection: Connection, scope: Scope, run_id: int, job_id: int, encoded: bytes) -> None:
    facts = dict(version=VERSION, profile=encoded)
    insert = upsert(connection, log_profiles).values(**scope.columns, run_id=run_id, job_id=job_id, **facts)
    connection.execute(insert.on_conflict_do_update(index_elements=log_profiles.primary_key, set_=facts))


def load(connection: Connection, scope: Scope, run_id: int, job_id: int) -> bytes | None:
    table = log_profiles.c
    of_job = scope.owns(log_profiles) & (table.run_id == run_id) & (table.job_id == job_id)
    encoded: bytes | None = connection.scalar(sa.select(table.profile).where(of_job, table.version == VERSION))
    return encoded
