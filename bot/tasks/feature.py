"""How a module brings its tasks, its routes from events to tasks, and its periodic jobs. `bot/app.py` lists them."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import ValidationError

from bot.config import Config, Problem
from bot.failure import Failure
from bot.github import events
from bot.model.run import Run
from bot.queue.task import Task
from bot.services.shifts import ShiftReviewer
from bot.store.database import Connection
from bot.store.tasks import StoredTask

if TYPE_CHECKING:
    from bot.tasks.context import Services, TaskContext

T = TypeVar("T", bound=Task)
E = TypeVar("E")
Handler = Callable[["TaskContext", T], Awaitable[None]]
SettingsCheck = Callable[["TaskContext", Config], Awaitable[Sequence[Problem]]]
Router = Callable[[E], Iterable[Task]]
PeriodicJob = Callable[["Services"], Awaitable[object]]
Collector = Callable[["TaskContext", Run], Awaitable[None]]
Listener = Callable[[Connection, "TaskContext", E], None]
Decorator = Callable[[E], E]


class UnreadableTask(Failure):
    pass


@dataclass(frozen=True)
class Route:
    event: type
    tasks_for: Router[Any]
    is_slow: bool
    any_owner: bool


class Feature:
    def __init__(self, *parts: "Feature") -> None:
        self.handlers: dict[str, tuple[type[Task], Handler[Any]]] = {}
        self.settings_checks: list[SettingsCheck] = [check for part in parts for check in part.settings_checks]
        self.routes: list[Route] = [route for part in parts for route in part.routes]
        self.periodic_jobs: list[tuple[float, PeriodicJob]] = [job for part in parts for job in part.periodic_jobs]
        self.collectors: list[Collector] = [collector for part in parts for collector in part.collectors]
        self.shift_reviewers: list[ShiftReviewer] = [one for part in parts for one in part.shift_reviewers]
        self.listeners: list[tuple[type, Listener[Any]]] = [entry for part in parts for entry in part.listeners]
        for part in parts:
            for task, handler in part.handlers.values():
                self.handles(task)(handler)

    def handles(self, task: type[T]) -> Decorator[Handler[T]]:
        def register(handler: Handler[T]) -> Handler[T]:
            assert task.kind not in self.handlers, f"two tasks are of the kind {task.kind!r}"
            self.handlers[task.kind] = task, handler
            return handler

        return register

    def on(self, event: type[E], *, is_slow: bool = False, any_owner: bool = False) -> Decorator[Router[E]]:
        """A route does no I/O. A slow one runs in a thread. With `any_owner`, it also hears of accounts not served."""

        def register(router: Router[E]) -> Router[E]:
            self.routes.append(Route(event, router, is_slow, any_owner))
            return router

        return register

    def every(self, seconds: float) -> Decorator[PeriodicJob]:
        """Each replica runs the job when it starts, and again this long after it has ended."""

        def register(job: PeriodicJob) -> PeriodicJob:
            self.periodic_jobs.append((seconds, job))
            return job

        return register

    def checks_settings(self, check: SettingsCheck) -> SettingsCheck:
        """It names the settings that cannot apply on this server or installation."""
        self.settings_checks.append(check)
        return check

    def collects(self, collector: Collector) -> Collector:
        """It stores more about an attempt that has finished, before anything is compared. It may run twice for one."""
        self.collectors.append(collector)
        return collector

    def reviews_shifts(self, reviewer: ShiftReviewer) -> ShiftReviewer:
        self.shift_reviewers.append(reviewer)
        return reviewer

    def listens(self, *events: type[E]) -> Decorator[Listener[E]]:
        """For the bot's own events. A listener runs in the transaction that raises one, so it only queues tasks."""

        def register(listener: Listener[E]) -> Listener[E]:
            self.listeners += [(event, listener) for event in events]
            return listener

        return register

    def routes_for(self, event: object) -> list[Route]:
        return [route for route in self.routes if isinstance(event, route.event)]

    def read(self, stored: StoredTask) -> Task:
        try:
            return self.handlers[stored.kind][0].model_validate_json(stored.payload)
        except (KeyError, ValidationError):
            raise UnreadableTask("this release of ci-compare cannot read the task") from None

    async def run(self, context: "TaskContext", task: Task) -> None:
        await self.handlers[task.kind][1](context, task)


def place_of(event: events.RepositoryEvent) -> dict[str, Any]:
    """The fields that say which repository a task is about."""
    repository = event.repository
    return {"installation": event.installation.id, "repository": repository.id, "repository_name": repository.full_name}
