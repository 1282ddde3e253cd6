"""Hands webhooks' tasks to DBOS, after the webhooks have been answered.

Enqueuing costs several times as much as storing a task. So each lane is only kept one task ahead, and the rest of
a burst waits in our own table, where it costs nothing and holds up no other lane.
"""

import asyncio
import contextlib
import math
import time

from bot.queue.engine import Engine
from bot.store import tasks
from bot.store.database import Connection, Database
from bot.store.tasks import WaitingLane

LANE_DEPTH = 2  # one that runs, and the next
POLLING_SECONDS = 0.5  # for what another replica, or `ci-compare tasks`, left
# GitHub waits ten seconds for an answer, and a backlog has no deadline. So while webhooks come faster than they can
# be stored one by one, the lanes that are behind anyway are topped up only now and then.
BURST_WEBHOOKS, BURST_SECONDS = 8, 0.3  # so many in one commit make a burst, which is over after this long
BURST_QUIET_SECONDS = 2  # most bursts are over by then, so no lane starts anything sooner
BURST_TOP_UP_SECONDS = 5
BACKLOG_TASKS = 8  # a lane in which so many wait is behind


class Dispatcher:
    def __init__(self, database: Database, engine: Engine) -> None:
        self._database, self._engine = database, engine
        self._wanted = asyncio.Event()
        self._full_lanes: dict[str, float] = {}  # those in which tasks are waiting, with when each was last topped up
        self._burst_began = self._burst_ends = 0.0
        engine.on_try_ended = self._top_up

    def note_stored(self, webhooks: int, lanes: set[str]) -> None:
        """Call after a commit that stored undispatched tasks in these lanes."""
        if webhooks >= BURST_WEBHOOKS:
            if time.monotonic() >= self._burst_ends:
                self._burst_began = time.monotonic()
            self._burst_ends = time.monotonic() + BURST_SECONDS
        if lanes - self._full_lanes.keys():
            self._wanted.set()

    def _top_up(self) -> None:
        if self._full_lanes and time.monotonic() >= self._burst_ends:
            self._wanted.set()

    def _room_in(self, lane: WaitingLane) -> int:
        now = time.monotonic()
        if now >= self._burst_ends:
            return LANE_DEPTH - lane.dispatched
        if now < self._burst_began + BURST_QUIET_SECONDS:
            return 0
        if lane.undispatched < BACKLOG_TASKS:
            return LANE_DEPTH - lane.dispatched
        is_due = now >= self._full_lanes.get(lane.name, -math.inf) + BURST_TOP_UP_SECONDS
        return 1 - lane.dispatched if is_due else 0

    async def dispatch_when_wanted(self) -> None:
        """One round. Call it in a loop."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(POLLING_SECONDS):
                await self._wanted.wait()
        self._wanted.clear()
        lanes = {lane.name: self._room_in(lane) for lane in await self._database.read(tasks.waiting_lanes)}
        room = {lane: count for lane, count in lanes.items() if count > 0}
        # Until the commit, a new task in one of the lanes with room must ask for another round.
        now = time.monotonic()
        self._full_lanes = {lane: self._full_lanes.get(lane, now) for lane in lanes.keys() - room.keys()}
        if room:
            emptied = await self._database.write(self._dispatch, room)
            self._engine.wake()
            self._full_lanes |= dict.fromkeys(room.keys() - emptied, now)

    def _dispatch(self, connection: Connection, room: dict[str, int]) -> set[str]:
        """Returns the lanes in which nothing waits any more."""
        emptied = set()
        for lane, count in room.items():
            self._engine.enqueue(connection, assigned := tasks.assign_claims(connection, lane, count))
            if len(assigned) < count:
                emptied.add(lane)
        return emptied
