"""What the checks share: their result, and the requests that show how the App is set up."""

import hmac
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import aiohttp
from pydantic import AliasChoices, AliasPath, AwareDatetime, BaseModel, Field

from bot.github.accounts import Repository
from bot.github.client import Client
from bot.github.errors import NotFound

WEBHOOK_SECONDS = 10  # as long as GitHub waits
_LEVELS = {"read": 1, "write": 2, "admin": 3}


# A note says what is off by choice, or was not checked. With a warning, the bot still does its job.
Level = Literal["ok", "note", "warning", "fault"]


@dataclass(frozen=True, slots=True)
class CheckResult:
    level: Level
    subject: str
    fact: str
    remedy: str = ""


class Grant(BaseModel):
    """What an App asks for, or what an installation has agreed to."""

    html_url: str
    permissions: dict[str, str]
    events: list[str]


class Registration(Grant):
    slug: str
    client_id: str | None = None  # older Enterprise Servers leave it out


class Installation(Grant):
    id: int
    # An enterprise has a slug, and a deleted account has nothing.
    account: str = Field("", validation_alias=AliasChoices(AliasPath("account", "login"), AliasPath("account", "slug")))
    suspended_at: AwareDatetime | None = None


class Webhook(BaseModel):
    url: str = ""
    secret: str | None = None  # masked
    insecure_ssl: bool = False


class Budget(BaseModel):
    limit: int
    remaining: int
    reset: AwareDatetime


class _Resources(BaseModel):
    core: Budget
    graphql: Budget | None = None


class _RateLimit(BaseModel):
    resources: _Resources


class _RepositoryPage(BaseModel):
    repositories: list[Repository]


def uncovered_permissions(permissions: Mapping[str, str], others: Mapping[str, str]) -> dict[str, str]:
    """Those of `permissions` that `others` do not cover."""
    return {
        name: level
        for name, level in permissions.items()
        if _LEVELS.get(level, 0) > _LEVELS.get(others.get(name, ""), 0)
    }


async def fetch_registration(app: Client) -> Registration:
    return await app.get(Registration, "/app")


async def fetch_installations(app: Client) -> list[Installation]:
    return [found async for found in app.each(Installation, "/app/installations{?per_page}", per_page=100)]


async def list_repositories(installation: Client, count: int) -> list[Repository]:
    page = await installation.get(_RepositoryPage, "/installation/repositories{?per_page}", per_page=count)
    return page.repositories


async def fetch_webhook(app: Client) -> Webhook:
    try:
        return await app.get(Webhook, "/app/hook/config")
    except NotFound:
        return Webhook()


async def fetch_budgets(installation: Client) -> dict[str, Budget]:
    """By API. Asking costs nothing. Empty on an Enterprise Server whose rate limits are off."""
    try:
        found = (await installation.get(_RateLimit, "/rate_limit")).resources
    except NotFound:
        return {}
    return {"REST": found.core} | ({"GraphQL": found.graphql} if found.graphql else {})


async def ping(session: aiohttp.ClientSession, url: str, secret: str) -> int:
    """Send the one event that asks for no work, as GitHub would, and return the status of the answer."""
    body = b'{"zen": "Sent by ci-compare doctor."}'
    headers = {
        "Content-Type": "application/json",
        "X-GitHub-Event": "ping",
        "X-GitHub-Delivery": str(uuid.uuid4()),
        "X-Hub-Signature-256": f"sha256={hmac.new(secret.encode(), body, 'sha256').hexdigest()}",
    }
    timeout = aiohttp.ClientTimeout(WEBHOOK_SECONDS)
    async with session.post(url, data=body, headers=headers, allow_redirects=False, timeout=timeout) as answer:
        return answer.status
