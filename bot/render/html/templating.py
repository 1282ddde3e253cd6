"""Jinja, set up so that a stranger's text stays text."""

from functools import cache

import jinja2
from markupsafe import Markup

from bot.render import figures
from bot.render.html.assets import Asset
from bot.render.text import plain, pluralise


def render_template(name: str, /, **context: object) -> str:
    return _environment().get_template(name).render(context)


def render_message(title: str, text: str, link: tuple[str, str] | None = None, *, standalone: bool = False) -> str:
    """A page that says one thing. `link` is a label and an address. A `standalone` page loads no other file."""
    return render_template("message.html", title=title, text=text, link=link, standalone=standalone)


def safe_url(url: str) -> str:
    """The address if it is a web page's, and otherwise nothing."""
    return url if url.startswith(("https://", "http://", "/", "?", "#")) else ""


def _strip_invisible(value: object) -> object:
    """Escaping leaves direction overrides, terminal codes and halves of surrogate pairs in place."""
    return plain(value) if isinstance(value, str) and not isinstance(value, Markup) else value


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        finalize=_strip_invisible,
        undefined=jinja2.StrictUndefined,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(Asset=Asset, standalone=False)
    environment.filters.update(
        safe_url=safe_url, pluralise=pluralise, day=figures.day, date_and_time=figures.date_and_time
    )
    return environment
