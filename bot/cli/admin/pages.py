"""The pages that `setup` shows in the admin's browser."""

from collections.abc import Sequence

import jinja2
from aiohttp import web

from bot.cli.admin.manifest import Manifest

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'",
}
_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader("bot.cli.admin", "."), autoescape=True)


def show_offer(
    manifest: Manifest, *, owner: str, webhook: str, action: str, redirect: str, warnings: Sequence[str]
) -> web.Response:
    text = [
        f"This creates a GitHub App owned by {owner}, which sends its webhooks to {webhook}.",
        "GitHub will ask you to confirm the App's name. It will have these permissions:",
    ]
    return _render("Register ci-compare", text, manifest=manifest, action=action, redirect=redirect, warnings=warnings)


def show_success(next_steps: Sequence[str], install_url: str) -> web.Response:
    return _render("The App is registered", next_steps, install_url=install_url)


def show_error(status: int, *text: str) -> web.Response:
    return _render("That did not work", text, status)


def _render(title: str, paragraphs: Sequence[str], status: int = 200, **context: object) -> web.Response:
    page = _TEMPLATES.get_template("setup.html").render(context, title=title, paragraphs=paragraphs)
    return web.Response(text=page, content_type="text/html", status=status, headers=_HEADERS)
