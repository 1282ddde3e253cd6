"""Responses that carry a web page."""

from aiohttp import web

from bot.render.html import render_message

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


def page_response(html: str, status: int = 200) -> web.Response:
    return web.Response(text=html, status=status, content_type="text/html", headers=PRIVATE_HEADERS)


def message_response(status: int, title: str, text: str, link: tuple[str, str] | None = None) -> web.Response:
    """A page that says one thing. `link` is a label and an address."""
    return page_response(render_message(title, text, link), status)
