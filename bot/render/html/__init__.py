"""What the dashboard and the page of `backtest --html` share: templates in which text stays text, and assets."""

import base64
import hashlib
from dataclasses import dataclass
from functools import cache
from importlib import resources
from importlib.resources.abc import Traversable

import jinja2
from markdown_it import MarkdownIt
from markupsafe import Markup

from bot.render import figures
from bot.render.text import plain, pluralise

STATIC = resources.files(__name__) / "static"
PLOTLY = "plotly.min.js"

_MARKDOWN = MarkdownIt("js-default")  # which lets no HTML through


@dataclass(frozen=True, slots=True)
class Asset:
    name: str

    @property
    def file(self) -> Traversable:
        return resources.files("plotly") / "package_data" / PLOTLY if self.name == PLOTLY else STATIC / self.name

    def read(self) -> str:
        return self.file.read_text("utf-8")

    @property
    def url(self) -> str:
        """It changes with the content, so that no browser uses an old copy after an upgrade."""
        return f"/static/{self.name}?v={_sha256(self).hex()[:12]}"

    @property
    def policy_source(self) -> str:
        """What lets a page run this script inline under a content security policy."""
        return f"'sha256-{base64.b64encode(_sha256(self)).decode()}'"


@cache
def _sha256(asset: Asset) -> bytes:
    return hashlib.sha256(asset.read().encode()).digest()


def render_template(name: str, package: str = __name__, /, **context: object) -> str:
    """The template is one of `package`, and can use the shared ones."""
    return _environment(package).get_template(name).render(context)


def render_message(title: str, text: str, link: tuple[str, str] | None = None, *, standalone: bool = False) -> str:
    """A page that says one thing. `link` is a label and an address. A `standalone` page loads no other file."""
    return render_template("message.html", title=title, text=text, link=link, standalone=standalone)


def render_markdown(text: str, *, inline: bool = False) -> Markup:
    """The bot's own Markdown. What keeps a comment from mentioning people would only spoil a copied name here."""
    text = text.replace("@\N{ZERO WIDTH SPACE}", "@")
    return Markup(_MARKDOWN.renderInline(text) if inline else _MARKDOWN.render(text))


def safe_url(url: str) -> str:
    """The address if it is a web page's, and otherwise nothing."""
    return url if url.startswith(("https://", "http://", "/", "?", "#")) else ""


def _strip_invisible(value: object) -> object:
    """Escaping leaves direction overrides, terminal codes and halves of surrogate pairs in place."""
    return plain(value) if isinstance(value, str) and not isinstance(value, Markup) else value


@cache
def _environment(package: str) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(package), jinja2.PackageLoader(__name__)]),
        autoescape=True,
        finalize=_strip_invisible,
        undefined=jinja2.StrictUndefined,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(Asset=Asset, standalone=False)
    environment.filters.update(
        markdown=render_markdown,
        safe_url=safe_url,
        pluralise=pluralise,
        day=figures.day,
        date_and_time=figures.date_and_time,
    )
    return environment
