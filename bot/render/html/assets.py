"""The stylesheet, scripts and icon that pages need. All come with the installed packages."""

import base64
import hashlib
from dataclasses import dataclass
from functools import cache
from importlib import metadata, resources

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
