"""Web pages as responses, the files that they load, and the page for each error that no route has explained."""

import structlog
from aiohttp import web
from aiohttp.typedefs import Handler

from bot.render.html import PLOTLY, STATIC, Asset, render_message
from bot.store.database import DatabaseError

# Plotly styles its drawings inline. Scripts come from this server alone.
CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
PRIVATE_HEADERS = {
    "Content-Security-Policy": CONTENT_SECURITY_POLICY,
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
ASSET_NAMES = {PLOTLY, *(file.name for file in STATIC.iterdir())}
HOME = "Go to the front page", "/"
ASK_THE_ADMIN = "If this lasts, ask whoever runs this server to run “ci-compare doctor”."

log = structlog.get_logger(__name__)


async def serve_asset(request: web.Request) -> web.FileResponse:
    """The stylesheet and the scripts hold no data, so they need no sign-in."""
    asset = Asset(request.match_info["name"])
    if asset.name not in ASSET_NAMES:
        raise web.HTTPNotFound
    caching = "max-age=31536000, immutable" if request.path_qs == asset.url else "no-cache"
    return web.FileResponse(str(asset.file), headers={"Cache-Control": caching})


def page_response(html: str, status: int = 200) -> web.Response:
    return web.Response(text=html, status=status, content_type="text/html", headers=PRIVATE_HEADERS)


def message_response(status: int, title: str, text: str, link: tuple[str, str] | None = None) -> web.Response:
    """A page that says one thing. `link` is a label and an address."""
    return page_response(render_message(title, text, link), status)


def error_response(request: web.Request, status: int, title: str, text: str) -> web.Response:
    """JSON in the API, and elsewhere a page with a way home."""
    if request.path.startswith(("/api/", "/mcp")):
        return web.json_response({"error": f"{title}. {text}"}, status=status, headers=PRIVATE_HEADERS)
    return message_response(status, title, text, HOME)


@web.middleware
async def explain_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPMethodNotAllowed as error:
        text = f"This address takes only {' and '.join(sorted(error.allowed_methods))}."
        response = error_response(request, 405, "Method not allowed", text)
        response.headers["Allow"] = error.headers["Allow"]
        return response
    except web.HTTPError as error:
        return error_response(request, error.status, error.reason.capitalize(), "There is no page at this address.")
    except DatabaseError:
        return error_response(request, 503, "The database is not answering", ASK_THE_ADMIN)
    except Exception:
        log.exception("request failed", path=request.path)
        return error_response(request, 500, "Something went wrong", "This is a bug. The server's log has the details.")
