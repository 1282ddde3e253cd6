"""Hands webhooks' tasks to DBOS, after the webhooks have been answered.

Enqueuing costs several times as much as storing a task. So each lane is only kept a few tasks ahead, and the rest of
a burst waits in our own table, where it costs nothing and holds up no other lane.
"""

import asyncio
import contextlib
import math
import time

from bot.queue.engine import Engine
from bot.store import tasks
from bot.store.database import Connection, Database

LANE_DEPTH = 4  # a lane is topped up to this when it has fallen to half
POLLING_SECONDS = 0.5  # for what another replica, or `ci-compare tasks`, left
# GitHub waits ten seconds for an answer, and a backlog has no deadline. So while webhooks come faster than they can
# be stored one by one, the lanes that are behind anyway are topped up only now and then.
BURST_WEBHOOKS, BURST_SECONDS = 8, 0.3  # so many in one commit make a burst, which is over after this long
BURST_TOP_UP_SECONDS = 5


class Dispatcher:
    def __init__(self, database: Database, engine: Engine) -> None:
        self._database, self._engine = database, engine
        self._wanted = asyncio.Event()
        self._full_lanes: dict[str, float] = {}  # those in which tasks are waiting, with when each was last topped up
        self._burst_ends = 0.0
        engine.on_attempt_ended = self._top_up

    def note_stored(self, webhooks: int, lanes: set[str]) -> None:
        """Call after a commit that stored undispatched tasks in these lanes."""
        if webhooks >= BURST_WEBHOOKS:
            self._burst_ends = time.monotonic() + BURST_SECONDS
        if lanes - self._full_lanes.keys():
            self._wanted.set()

    def _top_up(self) -> None:
        if self._full_lanes and time.monotonic() >= self._burst_ends:
            self._wanted.set()

    def _yields_to_webhooks(self, lane: str) -> bool:
        now = time.monotonic()
        return now < self._burst_ends and now < self._full_lanes.get(lane, -math.inf) + BURST_TOP_UP_SECONDS

    async def dispatch_when_wanted(self) -> None:
        """One round. Call it in a loop."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(POLLING_SECONDS):
                await self._wanted.wait()
        self._wanted.clear()
        depths = await self._database.read(tasks.depths_of_waiting_lanes)
        room = {
            lane: LANE_DEPTH - depth
            for lane, depth in depths.items()
            if depth <= LANE_DEPTH // 2 and not self._yields_to_webhooks(lane)
        }
        # Until the commit, a new task in one of the lanes with room must ask for another round.
        now = time.monotonic()
        self._full_lanes = {lane: self._full_lanes.get(lane, now) for lane in depths.keys() - room.keys()}
        if room:
            emptied = await self._database.write(self._dispatch, room)
            self._engine.wake()
            self._full_lanes |= dict.fromkeys(room.keys() - emptied, now)

    def _dispatch(self, connection: Connection, room: dict[str, int]) -> set[str]:
        """Returns the lanes in which nothing waits any more."""
        emptied = set()
        for lane, count in room.items():
            self._engine.enqueue(connection, assigned := tasks.assign_executions(connection, lane, count))
            if len(assigned) < count:
                emptied.add(lane)
        return emptied
