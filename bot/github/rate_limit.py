"""What GitHub's headers say about its rate limits."""

import json
import time
from collections.abc import Mapping
from dataclasses import dataclass

from gidgethub.sansio import RateLimit

from bot.github.errors import Postponed, RateLimited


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
