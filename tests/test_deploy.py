"""The proxies in deploy/ list the public paths one by one, so they must keep up with the server's routes."""

import re
from fnmatch import fnmatchcase
from pathlib import Path
from unittest.mock import Mock

import pytest
import yaml

from bot import app
from bot.settings import Settings
from bot.web import application
from bot.web.webhook import MAX_BODY_BYTES
from tests.standin.server import PEM

DEPLOY = Path(__file__).parent.parent / "deploy"
CADDYFILE = (DEPLOY / "Caddyfile").read_text()
INGRESS = yaml.safe_load((DEPLOY / "kubernetes" / "ingress.yaml").read_text())


def caddy_patterns():
    return " ".join(re.findall(r"^\s*path (.*)", CADDYFILE, re.MULTILINE)).split()


def ingress_patterns():
    rules = INGRESS["spec"]["rules"][0]["http"]["paths"]
    below = [f"{rule['path'].rstrip('/')}/*" for rule in rules if rule["pathType"] == "Prefix"]
    return [rule["path"] for rule in rules] + below


@pytest.mark.parametrize("patterns", [caddy_patterns(), ingress_patterns()], ids=["caddy", "kubernetes"])
def test_every_route_is_public_but_the_metrics_and_probes(patterns):
    sign_in = dict(public_url="https://ci.example", client_id="Iv1", client_secret="secret")
    settings = Settings(_env_file=None, app_id="1", private_key=PEM, webhook_secret="secret", **sign_in)
    routes = {resource.canonical for resource in application(settings, *[Mock()] * 5, app.WEB).router.resources()}
    private = {route for route in routes if not any(fnmatchcase(route, pattern) for pattern in patterns)}
    assert private == {"/metrics", "/healthz", "/readyz"}


def test_the_proxies_pass_the_largest_webhook():
    megabytes = MAX_BODY_BYTES // 2**20
    assert f"max_size {megabytes}MiB" in CADDYFILE
    assert set(INGRESS["metadata"]["annotations"].values()) == {f"{megabytes}m"}


def test_the_ingress_names_its_class():
    assert INGRESS["spec"]["ingressClassName"]
