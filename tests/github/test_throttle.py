"""Parallel requests stay under GitHub's limit on CPU time, on a clock that jumps instead of waiting."""

import asyncio
from types import SimpleNamespace

import pytest

from bot.github import rate_limit


@pytest.fixture
def loop(monkeypatch):
    clock, loop = SimpleNamespace(now=0.0), asyncio.new_event_loop()

    def jump(timeout):
        clock.now += timeout
        return []

    monkeypatch.setattr(loop._selector, "select", jump)
    monkeypatch.setattr(loop, "time", lambda: clock.now)
    monkeypatch.setattr(rate_limit, "time", SimpleNamespace(monotonic=loop.time))
    yield loop
    loop.close()


async def request(throttle, seconds, api="rest", reserve=0):
    """Returns when it started."""
    async with throttle.turn(api, reserve):
        started = asyncio.get_running_loop().time()
        await asyncio.sleep(seconds)
    return started


def together(loop, *requests):
    return loop.run_until_complete(asyncio.gather(*map(loop.create_task, requests)))


@pytest.mark.parametrize(("api", "allowed"), [("rest", 90), ("graphql", 60)])
@pytest.mark.parametrize("seconds", [0.5, 3])
def test_no_minute_has_more_response_time_than_github_allows(loop, api, allowed, seconds):
    throttle = rate_limit.Throttle()
    starts = together(loop, *(request(throttle, seconds, api) for _ in range(int(200 / seconds))))
    busiest = max(seconds * sum(first <= start < first + 60 for start in starts) for first in starts)
    assert 0.75 * allowed < busiest <= allowed


def test_history_that_waits_does_not_hold_up_live_work(loop):
    throttle = rate_limit.Throttle()

    async def live():
        await asyncio.sleep(20)
        return await request(throttle, 1)

    *history, started = together(loop, *(request(throttle, 1, reserve=0.2) for _ in range(100)), live())
    assert started == 20 and max(history) > 60
