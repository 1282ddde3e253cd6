"""The pages that `setup` shows in the admin's browser."""

from collections.abc import Sequence
from html import escape

from aiohttp import web

from bot.github.manifest import Manifest

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'",
}
_STYLE = """
:root { color-scheme: light dark }
body { font: 16px/1.5 system-ui, sans-serif; max-width: 38rem; margin: 4rem auto; padding: 0 1rem }
p { overflow-wrap: anywhere }
button, a { display: inline-block; padding: .5rem 1rem; border: 0; border-radius: 6px; cursor: pointer;
  font: inherit; text-decoration: none; color: white; background: #1f7a37 }
"""


def offer(manifest: Manifest, *, owner: str, webhook: str, action: str, redirect: str) -> web.Response:
    permissions = "".join(
        f"<li>{escape(name.replace('_', ' '))}: {escape(level)}" for name, level in manifest.default_permissions.items()
    )
    form = (
        f'<form method="post" action="{escape(action)}">'
        f'<input type="hidden" name="manifest" value="{escape(manifest.as_form_field(redirect))}">'
        "<button autofocus>Continue to GitHub</button></form>"
    )
    text = [
        f"This creates a GitHub App owned by {owner}, which sends its webhooks to {webhook}.",
        "GitHub will ask you to confirm the App's name. It will have these permissions:",
    ]
    return _page("Register ci-compare", text, f"<ul>{permissions}</ul>{form}")


def finished(next_steps: Sequence[str], install_url: str) -> web.Response:
    return _page("The App is registered", next_steps, f'<a href="{escape(install_url)}">Install the App</a>')


def trouble(status: int, *text: str) -> web.Response:
    return _page("That did not work", text, status=status)


def _page(title: str, paragraphs: Sequence[str], markup: str = "", status: int = 200) -> web.Response:
    text = "".join(f"<p>{escape(paragraph)}</p>" for paragraph in paragraphs)
    document = (
        f'<!doctype html><html lang="en"><meta name="viewport" content="width=device-width">'
        f"<title>{title}</title><style>{_STYLE}</style><h1>{title}</h1>{text}{markup}</html>"
    )
    return web.Response(text=document, content_type="text/html", status=status, headers=_HEADERS)
