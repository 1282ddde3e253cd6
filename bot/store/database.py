"""Connections to SQLite or PostgreSQL, and the few places where the two differ."""

import asyncio
import contextlib
import sqlite3
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

import filelock
import sqlalchemy as sa
import structlog
from sqlalchemy import Connection as Connection
from sqlalchemy.dialects import postgresql, sqlite

from bot.failure import Failure

P = ParamSpec("P")
T = TypeVar("T")

READERS, POSTGRES_WRITERS = 3, 4
OLDEST_SQLITE = (3, 35)  # the first with RETURNING
# The classes of exception do not tell: to SQLite, a full disk and a misspelt column are both operational errors.
_SQLITE_BUGS = (
    sqlite3.SQLITE_ERROR,
    sqlite3.SQLITE_TOOBIG,
    sqlite3.SQLITE_CONSTRAINT,
    sqlite3.SQLITE_MISMATCH,
    sqlite3.SQLITE_MISUSE,
    sqlite3.SQLITE_RANGE,
)
# Unsupported feature, cardinality, data, constraint, aborted transaction, syntax or unknown name, program limit.
_POSTGRES_BUGS = ("0A", "21", "22", "23", "25P02", "42", "54")
_INSUFFICIENT_PRIVILEGE = "42501"

log = structlog.get_logger(__name__)


class DatabaseError(Failure):
    """The database cannot be used just now. The message says why, and holds no password."""


class Database:
    def __init__(self, url: str) -> None:
        self.url = url
        try:
            parsed = sa.make_url(url)
        except (sa.exc.ArgumentError, ValueError):
            raise DatabaseError("CI_COMPARE_DATABASE_URL is not a URL; percent-encode the password") from None
        self.file = Path(parsed.database or "") if parsed.get_backend_name() == "sqlite" else None
        if self.file and sqlite3.sqlite_version_info < OLDEST_SQLITE:
            raise DatabaseError(
                f"this Python has SQLite {sqlite3.sqlite_version}, and ci-compare needs 3.35 or later. "
                "Use a newer Python or the container image, or let the server use PostgreSQL"
            )
        options = (
            {"timeout": 30, "cached_statements": 16}
            if self.file
            else {"connect_timeout": 5, "tcp_user_timeout": 15_000}
        )
        self._engine = sa.create_engine(
            parsed,
            connect_args=options,
            pool_size=READERS + POSTGRES_WRITERS + 1,
            pool_pre_ping=not self.file,
            hide_parameters=True,
        )
        if self.file:
            sa.event.listen(self._engine, "connect", _prepare_sqlite)
        self._readers = ThreadPoolExecutor(READERS, "database-read")
        self._writers = ThreadPoolExecutor(1 if self.file else POSTGRES_WRITERS, "database-write")
        self._urgent_writer = ThreadPoolExecutor(1, "database-urgent")
        self._next_to_write, self._writing = threading.Lock(), threading.Lock()

    async def read(self, query: Callable[Concatenate[Connection, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        def run() -> T:
            with self.connect() as connection:
                return query(connection.execution_options(isolation_level="AUTOCOMMIT"), *args, **kwargs)

        return await asyncio.get_running_loop().run_in_executor(self._readers, run)

    async def write(self, change: Callable[Concatenate[Connection, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """One transaction, on disk by the time that this returns."""
        return await self._write_on(self._writers, lambda connection: change(connection, *args, **kwargs))

    async def write_urgently(
        self, change: Callable[Concatenate[Connection, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """As `write`, but ahead of the writes that are waiting."""
        return await self._write_on(self._urgent_writer, lambda connection: change(connection, *args, **kwargs))

    async def _write_on(self, threads: ThreadPoolExecutor, change: Callable[[Connection], T]) -> T:
        def run() -> T:
            with self._turn_to_write(), self.transaction() as connection:
                return change(connection)

        return await asyncio.get_running_loop().run_in_executor(threads, run)

    @contextlib.contextmanager
    def _turn_to_write(self) -> Iterator[None]:
        """SQLite's two threads take turns. Its own lock is polled, so whoever has just had it would get it again."""
        with contextlib.ExitStack() as turn:
            if self.file:
                with self._next_to_write:
                    turn.enter_context(self._writing)
            yield

    @contextlib.contextmanager
    def connect(self) -> Iterator[Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except sa.exc.DBAPIError as error:
            if _is_bug(error):
                raise
            raise DatabaseError(f"database: {' '.join(str(error.orig).split())}") from error

    @contextlib.contextmanager
    def transaction(self) -> Iterator[Connection]:
        with self.connect() as connection, connection.begin():
            if self.file:  # or a transaction that reads first fails, rather than waits, when it comes to write
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    @contextlib.contextmanager
    def serving(self) -> Iterator[None]:
        """Hold a SQLite file for this server alone. The lock ends with the process, however that ends."""
        with contextlib.ExitStack() as held:
            if self.file:
                try:
                    held.enter_context(filelock.FileLock(f"{self.file.resolve()}.lock", blocking=False, mode=0o600))
                    _make_private(self.file.resolve())
                except filelock.Timeout:
                    raise DatabaseError(
                        f"another ci-compare process is already serving from {self.file}. "
                        "A SQLite file takes one; replicas need PostgreSQL"
                    ) from None
                except OSError as error:
                    raise DatabaseError(f"CI_COMPARE_DATABASE_URL: cannot use {self.file}: {error.strerror}") from None
            yield

    def close(self) -> None:
        for threads in (self._readers, self._writers, self._urgent_writer):
            threads.shutdown(cancel_futures=True)
        self._engine.dispose()


def _make_private(file: Path) -> None:
    """It holds excerpts of private repositories' logs. SQLite gives the files that it adds the database's mode."""
    file.touch(0o600)
    for part in (Path(f"{file}{suffix}") for suffix in ("", "-wal", "-shm", ".lock")):
        if part.exists() and part.stat().st_mode & 0o077:
            try:
                part.chmod(0o600)
            except PermissionError:  # another user owns it, and has shared it with this one
                log.warning("others can read the database, and only its owner can change that", file=str(part))


def _is_bug(error: sa.exc.DBAPIError) -> bool:
    """Whether the statement is at fault rather than the database, so that waiting will not help."""
    if (code := getattr(error.orig, "sqlite_errorcode", None)) is not None:
        return code & 0xFF in _SQLITE_BUGS  # the low byte is the primary code
    if state := str(getattr(error.orig, "sqlstate", None) or ""):
        return state.startswith(_POSTGRES_BUGS) and state != _INSUFFICIENT_PRIVILEGE
    return isinstance(error, sa.exc.ProgrammingError | sa.exc.DataError)  # the driver's own complaint


def _prepare_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA journal_mode=WAL")
    connection.execute("PRAGMA synchronous=FULL")  # an acknowledged webhook outlives a power cut too
    # For the whole process. Each connection would grow a page cache, which any other's write empties anyway.
    connection.execute("PRAGMA soft_heap_limit=6000000")


def upsert(connection: Connection, table: sa.Table) -> postgresql.Insert | sqlite.Insert:
    return (sqlite if connection.dialect.name == "sqlite" else postgresql).insert(table)  # type: ignore[no-any-return]


def ping(connection: Connection) -> None:
    connection.execute(sa.select(1))
