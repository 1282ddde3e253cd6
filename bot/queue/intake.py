"""Stores webhooks' work. Those that arrive during one commit share the next, so a burst costs few disk syncs."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from bot.queue.engine import Engine
from bot.queue.task import Task, Trigger
from bot.store import tasks
from bot.store.database import Connection, Database
from bot.store.tasks import StoredTask

BATCH = 200


@dataclass(frozen=True)
class _Arrival:
    guid: str
    tasks: Sequence[StoredTask]
    stored: asyncio.Future[None]


class Intake:
    def __init__(self, database: Database, engine: Engine) -> None:
        self._database, self._engine = database, engine
        self._arrivals: asyncio.Queue[_Arrival] = asyncio.Queue()

    async def accept(self, guid: str, work: Sequence[Task]) -> None:
        """Returns once the work is on disk, or was already."""
        trigger = Trigger(guid, datetime.now(UTC))
        arrival = _Arrival(guid, [task.stored(trigger) for task in work], asyncio.get_running_loop().create_future())
        self._arrivals.put_nowait(arrival)
        await arrival.stored

    async def run(self) -> None:
        while True:
            batch = [await self._arrivals.get()]
            batch += [self._arrivals.get_nowait() for _ in range(min(self._arrivals.qsize(), BATCH))]
            failure = None
            try:
                await self._database.write(self._store, batch)
                self._engine.wake()
            except Exception as error:
                failure = error
            for arrival in batch:
                if arrival.stored.done():  # its sender stopped waiting
                    continue
                if failure:
                    arrival.stored.set_exception(failure)
                else:
                    arrival.stored.set_result(None)

    def _store(self, connection: Connection, batch: Sequence[_Arrival]) -> None:
        work = {arrival.guid: arrival.tasks for arrival in batch}
        new = tasks.record_deliveries(connection, work)
        self._engine.add(connection, [task for guid in work if guid in new for task in work[guid]])
