"""Probes and metrics."""

import asyncio
import math
from datetime import UTC, datetime

import prometheus_client
from aiohttp import web

from bot import metrics
from bot.queue.intake import Intake
from bot.queue.watchdog import Watchdog
from bot.store import tasks
from bot.store.database import Database, DatabaseError, ping

DATABASE_TIMEOUT_SECONDS = 3


class Health:
    def __init__(self, database: Database, watchdog: Watchdog, intake: Intake) -> None:
        self._database, self._intake, self._watchdog = database, intake, watchdog

    async def alive(self, _request: web.Request) -> web.Response:
        return web.Response(text="alive\n")

    async def ready(self, _request: web.Request) -> web.Response:
        try:
            await asyncio.wait_for(self._database.read(ping), DATABASE_TIMEOUT_SECONDS)
        except (DatabaseError, TimeoutError):
            return web.Response(status=503, text="the database does not answer\n")
        if not self._watchdog.can_write:
            return web.Response(status=503, text="the database takes no writes\n")
        if not self._intake.can_store:
            return web.Response(status=503, text="webhooks cannot be stored\n")
        return web.Response(text="ready\n")

    async def metrics(self, _request: web.Request) -> web.Response:
        try:
            backlog = await asyncio.wait_for(self._database.read(tasks.backlog), DATABASE_TIMEOUT_SECONDS)
            age = (datetime.now(UTC) - backlog.oldest).total_seconds() if backlog.oldest else 0
            figures = (float(backlog.pending), age, float(backlog.given_up))
        except (DatabaseError, TimeoutError):
            figures = (math.nan, math.nan, math.nan)  # unknown is not idle
        for gauge, figure in zip(
            (metrics.TASKS_PENDING, metrics.TASKS_OLDEST, metrics.TASKS_GIVEN_UP), figures, strict=True
        ):
            gauge.set(figure)
        headers = {"Content-Type": prometheus_client.CONTENT_TYPE_PLAIN_0_0_4}
        return web.Response(body=prometheus_client.generate_latest(), headers=headers)
