"""Stores webhooks' work. Those that arrive during one commit share the next, so a burst costs few disk syncs."""

import asyncio
import contextlib
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from bot.queue.dispatcher import Dispatcher
from bot.queue.task import Task, Trigger
from bot.store import tasks
from bot.store.database import Connection, Database, DatabaseError
from bot.store.tasks import StoredTask

BATCH = 200
STALLED_AFTER_SECONDS = 5
TRIAL_SECONDS = 1


@dataclass(frozen=True)
class _Arrival:
    guid: str
    tasks: Sequence[StoredTask]
    stored: asyncio.Future[None]


class Intake:
    def __init__(self, database: Database, dispatcher: Dispatcher) -> None:
        self._database, self._dispatcher = database, dispatcher
        self._arrivals: asyncio.Queue[_Arrival] = asyncio.Queue()
        self._storing_since: float | None = None
        self._failing = False

    @property
    def can_store(self) -> bool:
        stalled = self._storing_since is not None and time.monotonic() - self._storing_since > STALLED_AFTER_SECONDS
        return not (self._failing or stalled)

    async def accept(self, guid: str, work: Sequence[Task]) -> None:
        """Returns once the work is on disk, or was already."""
        trigger = Trigger(guid, datetime.now(UTC))
        arrival = _Arrival(guid, [task.stored(trigger) for task in work], asyncio.get_running_loop().create_future())
        self._arrivals.put_nowait(arrival)
        await arrival.stored

    async def run(self) -> None:
        while True:
            try:
                async with asyncio.timeout(TRIAL_SECONDS if self._failing else None):
                    batch = [await self._arrivals.get()]
            except TimeoutError:
                await self._try_storing()
                continue
            batch += [self._arrivals.get_nowait() for _ in range(min(self._arrivals.qsize(), BATCH))]
            await self._store(batch)

    async def _try_storing(self) -> None:
        """A server that is not ready is sent no webhooks, so it must find out by itself that it can store again."""
        with contextlib.suppress(Exception):  # each webhook that is refused logs the reason
            await self._database.write_urgently(tasks.store_and_remove_sample)
            self._failing = False

    async def _store(self, batch: Sequence[_Arrival]) -> None:
        failure, self._storing_since = None, time.monotonic()
        try:
            self._dispatcher.note_stored(len(batch), await self._database.write_urgently(_insert, batch))
        except Exception as error:
            failure = error
        self._storing_since, self._failing = None, failure is not None
        if failure and not isinstance(failure, DatabaseError) and len(batch) > 1:
            for arrival in batch:  # one of them may be to blame, and must not cost the others
                await self._store([arrival])
            return
        for arrival in batch:
            if arrival.stored.done():  # its sender stopped waiting
                continue
            if failure:
                arrival.stored.set_exception(failure)
            else:
                arrival.stored.set_result(None)


def _insert(connection: Connection, batch: Sequence[_Arrival]) -> set[str]:
    """Returns the lanes that have new tasks."""
    work = {arrival.guid: arrival.tasks for arrival in batch}
    new = tasks.record_deliveries(connection, work)
    return {task.lane for task in tasks.add(connection, [task for guid in work if guid in new for task in work[guid]])}
