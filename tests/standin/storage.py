"""The storage of logs and artifacts: another origin, signed links, no credentials and no suffix ranges."""

from __future__ import annotations

import asyncio
import re
import uuid

from aiohttp import web

SIGNATURE = "sig=a%2Fb%2Bc%3D"
CHUNK = 2**16


class Storage:
    def __init__(self) -> None:
        self.blobs: dict[str, bytes] = {}
        self.bytes_sent = 0
        self.credentials_seen = 0
        self.honours_ranges = True
        self.hangs = False
        self.refusals: list[int] = []  # the statuses of the next requests

    async def start(self) -> None:
        app = web.Application()
        app.router.add_get("/{blob}", self._serve)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()

    async def stop(self) -> None:
        await self._runner.cleanup()

    def link(self, content: bytes) -> str:
        name = uuid.uuid4().hex
        self.blobs[name] = content
        return f"http://127.0.0.1:{self._runner.addresses[0][1]}/{name}?{SIGNATURE}"

    async def _serve(self, request: web.Request) -> web.StreamResponse:
        self.credentials_seen += "Authorization" in request.headers
        if "Authorization" in request.headers or request.rel_url.raw_query_string != SIGNATURE:
            return web.Response(status=403, text="<Error><Code>AuthenticationFailed</Code></Error>")
        if self.refusals:
            return web.Response(status=self.refusals.pop(0))
        if self.hangs:
            await asyncio.Event().wait()
        content = self.blobs[request.match_info["blob"]]
        response = web.StreamResponse(headers={"Content-Type": "text/plain"})
        wanted = re.fullmatch(r"bytes=(\d+)-(\d*)", request.headers.get("Range", ""))
        if wanted and self.honours_ranges:
            first, last = int(wanted[1]), min(int(wanted[2] or len(content)), len(content) - 1)
            if first > last:
                return web.Response(status=416)
            response.set_status(206)
            response.headers["Content-Range"] = f"bytes {first}-{last}/{len(content)}"
            content = content[first : last + 1]
        response.content_length = len(content)
        await response.prepare(request)
        for start in range(0, len(content), CHUNK):
            chunk = content[start : start + CHUNK]
            self.bytes_sent += len(chunk)
            await response.write(chunk)
        return response
