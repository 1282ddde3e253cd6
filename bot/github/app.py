"""The App's own identity, and a client for each of its installations."""

import asyncio
import time
from collections.abc import Mapping
from datetime import datetime

import aiohttp
from cachetools import LRUCache, TTLCache
from gidgethub.apps import get_jwt
from pydantic import BaseModel

from bot.github.client import Client
from bot.github.errors import NotFound, Refused, Suspended, Uninstalled
from bot.github.transport import Refusals, ReplyCache

REPLY_CACHE_BYTES = 4 * 2**20
REPLY_OVERHEAD_BYTES = 1000
# Both are renewed well before they end, after ten minutes and an hour.
JWT_SECONDS = 5 * 60
TOKEN_SECONDS = 50 * 60


class Identity(BaseModel):
    id: int
    slug: str


class _Minted(BaseModel):
    token: str
    permissions: dict[str, str] = {}


class _Id(BaseModel):
    id: int


class _RepositoryPage(BaseModel):
    total_count: int
    repositories: list[_Id]


class _AppCredentials:
    name = "app"

    def __init__(self, app_id: str, private_key: str) -> None:
        self._app_id, self._private_key = app_id, private_key
        self._jwt, self._renew_at = "", 0.0

    async def header(self) -> str:
        if time.time() >= self._renew_at:
            self._jwt = get_jwt(app_id=self._app_id, private_key=self._private_key)
            self._renew_at = time.time() + JWT_SECONDS
        return f"Bearer {self._jwt}"

    def discard(self, header: str | None) -> bool:
        self._renew_at = 0
        return False


class _InstallationCredentials:
    def __init__(self, app: Client, installation: int) -> None:
        self.name = str(installation)
        self._app = app
        self._header, self._renew_at = "", 0.0
        self._minting = asyncio.Lock()
        self.permissions: dict[str, str] = {}
        self.permissions_changed: datetime | None = None
        self.refusals = Refusals()

    async def header(self) -> str:
        async with self._minting:
            if time.time() >= self._renew_at:
                self._header, self._renew_at = f"Bearer {await self._mint()}", time.time() + TOKEN_SECONDS
            return self._header

    def discard(self, header: str | None) -> bool:
        if header == self._header:  # another request may have renewed it already
            if self.refusals.token_is_fresh:  # a new one would be just as unknown
                return False
            self.expire()
        return True

    def expire(self) -> None:
        self._renew_at = 0

    async def _mint(self) -> str:
        try:
            minted = await self._app.post(_Minted, "/app/installations/{id}/access_tokens", id=self.name)
        except NotFound as error:
            raise Uninstalled(str(error)) from None
        except Refused as error:
            if "suspended" in str(error):
                raise Suspended(str(error)) from None
            raise Refused(str(error)) from None  # it says nothing about the request that needed the token
        if minted.permissions != self.permissions:
            self.permissions = minted.permissions
            self.refusals.clear()
        self.refusals.record_new_token()
        return minted.token


class App:
    def __init__(
        self, session: aiohttp.ClientSession, url: str, app_id: str, private_key: str, *, retry_refusals: bool = True
    ) -> None:
        """Turn `retry_refusals` off where a person waits for the answer."""
        self.client = Client(
            session, url, _AppCredentials(app_id, private_key), None, Refusals() if retry_refusals else None
        )
        self._retry_refusals = retry_refusals
        self._session, self._url = session, url
        self._installations: LRUCache[int, tuple[Client, _InstallationCredentials]] = LRUCache(10_000)
        self._replies: ReplyCache = LRUCache(REPLY_CACHE_BYTES, lambda reply: len(reply[2]) + REPLY_OVERHEAD_BYTES)
        self._identity: TTLCache[None, Identity] = TTLCache(1, ttl=3600)

    async def identity(self) -> Identity:
        if not (known := self._identity.get(None)):
            known = self._identity[None] = await self.client.get(Identity, "/app")
        return known

    async def is_installed(self, installation: int) -> bool:
        """By the App's own listing."""
        return installation in [one.id async for one in self.client.each(_Id, "/app/installations?per_page=100")]

    def installation(self, installation: int) -> Client:
        return self._entry(installation)[0]

    async def permissions(self, installation: int) -> Mapping[str, str]:
        """What its owner has granted, as the reply that minted the token says."""
        credentials = self._entry(installation)[1]
        await credentials.header()
        return credentials.permissions

    async def renew_token(self, installation: int) -> None:
        """Raises `Suspended` or `Uninstalled` if that is how things stand now."""
        credentials = self._entry(installation)[1]
        credentials.expire()
        await credentials.header()

    def note_permissions_changed(self, installation: int, moment: datetime | None) -> bool:
        """Whether that is news. If so the token is dropped, since it keeps the permissions it was minted with."""
        credentials = self._entry(installation)[1]
        if moment == credentials.permissions_changed:
            return False
        credentials.permissions_changed = moment
        credentials.expire()
        credentials.refusals.clear()
        return True

    def _entry(self, installation: int) -> tuple[Client, _InstallationCredentials]:
        if installation not in self._installations:
            credentials = _InstallationCredentials(self.client, installation)
            refusals = credentials.refusals if self._retry_refusals else None
            client = Client(self._session, self._url, credentials, self._replies, refusals)
            self._installations[installation] = client, credentials
        return self._installations[installation]


async def installed_repositories(client: Client) -> set[int] | None:
    """The ids of an installation's repositories, or None if the list changed while it was read."""
    found: set[int] = set()
    totals: set[int] = set()
    number = 1
    while True:
        page = await client.get(
            _RepositoryPage, "/installation/repositories{?per_page,page}", per_page=100, page=number
        )
        found.update(repository.id for repository in page.repositories)
        totals.add(page.total_count)
        if len(found) >= page.total_count or not page.repositories:
            return found if totals == {len(found)} else None
        number += 1
