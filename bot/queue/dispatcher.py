"""Hands webhooks' tasks to DBOS, after the webhooks have been answered.

Enqueuing costs several times as much as storing a task. So each lane is only kept a few tasks ahead, and the rest of
a burst waits in our own table, where it costs nothing and holds up no other lane.
"""

import asyncio
import contextlib

from bot.queue.engine import Engine
from bot.store import tasks
from bot.store.database import Connection, Database

LANE_DEPTH = 8  # a lane is topped up to this when it has fallen to half
POLLING_SECONDS = 1  # for what another replica, or `ci-compare tasks`, left


class Dispatcher:
    def __init__(self, database: Database, engine: Engine) -> None:
        self._database, self._engine = database, engine
        self._wanted = asyncio.Event()
        self._full_lanes: set[str] = set()
        engine.on_attempt_ended = self._top_up

    def wake(self, lanes: set[str]) -> None:
        """Call after committing undispatched tasks. A lane that is known to be full is topped up as it drains."""
        if not lanes <= self._full_lanes:
            self._wanted.set()

    def _top_up(self) -> None:
        if self._full_lanes:
            self._wanted.set()

    async def dispatch_when_wanted(self) -> None:
        """One round. Call it in a loop."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(POLLING_SECONDS):
                await self._wanted.wait()
        self._wanted.clear()
        self._full_lanes = set()
        depths = await self._database.read(tasks.depths_of_waiting_lanes)
        emptied: set[str] = set()
        if room := {lane: LANE_DEPTH - depth for lane, depth in depths.items() if depth <= LANE_DEPTH // 2}:
            emptied = await self._database.write(self._dispatch, room)
            self._engine.wake()
        self._full_lanes = depths.keys() - emptied

    def _dispatch(self, connection: Connection, room: dict[str, int]) -> set[str]:
        """Returns the lanes in which nothing waits any more."""
        emptied = set()
        for lane, count in room.items():
            self._engine.enqueue(connection, assigned := tasks.assign_executions(connection, lane, count))
            if len(assigned) < count:
                emptied.add(lane)
        return emptied
