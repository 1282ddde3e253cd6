"""Web pages as responses, and the files that they load."""

from aiohttp import web

from bot.render.html import PLOTLY, STATIC, Asset, render_message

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


def serve_assets(app: web.Application) -> None:
    """The stylesheet and the scripts hold no data, so they need no sign-in."""

    async def serve_plotly(_request: web.Request) -> web.FileResponse:
        return web.FileResponse(str(Asset(PLOTLY).file))

    app.add_routes([web.get(f"/static/{PLOTLY}", serve_plotly), web.static("/static", str(STATIC))])


def page_response(html: str, status: int = 200) -> web.Response:
    return web.Response(text=html, status=status, content_type="text/html", headers=PRIVATE_HEADERS)


def message_response(status: int, title: str, text: str, link: tuple[str, str] | None = None) -> web.Response:
    """A page that says one thing. `link` is a label and an address."""
    return page_response(render_message(title, text, link), status)
