"""GitHub's rate limits: what its headers say about them, and how to stay under those that they do not show."""

import asyncio
import contextlib
import json
import time
from collections import deque
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass

from gidgethub.sansio import RateLimit

from bot.github.errors import Postponed, RateLimited

PARALLEL_REQUESTS = 16  # GitHub allows 100 for each installation, over all replicas
# GitHub allows 90 seconds of its CPU in a minute, 60 of them for GraphQL, and advises estimating that by response time.
CPU_WINDOW_SECONDS, CPU_SECONDS, GRAPHQL_CPU_SECONDS = 60, 85, 55
LONGEST_REQUEST_SECONDS = 10  # GitHub stops working on one after that


@dataclass
class RateLimitBudget:
    """One hourly budget, as of the latest reply."""

    limit: int = 0
    remaining: int = 0
    resets: float = 0  # epoch seconds

    def update(self, headers: Mapping[str, str]) -> None:
        if (seen := RateLimit.from_http(headers)) is not None:
            self.limit, self.remaining, self.resets = seen.limit, seen.remaining, seen.reset_datetime.timestamp()

    def check(self, reserve: float) -> None:
        """Refuse to spend the last `reserve`, a share of the limit."""
        wait = self.resets - time.time()
        if wait > 0 and self.remaining <= 0:
            raise RateLimited("the hourly API allowance is spent", wait + 1)
        if wait > 0 and self.remaining <= reserve * self.limit:
            raise Postponed(f"only {self.remaining} API requests are left in this hour", wait + 1)


class Throttle:
    """Limits how many requests run at once, and how much response time they add up to in any minute."""

    def __init__(self) -> None:
        self._slots = asyncio.Semaphore(PARALLEL_REQUESTS)
        self._running = 0
        self._recent: deque[tuple[float, float, str]] = deque()  # when each ended, its seconds, and its API

    @contextlib.asynccontextmanager
    async def turn(self, api: str, reserve: float) -> AsyncIterator[None]:
        """Waits rather than spend the last `reserve`, a share of the minute's time, and holds no slot meanwhile."""
        await self._slots.acquire()
        while not self._has_room(api, reserve):
            self._slots.release()
            await asyncio.sleep(1)
            await self._slots.acquire()
        self._running += 1
        started = time.monotonic()
        try:
            yield
        finally:
            ended = time.monotonic()
            self._recent.append((ended, min(ended - started, LONGEST_REQUEST_SECONDS), api))
            self._running -= 1
            self._slots.release()

    def _has_room(self, api: str, reserve: float) -> bool:
        while self._recent and self._recent[0][0] < time.monotonic() - CPU_WINDOW_SECONDS:
            self._recent.popleft()

        def with_those_running(spent: list[float]) -> float:
            return sum(spent) * (1 + (self._running + 1) / len(spent)) if spent else 0

        if api == "graphql":
            spent = [seconds for _, seconds, used in self._recent if used == api]
            if with_those_running(spent) > GRAPHQL_CPU_SECONDS * (1 - reserve):
                return False
        return with_those_running([seconds for _, seconds, _ in self._recent]) <= CPU_SECONDS * (1 - reserve)


def parse_rate_limit(status: int, headers: Mapping[str, str], message: str) -> RateLimited | None:
    if status not in (403, 429):
        return None
    if (seconds := headers.get("retry-after", "")).isdecimal():
        return RateLimited(message, int(seconds), secondary=True)
    if headers.get("x-ratelimit-remaining") == "0" and (reset := headers.get("x-ratelimit-reset", "")).isdecimal():
        return RateLimited(message, max(int(reset) - time.time(), 0) + 1)
    if status == 429 or "rate limit" in message.lower() or "abuse detection" in message.lower():
        return RateLimited(message, None, secondary=True)
    return None


def parse_graphql_rate_limit(headers: Mapping[str, str], body: bytes) -> RateLimited | None:
    """GraphQL can announce either kind of limit with status 200, as one of the reply's errors."""
    if b'"errors"' not in body:
        return None
    try:
        errors = [f"{error.get('type')} {error.get('message')}"[:300] for error in json.loads(body)["errors"]]
    except (ValueError, LookupError, TypeError, AttributeError):
        return None
    for error in errors:
        if "rate limit" in error.lower().replace("_", " "):
            limit = parse_rate_limit(429, headers, f"GraphQL: {error}")
            if limit and not limit.stated:  # the headers do not say which kind it is, but the message does
                limit.secondary = "secondary" in error.lower()
            return limit
    return None
