"""What all tables share."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy import BigInteger, Column, Index, Table


class UtcDateTime(sa.TypeDecorator[datetime]):
    """A time in UTC, which SQLite would otherwise return without its zone."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


@dataclass(frozen=True)
class Scope:
    """A repository as one installation sees it. Every row about a repository is keyed by both."""

    installation: int
    repository: int

    def owns(self, table: Table) -> sa.ColumnElement[bool]:
        return (table.c.installation == self.installation) & (table.c.repository == self.repository)

    @property
    def columns(self) -> dict[str, int]:
        return {"installation": self.installation, "repository": self.repository}


metadata = sa.MetaData()


def repository_table(name: str, *columns: Column[Any] | Index) -> Table:
    keys = [Column(key, BigInteger, primary_key=True) for key in ("installation", "repository")]
    return Table(name, metadata, *keys, *columns)
