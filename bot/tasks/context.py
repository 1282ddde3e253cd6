"""What a task has at hand while it runs."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Concatenate, ParamSpec, TypeVar

from bot import metrics
from bot.github.accounts import by_id
from bot.github.app import App
from bot.github.errors import Postponed
from bot.queue.engine import Engine
from bot.queue.task import Task, Trigger
from bot.services.run_repository import RunRepository
from bot.services.settings_files import SettingsFiles
from bot.store import limits, tasks
from bot.store.database import Connection, Database
from bot.store.tasks import StoredTask

P = ParamSpec("P")
T = TypeVar("T")

BACKFILL_RESERVE = 0.2  # the share of the hourly allowance that fetching history leaves for live work


@dataclass(frozen=True)
class Services:
    database: Database
    engine: Engine
    app: App
    settings_files: SettingsFiles


class TaskCancelled(Exception):
    """The task's repository or installation was forgotten while it ran."""


class TaskContext:
    def __init__(self, services: Services, stored: StoredTask, task: Task) -> None:
        self.services, self.stored, self.scope = services, stored, task.scope
        self.client = services.app.installation(task.installation)
        self.repo = by_id(self.client, task.repository)
        self.run_repository = RunRepository(
            self, self.scope, by_id(self.client.with_reserve(BACKFILL_RESERVE), task.repository)
        )
        self._place = task.model_dump(include=set(Task.model_fields))
        self._followed = False

    async def read(self, query: Callable[Concatenate[Connection, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self.services.database.read(query, *args, **kwargs)

    async def write(self, change: Callable[Concatenate[Connection, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        def while_wanted(connection: Connection) -> T:
            if not tasks.lock_if_pending(connection, self.stored):
                raise TaskCancelled
            return change(connection, *args, **kwargs)

        result = await self.services.database.write(while_wanted)
        if self._followed:
            self._followed = False
            self.services.engine.wake()
        return result

    def task(self, kind: type[Task], **fields: object) -> Task:
        """A task about the same repository."""
        return kind.model_validate(self._place | fields)

    def enqueue(self, connection: Connection, *following: Task) -> None:
        trigger = Trigger(self.stored.delivery, self.stored.created)
        self.services.engine.add(connection, [task.stored(trigger) for task in following])
        self._followed = True

    async def wait_for_write_slot(self, *, creates: bool = False) -> None:
        """GitHub asks for a second between writes, and limits creations by the hour."""
        seconds, booked = await self.write(limits.book_write, self.scope.installation, creates=creates)
        if not booked:
            raise Postponed("writes to GitHub are being paced", seconds)
        await asyncio.sleep(seconds)

    def commented(self) -> None:
        metrics.TIME_TO_COMMENT.observe((datetime.now(UTC) - self.stored.created).total_seconds())
