"""Typed requests to one GitHub host."""

import asyncio
import contextlib
import copy
import functools
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar
from urllib.parse import urljoin

import aiohttp
import gidgethub
from gidgethub import sansio
from pydantic import TypeAdapter, ValidationError

from bot.github.errors import Unavailable
from bot.github.rate_limit import RateLimitBudget
from bot.github.transport import Credentials, Refusals, ReplyCache, Transport

T = TypeVar("T")

MOVED = (301, 308)  # a repository that was renamed


def new_session() -> aiohttp.ClientSession:
    os.environ["NETRC"] = os.devnull  # `trust_env` is for proxies, but would also add a login from ~/.netrc
    connector = aiohttp.TCPConnector(limit=0)  # each client has its own limit, so none can starve another
    return aiohttp.ClientSession(connector=connector, timeout=aiohttp.ClientTimeout(total=30), trust_env=True)


@dataclass(repr=False)
class Token:
    """A user's token, or none at all."""

    value: str | None = None
    name: str = "user"

    async def header(self) -> str | None:
        return self.value and f"Bearer {self.value}"

    def discard(self, header: str | None) -> bool:
        return False


class Client:
    """Paths are URI templates, filled from the keyword arguments, so that names stay data.

    With `refusals`, a 401, 403 or 404 is tried again for up to 15 seconds before it is believed. That suits work in
    the background. A person's token goes without, since the person is waiting and can ask again.
    """

    def __init__(
        self,
        session: aiohttp.ClientSession,
        url: str,
        credentials: Credentials,
        cache: ReplyCache | None = None,
        refusals: Refusals | None = None,
    ) -> None:
        self._api = Transport(session, url, credentials, cache, refusals)

    @property
    def session(self) -> aiohttp.ClientSession:
        """It holds no credentials."""
        return self._api.session

    @property
    def allowance(self) -> RateLimitBudget:
        return self._api.allowances["rest"]

    def with_reserve(self, reserve: float) -> Self:
        """A client that raises `Postponed` before it would spend the last `reserve` (a share) of the allowance."""
        frugal = self._copy()
        frugal._api.reserve = reserve
        return frugal

    def expecting_not_found(self) -> Self:
        """A client that believes a 404 at once unless its token is fresh, for things that often do not exist."""
        expecting = self._copy()
        expecting._api.expects_not_found = True
        return expecting

    def without_retrying_refusals(self) -> Self:
        """A client that believes a refusal at once, for a caller who has another way to the answer."""
        hasty = self._copy()
        hasty._api.refusals = None
        return hasty

    def _copy(self) -> Self:
        other = copy.copy(self)
        other._api = copy.copy(self._api)
        return other

    async def get(self, kind: type[T], path: str, /, **values: Any) -> T:
        with _parsing_errors(path):
            return parse(kind, await self._api.getitem(path, values))

    async def get_redirect(self, path: str, /, **values: Any) -> str:
        """The address that GitHub redirects to, as it was written. It may be signed, so keep it out of logs.

        A 404 is expected.
        """
        api = self.expecting_not_found()._api
        api.follows_redirects = False
        url, headers = sansio.format_url(path, values, base_url=api.base_url), sansio.create_headers(api.requester)
        status, answer, _ = await api.request("GET", url, headers)
        if status in MOVED and "location" in answer:
            status, answer, _ = await api.request("GET", urljoin(url, answer["location"]), headers)
        if "location" not in answer:
            raise Unavailable(f"{path}: {status} instead of a redirect")
        return answer["location"]

    async def each(self, kind: type[T], path: str, key: str | None = None, /, **values: Any) -> AsyncIterator[T]:
        """Every item of a listing, which stands under `key` if the reply is an object."""
        with _parsing_errors(path):
            async for item in self._api.getiter(path, values, iterable_key=key):
                yield parse(kind, item)

    async def post(self, kind: type[T], path: str, data: object = b"", /, **values: Any) -> T:
        with _parsing_errors(path):
            return parse(kind, await self._api.post(path, values, data=data))

    async def patch(self, path: str, data: object, /, **values: Any) -> None:
        with _parsing_errors(path):
            await self._api.patch(path, values, data=data)

    async def delete(self, path: str, /, **values: Any) -> None:
        await self._api.delete(path, values)

    async def graphql(self, kind: type[T], query: str, /, **variables: Any) -> T:
        """A refusal is not tried again: callers fall back to REST."""
        api = self.without_retrying_refusals()._api
        with _parsing_errors("GraphQL"):
            return parse(kind, await api.graphql(query, endpoint=api.graphql_url, **variables))


@dataclass(frozen=True)
class RepositoryClient:
    client: Client
    path: str  # "/repos/OWNER/NAME", or "/repositories/ID", which no rename can misdirect

    def expecting_not_found(self) -> Self:
        return replace(self, client=self.client.expecting_not_found())


@contextlib.contextmanager
def _parsing_errors(path: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        field = ".".join(map(str, error.errors()[0]["loc"]))
        raise Unavailable(f"{path}: the reply is not what GitHub documents, at {field or 'its root'}") from None
    except (ValueError, gidgethub.GitHubException) as error:
        raise Unavailable(f"{path}: unreadable reply: {str(error)[:300]}") from None


_adapter: Callable[[Any], TypeAdapter[Any]] = functools.cache(TypeAdapter)


def parse(kind: type[T], data: object) -> T:
    parsed: T = _adapter(kind).validate_python(data)
    return parsed


async def gather_or_cancel(*requests: Awaitable[Any]) -> list[Any]:
    """Like `asyncio.gather`, but the first failure stops the rest."""
    running = [asyncio.ensure_future(request) for request in requests]
    try:
        return await asyncio.gather(*running)
    finally:
        for request in running:
            request.cancel()
