"""GitHub's side of signing in through the App. In place of a password, a page asks who one wants to be."""

from __future__ import annotations

import base64
import hashlib
import secrets
from dataclasses import dataclass, field
from html import escape
from typing import TYPE_CHECKING
from urllib.parse import urlencode

from aiohttp import web
from yarl import URL

from .payloads import Json
from .world import CLIENT_ID, CLIENT_SECRET

if TYPE_CHECKING:
    from .server import GitHub

OUTSIDER = "outsider"  # has no permission anywhere


@dataclass
class Authorizer:
    github: GitHub
    callback_urls: list[str] | None = None  # None accepts any
    token_seconds: int | None = 8 * 3600  # None where the App has opted out of expiry
    _grants: dict[str, tuple[str, URL]] = field(default_factory=dict)  # code -> login, and what was asked

    def routes(self, prefix: str) -> list[web.RouteDef]:
        return [
            web.get("/login/oauth/authorize", self._ask),
            web.post("/login/oauth/authorize", self._decide),
            web.post("/login/oauth/access_token", self._exchange),
            web.delete(f"{prefix}/applications/{CLIENT_ID}/token", self._revoke),
        ]

    def _is_registered(self, callback: str | None) -> bool:
        return self.callback_urls is None or callback in self.callback_urls

    async def _ask(self, request: web.Request) -> web.Response:
        if request.query.get("client_id") != CLIENT_ID:
            raise web.HTTPNotFound
        if not self._is_registered(request.query["redirect_uri"]):
            raise web.HTTPBadRequest(text="The redirect_uri is not associated with this application.")
        people = {login for it in self.github.installations for repo in it.repos for login in repo.permissions}
        buttons = "".join(
            f'<p><button name="login" value="{login}" id="as-{login}">Continue as {login}</button>'
            for login in map(escape, [*sorted(people - {OUTSIDER}), OUTSIDER])
        )
        page = (
            '<!doctype html><html lang="en"><title>Stand-in for GitHub</title><link rel="icon" href="data:,">'
            "<h1>Stand-in for GitHub</h1><p>These people are made up. Who do you want to be?"
            f'<form method="post">{buttons}<p><button id="cancel">Cancel</button></form>'
        )
        return web.Response(text=page, content_type="text/html")

    async def _decide(self, request: web.Request) -> web.Response:
        answer = dict(error="access_denied", error_description="The user has denied your application access.")
        if login := (await request.post()).get("login"):
            answer = dict(code=secrets.token_hex(10))
            self._grants[answer["code"]] = str(login), request.url
        raise web.HTTPFound(URL(request.query["redirect_uri"]).update_query(**answer, state=request.query["state"]))

    async def _exchange(self, request: web.Request) -> web.Response:
        """A refusal has status 200 too, and the reply is a form unless JSON was asked for."""
        if fault := self.github.take_fault(f"POST {request.path}"):
            return web.Response(status=fault.status, text=fault.message)
        reply = self._redeem(dict(await request.post()))
        if "json" in request.headers.get("Accept", ""):
            return web.json_response(reply)
        return web.Response(text=urlencode(reply), content_type="application/x-www-form-urlencoded")

    def _redeem(self, form: Json) -> Json:
        if (form.get("client_id"), form.get("client_secret")) != (CLIENT_ID, CLIENT_SECRET):
            return dict(error="incorrect_client_credentials")
        if not self._is_registered(form.get("redirect_uri")):
            return dict(error="redirect_uri_mismatch")
        login, asked = self._grants.pop(form["code"], ("", URL()))
        digest = hashlib.sha256(form.get("code_verifier", "").encode()).digest()
        challenge = base64.urlsafe_b64encode(digest).decode().rstrip("=")
        if not login or asked.query.get("code_challenge", challenge) != challenge:
            return dict(error="bad_verification_code")
        expiry = dict(expires_in=self.token_seconds, refresh_token=f"ghr_{secrets.token_hex(38)}")
        token = dict(access_token=self.github.sign_in(login), scope="", token_type="bearer")
        return token | expiry if self.token_seconds else token

    async def _revoke(self, request: web.Request) -> web.Response:
        if fault := self.github.take_fault(f"DELETE {request.path}"):
            return web.Response(status=fault.status, text=fault.message)
        credentials = base64.b64encode(f"{CLIENT_ID}:{CLIENT_SECRET}".encode()).decode()
        if request.headers.get("Authorization") != f"Basic {credentials}":
            return web.json_response({"message": "Bad credentials"}, status=401)
        known = self.github.tokens.pop((await request.json())["access_token"], None)
        return web.Response(status=204 if known else 404)
