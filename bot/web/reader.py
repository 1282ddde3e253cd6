"""The database as the API and the dashboard may use it."""

import asyncio
from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

from bot.store.database import Connection, Database

P = ParamSpec("P")
T = TypeVar("T")


class Reader:
    """Runs one query at a time, so that visitors never take the threads that tasks and probes read with."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._turn = asyncio.Lock()

    async def read(self, query: Callable[Concatenate[Connection, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        async with self._turn:
            return await self._database.read(query, *args, **kwargs)
