"""Whose turn it is to compare. Comparisons share one Python lock, so a busy installation would slow all the others."""

import asyncio
import contextlib
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from weakref import WeakValueDictionary

from cachetools import TTLCache

HALF_LIFE_SECONDS = 10  # of the time that an installation is remembered to have compared
BUSIER_BY_SECONDS = 1
LONGEST_WAIT_SECONDS, POLLING_SECONDS = 1, 0.05
BETWEEN_TASKS_SECONDS = 0.15

_locks: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()
_running_tasks: Counter[int] = Counter()
_just_ran: TTLCache[int, None] = TTLCache(10_000, BETWEEN_TASKS_SECONDS)
_compared: TTLCache[int, tuple[float, float]] = TTLCache(10_000, 10 * HALF_LIFE_SECONDS)  # seconds, and as of when


@contextlib.contextmanager
def at_work(installation: int) -> Iterator[None]:
    _running_tasks[installation] += 1
    try:
        yield
    finally:
        _running_tasks[installation] -= 1
        _just_ran[installation] = None


@contextlib.asynccontextmanager
async def turn_to_compare(installation: int) -> AsyncIterator[None]:
    """One at a time, since each holds its whole history in memory. Quieter installations that are at work go first."""
    async with _locks.setdefault(installation, asyncio.Lock()):
        for _ in range(round(LONGEST_WAIT_SECONDS / POLLING_SECONDS)):
            quietest = min(map(_recent_seconds, {installation, *+_running_tasks, *_just_ran}))
            if _recent_seconds(installation) < quietest + BUSIER_BY_SECONDS:
                break
            await asyncio.sleep(POLLING_SECONDS)
        began = time.monotonic()
        try:
            yield
        finally:
            _compared[installation] = _recent_seconds(installation) + time.monotonic() - began, time.monotonic()


def _recent_seconds(installation: int) -> float:
    seconds, at = _compared.get(installation, (0, 0))
    return float(seconds * 0.5 ** ((time.monotonic() - at) / HALF_LIFE_SECONDS))
