"""Carries one request to one GitHub host: credentials, ETags, second tries, and the kind of each failure."""

import contextlib
import json
import math
import re
import time
from collections import Counter
from collections.abc import Mapping, MutableMapping, Sequence
from typing import Protocol
from urllib.parse import urlsplit

import aiohttp
import gidgethub.aiohttp
from cachetools import LRUCache

from bot import metrics
from bot.github.errors import Forbidden, GitHubError, NotFound, Postponed, Refused, Unauthorized, Unavailable
from bot.github.rate_limit import RateLimitBudget, Throttle, parse_graphql_rate_limit, parse_rate_limit
from bot.model.json_text import replace_unstorable_characters

Reply = tuple[int, Mapping[str, str], bytes]
ReplyCache = MutableMapping[tuple[str, str], Reply]

API_VERSION = "2022-11-28"
SECOND_TRY_SECONDS = 0.3
REDIRECTS = (301, 302, 303, 307, 308)
# Worth an ETag. Runs are read once, and an unchanged full page of comments would hide the page that has followed it.
_ASKED_AGAIN = re.compile(r"(/api/v3)?/(repos/[^/]+|repositories)/[^/]+/(pulls|contents)\b")

RETRY_DELAYS = (0.25, 0.5, 1, 2, 4, 7)  # seconds; under 15 in all
REMEMBERED_REFUSALS = 200
REFUSALS = {401, 403, 404}
FRESH_TOKEN_SECONDS = 5  # for this long, a replica may not know a token

_PERMANENT = re.compile(
    r"is locked|was archived|commenting is disabled|has been suspended|access blocked", re.IGNORECASE
)
_ID_WITHIN_REPOSITORY = re.compile(r"(?<!/repositories)(?<!/installations)/\d+(?=/|$)")


class Credentials(Protocol):
    name: str  # says whose they are, and is no secret

    async def header(self) -> str | None: ...

    def discard(self, header: str | None) -> bool:
        """Drop a header that GitHub refused. True if another can be had."""


class Refusals:
    """When to believe a 401, 403 or 404. While GitHub's replicas catch up, they refuse what they allow a moment later.

    One for each installation, and one for the App. A refusal that has lasted gets just one quick retry from then on.
    """

    def __init__(self) -> None:
        self._lasting: LRUCache[tuple[int, str], bool] = LRUCache(REMEMBERED_REFUSALS)
        self._token_minted, self._token_has_worked = -math.inf, False

    def record_new_token(self) -> None:
        self._token_minted, self._token_has_worked = time.monotonic(), False

    @property
    def token_is_fresh(self) -> bool:
        return time.monotonic() - self._token_minted < FRESH_TOKEN_SECONDS

    def retry_delays(self, request: str, status: int, message: str) -> Sequence[float]:
        """How long to wait before each further try. `request` is a method and a path."""
        if status not in REFUSALS or _PERMANENT.search(message):
            return ()
        return RETRY_DELAYS[:1] if _key(request, status) in self._lasting else RETRY_DELAYS

    def delays_if_absence_is_usual(self) -> Sequence[float]:
        """For a 404 on something that often does not exist. Only a fresh token puts that in doubt."""
        if not self.token_is_fresh:
            return ()
        return RETRY_DELAYS[:2] if self._token_has_worked else RETRY_DELAYS

    def record_lasting(self, request: str, status: int) -> None:
        self._lasting[_key(request, status)] = True

    def record_answer(self, request: str, status: int) -> None:
        """Any other answer ends a lasting refusal."""
        self._token_has_worked |= status < 400
        if self._lasting:
            for refusal in REFUSALS - {status}:
                self._lasting.pop(_key(request, refusal), None)

    def clear(self) -> None:
        self._lasting.clear()


def _key(request: str, status: int) -> tuple[int, str]:
    """A 403 on a read is about a permission, and so about all objects of a kind. The rest are about one object."""
    is_about_permission = status == 403 and request.startswith("GET ")
    return status, _ID_WITHIN_REPOSITORY.sub("/ID", request) if is_about_permission else request


