"""Requests to one GitHub host: credentials, ETags and failures."""

import asyncio
import contextlib
import copy
import functools
import json
import os
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, MutableMapping
from dataclasses import dataclass
from typing import Any, Protocol, Self, TypeVar
from urllib.parse import urlsplit

import aiohttp
import gidgethub
import gidgethub.aiohttp
from pydantic import TypeAdapter, ValidationError

from bot import metrics
from bot.github.errors import GitHubError, NotFound, Refused, Unauthorized, Unavailable
from bot.github.rate_limit import RateLimitBudget, parse_rate_limit

T = TypeVar("T")
Reply = tuple[int, Mapping[str, str], bytes]
ReplyCache = MutableMapping[tuple[str, str], Reply]

API_VERSION = "2022-11-28"
SECOND_TRY_SECONDS = 0.3
PARALLEL_REQUESTS = 16  # GitHub allows 100 for each installation, over all replicas
# Worth an ETag. Runs are read once, and an unchanged full page of comments would hide the page that has followed it.
_ASKED_AGAIN = re.compile(r"(/api/v3)?/(repos/[^/]+|repositories)/[^/]+/(pulls|contents)\b")


def new_session() -> aiohttp.ClientSession:
    os.environ["NETRC"] = os.devnull  # `trust_env` is for proxies, but would also add a login from ~/.netrc
    connector = aiohttp.TCPConnector(limit=0)  # each client has its own limit, so none can starve another
    return aiohttp.ClientSession(connector=connector, timeout=aiohttp.ClientTimeout(total=30), trust_env=True)


class Credentials(Protocol):
    name: str  # says whose they are, and is no secret

    async def header(self) -> str | None: ...

    def discard(self, header: str | None) -> bool:
        """Drop a header that GitHub refused. True if another can be had."""


@dataclass(repr=False)
class Token:
    """A user's token, or none at all."""

    value: str | None = None
    name: str = "user"

    async def header(self) -> str | None:
        return self.value and f"Bearer {self.value}"

    def discard(self, header: str | None) -> bool:
        return False


class _Api(gidgethub.aiohttp.GitHubAPI):
    """gidgethub fills in URLs, pages and decodes. Every request that it makes passes through here."""

    def __init__(
        self, session: aiohttp.ClientSession, url: str, credentials: Credentials, cache: ReplyCache | None
    ) -> None:
        super().__init__(session, "ci-compare", base_url=url)
        self.graphql_url = f"{url.removesuffix('/v3')}/graphql"
        self.credentials, self.replies = credentials, cache
        self.allowances = {"rest": RateLimitBudget(), "graphql": RateLimitBudget()}
        self.reserve = 0.0
        self.slots = asyncio.Semaphore(PARALLEL_REQUESTS)

    async def _request(self, method: str, url: str, headers: Mapping[str, str], body: bytes = b"") -> Reply:
        if method == "GET":  # a second try is cheaper than losing the pages that came before
            with contextlib.suppress(Unavailable):
                return await self._try(method, url, headers, body)
            await self.sleep(SECOND_TRY_SECONDS)
        return await self._try(method, url, headers, body)

    async def _try(self, method: str, url: str, headers: Mapping[str, str], body: bytes) -> Reply:
        # Whatever host a `Link` header names, credentials go to the configured one.
        home = urlsplit(self.base_url)
        url = urlsplit(url)._replace(scheme=home.scheme, netloc=home.netloc).geturl()
        cache = self.replies if method == "GET" and _ASKED_AGAIN.match(urlsplit(url).path) else None
        known = cache.get((self.credentials.name, url)) if cache is not None else None
        headers = {**headers, "x-github-api-version": API_VERSION}
        if known:
            headers["if-none-match"] = known[1]["etag"]

        authorization = await self.credentials.header()
        reply = await self._send(method, url, headers, body, authorization)
        if reply[0] == 401 and self.credentials.discard(authorization):
            reply = await self._send(method, url, headers, body, await self.credentials.header())

        if reply[0] == 304 and known:
            return known
        if reply[0] >= 300:
            raise _failure(f"{method} {urlsplit(url).path}", reply)
        if cache is not None and "etag" in reply[1]:
            kept = {name: reply[1][name] for name in ("etag", "link", "content-type") if name in reply[1]}
            with contextlib.suppress(ValueError):  # too large for the cache
                cache[self.credentials.name, url] = reply[0], kept, reply[2]
        return reply

    async def _send(
        self, method: str, url: str, headers: dict[str, str], body: bytes, authorization: str | None
    ) -> Reply:
        api = "graphql" if url == self.graphql_url else "rest"
        if authorization:
            headers = {**headers, "authorization": authorization}
        async with self.slots:
            self.allowances[api].check(self.reserve)
            try:
                reply = await super()._request(method, url, headers, body)
            except (aiohttp.ClientError, TimeoutError) as error:
                metrics.REQUESTS.labels(api, 0).inc()
                raise Unavailable(f"{method} {urlsplit(url).path}: {str(error) or 'timed out'}") from None
        metrics.REQUESTS.labels(api, reply[0]).inc()
        self.allowances[api].update(reply[1])
        return reply


def _failure(request: str, reply: Reply) -> GitHubError:
    status, headers, body = reply
    try:
        reason = str(json.loads(body)["message"])[:300]
    except (ValueError, LookupError, TypeError):
        reason = "no explanation"
    message = f"{request}: {status} {reason}"
    if limited := parse_rate_limit(status, headers, message):
        return limited
    if status == 422 and "submitted too quickly" in body.decode(errors="replace"):
        return Unavailable(message)
    if status >= 500 or status == 408:
        return Unavailable(message)
    if status == 401:
        return Unauthorized(message)
    return (NotFound if status in (404, 410) else Refused)(message)


class Client:
    """Typed requests. Paths are URI templates, filled from the keyword arguments, so that names stay data."""

    def __init__(
        self, session: aiohttp.ClientSession, url: str, credentials: Credentials, cache: ReplyCache | None = None
    ) -> None:
        self._api = _Api(session, url, credentials, cache)

    @property
    def allowance(self) -> RateLimitBudget:
        return self._api.allowances["rest"]

    def with_reserve(self, reserve: float) -> Self:
        """A client that raises `Postponed` before it would spend the last `reserve` (a share) of the allowance."""
        frugal = copy.copy(self)
        frugal._api = copy.copy(self._api)
        frugal._api.reserve = reserve
        return frugal

    async def get(self, kind: type[T], path: str, /, **values: Any) -> T:
        with _parsing_errors(path):
            return parse(kind, await self._api.getitem(path, values))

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
        with _parsing_errors("GraphQL"):
            return parse(kind, await self._api.graphql(query, endpoint=self._api.graphql_url, **variables))


@dataclass(frozen=True)
class RepositoryClient:
    client: Client
    path: str  # "/repos/OWNER/NAME", or "/repositories/ID", which no rename can misdirect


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
