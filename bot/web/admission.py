"""Keeps a flood of API and dashboard requests from delaying webhooks and probes."""

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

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
            refusal = {"error": "too many requests at once; try again shortly"}
            return web.json_response(refusal, status=429, headers={"Retry-After": "1"})
        open_requests += 1
        try:
            return await handler(request)
        finally:
            open_requests -= 1

    return admit
