"""Keeps a flood of API and dashboard requests from delaying webhooks and probes."""

import asyncio
from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from bot.store.database import Connection, Database
from bot.web.pages import error_response

MAX_OPEN_REQUESTS = 128
NEVER_REFUSED = ("/webhook", "/healthz", "/readyz", "/metrics")


def limit_open_requests() -> Middleware:
    """Visitors' requests wait for one reader. Past this many, waiting helps nobody, so the rest are refused at once."""
    open_requests = 0

    @web.middleware
    async def admit(request: web.Request, handler: Handler) -> web.StreamResponse:
        nonlocal open_requests
        if request.path in NEVER_REFUSED:
            return await handler(request)
        if open_requests >= MAX_OPEN_REQUESTS:
            refusal = error_response(request, 429, "Too many requests at once", "Try again shortly.")
            refusal.headers["Retry-After"] = "1"
            return refusal
        open_requests += 1
        try:
            return await handler(request)
        finally:
            open_requests -= 1

    return admit


P = ParamSpec("P")
T = TypeVar("T")


class Reader:
    """The database as visitors may use it.

    It runs one query at a time, so that visitors never take the threads that tasks and probes read with.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._turn = asyncio.Lock()

    async def read(self, query: Callable[Concatenate[Connection, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        async with self._turn:
            return await self._database.read(query, *args, **kwargs)
