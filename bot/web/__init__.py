"""The HTTP routes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from aiohttp import ClientSession, web

from bot.github.app import App
from bot.queue.intake import Intake
from bot.queue.watchdog import Watchdog
from bot.settings import Settings
from bot.store.database import Database
from bot.tasks.feature import Feature
from bot.web import api, auth, dashboard, pages
from bot.web.access import Access
from bot.web.admission import Reader, limit_open_requests
from bot.web.api.endpoints import Endpoint
from bot.web.health import Health
from bot.web.webhook import MAX_BODY_BYTES, Webhook

MAX_HEADER_BYTES = 2**16  # other sites under the same domain add their cookies, which can pass the default 8 KB


@dataclass(frozen=True, kw_only=True)
class WebFeatures:
    """What features add to the API and to the dashboard."""

    endpoints: Sequence[Endpoint[Any]]
    pages: Sequence[dashboard.PageRoute]
    # Further ways to ask the API. Each is set up like the API itself.
    protocols: Sequence[Callable[[web.Application, Access, Reader, Sequence[Endpoint[Any]]], None]]


def application(
    settings: Settings,
    database: Database,
    session: ClientSession,
    intake: Intake,
    watchdog: Watchdog,
    features: Feature,
    web_features: WebFeatures,
) -> web.Application:
    health = Health(database, watchdog, intake)
    app = web.Application(
        client_max_size=MAX_BODY_BYTES,
        middlewares=[limit_open_requests(), pages.explain_errors],
        handler_args=dict(max_line_size=MAX_HEADER_BYTES, max_field_size=MAX_HEADER_BYTES),
    )
    app.add_routes(
        [
            web.post("/webhook", Webhook(settings, intake, features).receive),
            web.get("/healthz", health.alive),
            web.get("/readyz", health.ready),
            web.get("/metrics", health.metrics),
            web.get("/static/{name}", pages.serve_asset),
        ]
    )
    reader = Reader(database)
    github = App(session, settings.github_api_url, settings.app_id, settings.pem, retry_refusals=False)
    access = Access(github.client, settings.github_api_url, reader)
    app.on_cleanup.append(lambda _app: access.close())
    auth.setup(app, settings, session, database, reader)
    for serve_api in (api.setup, *web_features.protocols):
        serve_api(app, access, reader, web_features.endpoints)
    dashboard.setup(app, settings, access, reader, web_features.pages)
    return app
