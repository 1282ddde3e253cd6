"""The App's manifest, and the webhook addresses that it may have.

In GitHub's manifest flow, a browser posts the manifest and returns with a code that buys the App's credentials.
"""

import ipaddress
from pathlib import Path
from urllib.parse import quote, urlencode

import yaml
from pydantic import BaseModel, SecretStr
from yarl import URL

from bot.github.client import Client
from bot.github.oauth import CALLBACK_PATH, site_url

MAX_NAME_LENGTH = 34
# Top-level names that are reserved for private networks, or commonly used so.
_PRIVATE_SUFFIXES = (".local", ".localdomain", ".internal", ".intranet", ".lan", ".home", ".home.arpa", ".corp", ".svc")


class Manifest(BaseModel, extra="allow"):
    name: str
    default_permissions: dict[str, str]
    default_events: list[str]

    def for_server(self, home: str, webhook: str, organisation: str | None, public_url: str | None) -> "Manifest":
        # Names are unique across all of GitHub. Its form lets the admin choose another.
        name = f"{self.name}-{organisation}"[:MAX_NAME_LENGTH] if organisation else self.name
        callbacks = {"callback_urls": [public_url + CALLBACK_PATH]} if public_url else {}
        return self.model_copy(update={"name": name, "url": home, "hook_attributes": {"url": webhook}} | callbacks)

    def as_form_field(self, redirect: str) -> str:
        return self.model_copy(update={"redirect_url": redirect}).model_dump_json()


class Registered(BaseModel):
    """GitHub hands out the key and the secrets only this once."""

    id: int
    html_url: str
    pem: SecretStr
    webhook_secret: SecretStr | None = None
    client_id: str | None = None
    client_secret: SecretStr | None = None


def read() -> Manifest:
    """A wheel carries `app.yaml` inside the package. A clone has it beside the package."""
    package = Path(__file__).parents[1]
    folder = package if (package / "app.yaml").exists() else package.parent
    return Manifest.model_validate(yaml.safe_load((folder / "app.yaml").read_bytes()))


def form_url(api_url: str, organisation: str | None, state: str) -> str:
    """Where to post the manifest."""
    account = f"/organizations/{quote(organisation, safe='')}" if organisation else ""
    return f"{site_url(api_url)}{account}/settings/apps/new?{urlencode({'state': state})}"


def install_url(app_page: str) -> str:
    return f"{app_page}/installations/new"


async def redeem(anonymous: Client, code: str) -> Registered:
    return await anonymous.post(Registered, "/app-manifests/{code}/conversions", code=code)


async def set_webhook_secret(app: Client, secret: str) -> None:
    await app.patch("/app/hook/config", {"secret": secret})


def is_loopback(url: str) -> bool:
    host = _host(url)
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified


def _is_private(url: str) -> bool:
    host = _host(url)
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith(_PRIVATE_SUFFIXES)


def _host(url: str) -> str:
    return (URL(url).host or "").rstrip(".")


def explain_unreachable(url: str, api_url: str) -> str | None:
    """Why the GitHub at `api_url` cannot deliver to `url`. An Enterprise Server may share a private network with it."""
    if is_loopback(url):
        return f"{_host(url)} is a loopback address, which only its own machine can reach"
    if _is_private(url) and not api_url.endswith("/api/v3"):
        return f"{_host(url)} is a private address, which cannot be reached from the internet"
    return None