class Transport(gidgethub.aiohttp.GitHubAPI):
    """gidgethub fills in URLs, pages and decodes. Every request that it makes passes through here."""

    def __init__(
        self,
        session: aiohttp.ClientSession,
        url: str,
        credentials: Credentials,
        cache: ReplyCache | None,
        refusals: Refusals | None,
    ) -> None:
        super().__init__(session, "ci-compare", base_url=url)
        self.session, self.credentials, self.replies, self.refusals = session, credentials, cache, refusals
        self.graphql_url = f"{url.removesuffix('/v3')}/graphql"
        self.allowances = {"rest": RateLimitBudget(), "graphql": RateLimitBudget()}
        self.throttle = Throttle()
        # Copies of a transport share all of the above, and differ in these.
        self.reserve = 0.0
        self.expects_not_found = False
        self.follows_redirects = True

    async def _request(self, method: str, url: str, headers: Mapping[str, str], body: bytes = b"") -> Reply:
        return await self.request(method, url, headers, body)

    async def request(self, method: str, url: str, headers: Mapping[str, str], body: bytes = b"") -> Reply:
        # Whatever host a `Link` header names, credentials go to the configured one.
        home = urlsplit(self.base_url)
        url = urlsplit(url)._replace(scheme=home.scheme, netloc=home.netloc).geturl()
        request, retries = f"{method} {urlsplit(url).path}", Counter[type]()
        while True:
            failure: GitHubError | None
            try:
                reply = await self._send_conditionally(method, url, headers, body)
                status, failure = reply[0], self._failure(request, url, reply)
            except Unavailable as error:
                status, failure = 0, error
            if self.refusals and not isinstance(failure, Unavailable | Postponed):
                self.refusals.record_answer(request, status)
            if failure is None:
                return reply
            if (delay := self._retry_delay(request, status, failure, retries[type(failure)])) is None:
                raise failure
            retries[type(failure)] += 1
            await self.sleep(delay)

    def _retry_delay(self, request: str, status: int, failure: GitHubError, retries: int) -> float | None:
        """A write is repeated only if it was refused, since only then is it known not to have been carried out."""
        delays: Sequence[float] = ()
        if isinstance(failure, Unavailable) and request.startswith("GET "):
            delays = [SECOND_TRY_SECONDS]  # cheaper than losing the pages that came before
        elif self.refusals and status == 404 and self.expects_not_found:
            delays = self.refusals.delays_if_absence_is_usual()
        elif self.refusals and isinstance(failure, Refused | Unauthorized):
            delays = self.refusals.retry_delays(request, status, str(failure))
            if 0 < len(delays) <= retries:
                self.refusals.record_lasting(request, status)
        return delays[retries] if retries < len(delays) else None

    async def _send_conditionally(self, method: str, url: str, headers: Mapping[str, str], body: bytes) -> Reply:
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
        if cache is not None and reply[0] == 200 and "etag" in reply[1]:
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
        async with self.throttle.turn(api, self.reserve):
            self.allowances[api].check(self.reserve)
            try:
                async with self.session.request(
                    method, url, headers=headers, data=body, allow_redirects=self.follows_redirects
                ) as response:
                    content = await response.read()
            except (aiohttp.ClientError, TimeoutError) as error:
                metrics.REQUESTS.labels(api, 0).inc()
                raise Unavailable(f"{method} {urlsplit(url).path}: {str(error) or 'timed out'}") from None
        metrics.REQUESTS.labels(api, response.status).inc()
        self.allowances[api].update(response.headers)
        return response.status, response.headers, replace_unstorable_characters(content)

    def _failure(self, request: str, url: str, reply: Reply) -> GitHubError | None:
        status, headers, body = reply
        if status == 200 and url == self.graphql_url:
            return parse_graphql_rate_limit(headers, body)
        if status < 300 or (status in REDIRECTS and not self.follows_redirects):
            return None
        try:
            reason = str(json.loads(body)["message"])[:300]
        except (ValueError, LookupError, TypeError):
            reason = "no explanation"
        message = f"{request}: {status} {reason}"
        if limited := parse_rate_limit(status, headers, message):
            return limited
        if status == 422 and b"submitted too quickly" in body:
            return Unavailable(message)
        if status >= 500 or status == 408:
            return Unavailable(message)
        if status == 401:
            return Unauthorized(message)
        if status in (403, 451):
            return Forbidden(message)
        return (NotFound if status in (404, 410) else Refused)(message)
