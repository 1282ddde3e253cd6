"""Serves the stylesheet and the scripts. They hold no data, so they need no sign-in."""

import asyncio
import gzip
from functools import cache

from aiohttp import web

from bot.render.html import CONTENT_TYPES, Asset

_FIRST_READ = asyncio.Lock()  # or each of many first visitors would compress Plotly in a thread of its own


async def serve_asset(request: web.Request) -> web.Response:
    asset = Asset(request.match_info["name"])
    if asset.name not in CONTENT_TYPES:
        raise web.HTTPNotFound
    compressed = "gzip" in request.headers.get("Accept-Encoding", "")
    async with _FIRST_READ:
        version, body = await asyncio.to_thread(_load, asset, compressed)
    # During an upgrade, a page from one replica can ask another for a version that it does not have.
    caching = "public, max-age=31536000, immutable" if request.match_info["version"] == version else "no-store"
    headers = {"Cache-Control": caching, "Vary": "Accept-Encoding", "X-Content-Type-Options": "nosniff"}
    if compressed:
        headers["Content-Encoding"] = "gzip"
    return web.Response(body=body, content_type=CONTENT_TYPES[asset.name], charset="utf-8", headers=headers)


@cache
def _load(asset: Asset, compressed: bool) -> tuple[str, bytes]:
    content = asset.read().encode()
    return asset.version, gzip.compress(content, 6) if compressed else content
