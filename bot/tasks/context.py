"""What a task has at hand while it runs."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Concatenate, ParamSpec, TypeVar
from weakref import WeakValueDictionary

from bot import metrics
from bot.config import Config, SettingsInForce, combine
from bot.github.accounts import RepositoryName, by_id
from bot.github.app import App
from bot.github.comments import Comment
from bot.github.errors import Postponed, Unavailable
from bot.queue.engine import Engine
from bot.queue.task import Task, Trigger
from bot.services.comparisons import Reviewer
from bot.services.run_repository import RunRepository
from bot.services.settings_files import CACHE_SECONDS, SettingsFiles
from bot.settings import Settings
from bot.store import limits, repositories, tasks
from bot.store.database import Connection, Database
from bot.store.tasks import StoredTask
from bot.tasks.feature import Feature

P = ParamSpec("P")
T = TypeVar("T")

BACKFILL_RESERVE = 0.2  # the share of the hourly allowance that fetching history leaves for live work


@dataclass(frozen=True)
class Services:
    database: Database
    engine: Engine
    app: App
    settings_files: SettingsFiles
    settings: Settings
    features: Feature
    reviewers: Sequence[Reviewer]
    # By installation and writer. See `TaskContext.queue_for_creation`.
    write_queues: WeakValueDictionary[tuple[int, str | None], asyncio.Lock] = field(default_factory=WeakValueDictionary)


class TaskCancelled(Exception):
    """The task's repository or installation was forgotten while it ran."""


class WriteSlotTooFar(Postponed):
    def __init__(self, seconds: float, *, creates: bool) -> None:
        super().__init__("writes to GitHub are being paced", seconds)
        self.creates = creates


class TaskContext:
    def __init__(self, services: Services, stored: StoredTask, task: Task) -> None:
        self.services, self.stored, self.scope = services, stored, task.scope
        self.client = services.app.installation(task.installation)
        self.repo = by_id(self.client, task.repository)
        self.run_repository = RunRepository(
            self,
            self.scope,
            by_id(self.client.with_reserve(BACKFILL_RESERVE), task.repository),
            may_read_logs=self.may_read_logs,
            reviewers=services.reviewers,
        )
        self.early_listings: dict[int, list[Comment]] = {}  # by pull request; each is used once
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

    async def read_settings(self, *, fresh: bool = False) -> SettingsInForce:
        """What is read is stored, for other replicas, for the dashboard, and in case GitHub refuses it later."""
        return await self._read_settings(self.services.settings_files, fresh=fresh)

    async def renew_stored_settings(self) -> None:
        """For the dashboard's prices. The cache is left alone, so that this never gives a comment older settings."""
        stored = await self.read(repositories.get_settings_files, self.scope) or ()
        if min((file.fetched for file in stored), default=0) < time.time() - CACHE_SECONDS:
            with contextlib.suppress(Unavailable):  # the next run tries again
                await self._read_settings(SettingsFiles(), fresh=True)

    async def _read_settings(self, cache: SettingsFiles, *, fresh: bool) -> SettingsInForce:
        # Tasks that a timer queued do not know the name.
        name = self._place["repository_name"] or (await self.read(repositories.get, self.scope)).full_name
        repository = RepositoryName(id=self.scope.repository, full_name=name)
        stored = await self.read(repositories.get_settings_files, self.scope)
        files = await cache.fetch(self.repo, repository, self.scope.installation, stored=stored or (), fresh=fresh)
        in_force = combine(files)
        if stored is not None and files != stored:
            await self.write(repositories.set_settings, self.scope, files, in_force.config)
        checks = self.services.features.settings_checks
        unmet = [problem for check in checks for problem in await check(self, in_force.config)]
        return replace(in_force, problems=[*unmet, *in_force.problems])

    async def read_config(self) -> Config:
        return (await self.read_settings()).config

    async def may_read_logs(self) -> bool:
        return self.services.settings.read_logs and (await self.read_config()).logs

    def task(self, kind: type[Task], **fields: object) -> Task:
        """A task about the same repository."""
        return kind.model_validate(self._place | fields)

    def enqueue(self, connection: Connection, *following: Task, due: datetime | None = None) -> None:
        """They run once the transaction has committed, and not before `due`."""
        trigger = Trigger(self.stored.delivery, due or self.stored.created)
        self.services.engine.add(connection, [task.stored(trigger) for task in following])
        self._followed = True

    def notify(self, connection: Connection, event: object) -> None:
        for kind, listener in self.services.features.listeners:
            if isinstance(event, kind):
                listener(connection, self, event)

    async def wait_for_write_slot(self, *, creates: bool = False, reserve: float = 0) -> None:
        """GitHub asks for a second between writes, and limits creations by the hour. Raises `WriteSlotTooFar`."""
        seconds, booked = await self.write(limits.book_write, self.scope.installation, creates=creates, reserve=reserve)
        if not booked:
            raise WriteSlotTooFar(seconds, creates=creates)
        await asyncio.sleep(seconds)

    async def queue_for_creation(self, writer: str | None, reserve: float = 0) -> None:
        """Wait for a slot however long it takes, which only a task with a lane of its own can afford.

        One writer's tasks book one slot at a time, so that they cannot take all the near ones.
        """
        async with self.services.write_queues.setdefault((self.scope.installation, writer), asyncio.Lock()):
            while True:
                try:
                    return await self.wait_for_write_slot(creates=True, reserve=reserve)
                except WriteSlotTooFar as wait:
                    await asyncio.sleep(wait.seconds - limits.LONGEST_WAIT.total_seconds())

    def commented(self) -> None:
        metrics.TIME_TO_COMMENT.observe((datetime.now(UTC) - self.stored.created).total_seconds())
