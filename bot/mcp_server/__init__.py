"""`POST /mcp`: the API as read-only tools for coding agents. docs/api.md describes it."""

import asyncio
import importlib
from collections.abc import MutableMapping, Sequence
from typing import TYPE_CHECKING, Any

from aiohttp import web

from bot.web import api
from bot.web.access import Access, GitHubUnreachable, NotSignedIn
from bot.web.admission import Reader
from bot.web.api.endpoints import ENDPOINTS, Caller, Endpoint

if TYPE_CHECKING:
    from starlette.types import ASGIApp

MAX_BODY_BYTES = 2**16


def setup(app: web.Application, access: Access, reader: Reader, of_features: Sequence[Endpoint[Any]]) -> None:
    async def handle(request: web.Request) -> web.Response:
        # A cookie does not serve here, so no other site's page can make a browser call a tool.
        token = api.bearer_token(request) or ""
        try:
            await access.check_token(token)
            # The SDK is an extra, and takes a second to import.
            tools = await asyncio.to_thread(importlib.import_module, f"{__name__}.tools")
        except NotSignedIn as error:
            return api.refuse(401, str(error))
        except GitHubUnreachable as error:
            return api.refuse(503, str(error))
        except ModuleNotFoundError:
            return api.refuse(501, "this server lacks the extra for MCP; its operator can install ci-compare[mcp]")
        try:
            body = await request.clone(client_max_size=MAX_BODY_BYTES).read()
        except web.HTTPRequestEntityTooLarge:
            return api.refuse(413, f"a request may hold {MAX_BODY_BYTES} bytes at most")
        async with tools.serve(Caller(token, access, reader), [*ENDPOINTS, *of_features]) as asgi:
            return await _call(asgi, request, body)

    app.router.add_post("/mcp", handle)


async def _call(asgi: "ASGIApp", request: web.Request, body: bytes) -> web.Response:
    """The SDK speaks only ASGI."""
    incoming: asyncio.Queue[dict[str, Any]] = asyncio.Queue()
    incoming.put_nowait(dict(type="http.request", body=body))
    sent: list[MutableMapping[str, Any]] = []

    async def send(message: MutableMapping[str, Any]) -> None:
        sent.append(message)

    headers = [(name.lower(), value) for name, value in request.raw_headers]
    await asgi(
        dict(type="http", method="POST", path=request.path, headers=headers, query_string=b""), incoming.get, send
    )
    start, *parts = sent
    return web.Response(
        status=start["status"],
        headers={name.decode(): value.decode() for name, value in start["headers"]} | api.HEADERS,
        body=b"".join(part.get("body", b"") for part in parts),
    )
