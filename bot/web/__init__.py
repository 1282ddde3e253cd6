"""The HTTP routes."""

from aiohttp import web

from bot.queue.intake import Intake
from bot.queue.watchdog import Watchdog
from bot.settings import Settings
from bot.store.database import Database
from bot.web.health import Health
from bot.web.webhook import MAX_BODY_BYTES, Webhook


def application(settings: Settings, database: Database, intake: Intake, watchdog: Watchdog) -> web.Application:
    health = Health(database, watchdog)
    app = web.Application(client_max_size=MAX_BODY_BYTES)
    app.add_routes(
        [
            web.post("/webhook", Webhook(settings, intake).receive),
            web.get("/healthz", health.alive),
            web.get("/readyz", health.ready),
            web.get("/metrics", health.metrics),
        ]
    )
    return app
