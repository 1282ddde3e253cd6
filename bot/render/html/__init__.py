"""What the dashboard and the page of `backtest --html` share: templates in which text stays text, and assets."""

import base64
import hashlib
from dataclasses import dataclass
from functools import cache
from importlib import metadata, resources

import jinja2
from markupsafe import Markup

from bot.render import figures
from bot.render.text import plain, pluralise

CONTENT_TYPES = {
    "style.css": "text/css",
    "icon.svg": "image/svg+xml",
    "tables.js": "text/javascript",
    "charts.js": "text/javascript",
    "plotly.min.js": "text/javascript",
}


@dataclass(frozen=True, slots=True)
class Asset:
    name: str

    def read(self) -> str:
        if self.name == "plotly.min.js":  # found without importing Plotly, whose Python side is of no use here
            return next(file for file in metadata.files("plotly") or () if file.name == self.name).read_text("utf-8")
        return (resources.files(__package__) / "static" / self.name).read_text("utf-8")

    @property
    def version(self) -> str:
        return _sha256(self).hex()[:12]

    @property
    def url(self) -> str:
        """It changes with the content, so browsers can keep the file for good."""
        return f"/static/{self.version}/{self.name}"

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
        safe_url=safe_url, pluralise=pluralise, day=figures.day, date_and_time=figures.date_and_time
    )
    return environment
