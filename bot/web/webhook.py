"""Verify, store, and only then acknowledge."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import structlog
from aiohttp import web

from bot import metrics
from bot.github import events
from bot.queue.intake import Intake
from bot.queue.task import Task
from bot.settings import Settings
from bot.store.database import DatabaseError
from bot.tasks.feature import Feature

MAX_BODY_BYTES = 25 * 2**20  # GitHub sends nothing larger
STORE_SECONDS = 8  # GitHub waits for ten

log = structlog.get_logger(__name__)


class Webhook:
    def __init__(self, settings: Settings, intake: Intake, features: Feature) -> None:
        self._settings, self._intake, self._features = settings, intake, features
        self._parsers = ThreadPoolExecutor(2, "slow-route")  # the loop's own threads may all be comparing

    async def receive(self, request: web.Request) -> web.Response:
        status, text = await self._outcome(request)
        metrics.WEBHOOKS.labels(status).inc()
        if status >= 400:
            delivery = request.headers.get("x-github-delivery", "")[: events.MAX_GUID_LENGTH]
            log.warning("webhook refused", status=status, reason=text, delivery=delivery)
        return web.Response(status=status, text=f"{text}\n")

    async def _outcome(self, request: web.Request) -> tuple[int, str]:
        try:
            if (request.content_length or 0) > MAX_BODY_BYTES:
                raise web.HTTPRequestEntityTooLarge(MAX_BODY_BYTES, request.content_length or 0)
            body = await request.read()
            events.verify(request.headers, body, self._settings.webhook_secret.get_secret_value())
            guid, event = events.read(request.headers, body)
        except web.HTTPRequestEntityTooLarge:
            return 413, "the body is over 25 MB"
        except events.BadSignature:
            return 401, "the signature is missing or does not match the webhook secret"
        except events.Malformed as error:
            return 400, str(error)
        except (web.RequestPayloadError, ConnectionError):
            return 400, "the body could not be read"
        if not (work := await self._tasks_for(event)):
            return 200, "nothing to do"
        try:
            async with asyncio.timeout(STORE_SECONDS):
                await self._intake.accept(guid, work)
        except Exception as error:
            is_bug = not isinstance(error, DatabaseError | TimeoutError)
            log.error(
                "webhook not stored", delivery=guid, error=str(error) or "the database is too slow", exc_info=is_bug
            )
            return 503, "the work could not be stored"
        return 202, "stored"

    async def _tasks_for(self, event: events.Event | None) -> list[Task]:
        is_served = not isinstance(event, events.RepositoryEvent) or self._settings.allows(event.repository.owner)
        routes = [route for route in self._features.routes_for(event) if is_served or route.any_owner]

        def follow() -> list[Task]:
            return [task for route in routes for task in route.tasks_for(event)]

        if any(route.is_slow for route in routes):
            return await asyncio.get_running_loop().run_in_executor(self._parsers, follow)
        return follow()
