"""Finds work that nobody is doing: a dead replica's, and what a database fault left behind."""

import time
from datetime import UTC, datetime, timedelta

import structlog

from bot.queue.engine import BATCH, Engine
from bot.store import replicas, tasks
from bot.store.database import Connection, Database
from bot.store.tasks import StoredTask

HEARTBEAT_SECONDS = 2
STALLED_AFTER_SECONDS = 8  # without a heartbeat, as when the database is locked
DEAD_AFTER_SECONDS = 16

log = structlog.get_logger(__name__)


class Watchdog:
    def __init__(self, database: Database, engine: Engine) -> None:
        self._database, self._engine = database, engine
        self._beating_since: float | None = None
        self._last_beat = 0.0
        self._suspects: set[str] = set()

    @property
    def can_write(self) -> bool:
        return self._beating_since is not None and time.monotonic() - self._last_beat < STALLED_AFTER_SECONDS

    async def heartbeat(self) -> None:
        try:
            await self._database.write_urgently(replicas.record_heartbeat, self._engine.replica)
        except Exception:
            self._beating_since = None
            raise
        if not self.can_write:
            self._beating_since = time.monotonic()
        self._last_beat = time.monotonic()

    async def recover_work(self) -> None:
        running = set(self._engine.running)
        started = await self._engine.started()
        running |= set(self._engine.running)
        await self._free_stuck_lanes({id for id in started.keys() - running if started[id] == self._engine.replica})
        await self._take_over_from_the_dead(set(started.values()))
        await self._restart_stranded_tasks()

    async def leave(self) -> None:
        """Others then take over at once."""
        await self._database.write(replicas.remove, self._engine.replica)

    async def _take_over_from_the_dead(self, working: set[str]) -> None:
        silences = await self._database.read(replicas.seconds_since_heartbeat)
        dead = working - set(silences)
        # After an outage of the database everyone has been silent, so give them as long as we have had.
        if self._beating_since and time.monotonic() - self._beating_since >= DEAD_AFTER_SECONDS:
            dead |= {replica for replica, silence in silences.items() if silence >= DEAD_AFTER_SECONDS}
        if dead:
            log.warning("taking over", replicas=sorted(dead))
            await self._engine.take_over(dead)
        for replica in dead:
            await self._database.write(replicas.remove, replica)

    async def _free_stuck_lanes(self, idle: set[str]) -> None:
        """If DBOS could not record a try's end, on a full disk say, the lane would stay taken for good."""
        stuck, self._suspects = idle & self._suspects, idle  # seen once, it may just be starting or ending
        if stuck:
            log.warning("freeing stuck lanes", count=len(stuck))
            await self._engine.discard(stuck)

    async def _restart_stranded_tasks(self) -> None:
        overdue = await self._database.read(
            tasks.overdue, datetime.now(UTC) - timedelta(seconds=HEARTBEAT_SECONDS), BATCH
        )
        if not overdue:
            return
        active = await self._engine.active([task.claim for task in overdue])
        if stranded := [task for task in overdue if task.claim not in active]:
            await self._database.write(self._restart, stranded)
            self._engine.wake()

    def _restart(self, connection: Connection, stranded: list[StoredTask]) -> None:
        for task in stranded:
            self._engine.retry_after(connection, task, delay=0)
