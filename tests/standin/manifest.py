"""GitHub's side of the manifest flow: two pages for a browser, and two calls."""

from __future__ import annotations

import json
import secrets
from dataclasses import dataclass, field

from aiohttp import web
from yarl import URL

from .payloads import WEB, Json
from .rest import Call, route
from .world import APP_ID, APP_SLUG, CLIENT_ID, CLIENT_SECRET


@dataclass
class Registrar:
    pem: str
    webhook_secret: str | None
    outages: int = 0  # conversions that fail before one works
    owner: str | None = None
    manifest: Json = field(default_factory=dict)
    _state: str = ""
    _code: str | None = None

    def routes(self, prefix: str) -> list[web.RouteDef]:
        return [
            web.post("/settings/apps/new", self._ask),
            web.post("/organizations/{owner}/settings/apps/new", self._ask),
            web.post("/settings/apps", self._create),
            web.post(f"{prefix}/app-manifests/{{code}}/conversions", self._convert),
        ]

    async def _ask(self, request: web.Request) -> web.Response:
        manifest = json.loads(str((await request.post())["manifest"]))
        if not (manifest.get("url") and manifest["hook_attributes"].get("url") and len(manifest["name"]) <= 34):
            raise web.HTTPUnprocessableEntity(text="Invalid GitHub App configuration")
        self.manifest, self.owner, self._state = manifest, request.match_info.get("owner"), request.query["state"]
        form = '<form method="post" action="/settings/apps"><button id="create">Create GitHub App</button></form>'
        return web.Response(text=form, content_type="text/html")

    async def _create(self, request: web.Request) -> web.Response:
        self._code = secrets.token_hex(20)
        raise web.HTTPFound(URL(self.manifest["redirect_url"]).update_query(code=self._code, state=self._state))

    async def _convert(self, request: web.Request) -> web.Response:
        if self.outages:
            self.outages -= 1
            return web.json_response({"message": "<b>Server Error</b>"}, status=502)
        if request.match_info["code"] != self._code:
            return web.json_response({"message": "Not Found"}, status=404)
        self._code = None
        app = dict(id=APP_ID, html_url=f"{WEB}/apps/{APP_SLUG}", pem=self.pem, webhook_secret=self.webhook_secret)
        return web.json_response(app | dict(client_id=CLIENT_ID, client_secret=CLIENT_SECRET), status=201)


@route("PATCH", "/app/hook/config")
def set_webhook_secret(c: Call) -> Json:
    c.github.registrar.webhook_secret = c.body["secret"]
    return dict(url=c.github.hook_url, secret="********")
