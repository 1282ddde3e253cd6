"""One try at a task, and what becomes of the task if it fails."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from datetime import timedelta

import structlog

from bot import metrics
from bot.failure import Failure
from bot.github.errors import Postponed, RateLimited, Refused, Suspended, Unavailable, Uninstalled
from bot.services.turns import at_work
from bot.store import departures, limits, tasks
from bot.store.database import Connection
from bot.store.schema import Scope
from bot.store.tasks import StoredTask
from bot.tasks.context import Services, TaskCancelled, TaskContext
from bot.tasks.feature import UnreadableTask
from bot.tasks.installation import confirm_present

MAX_BACKOFF_SECONDS = 600
MAX_RETRIES = 180  # failures, which at that backoff outlast a day
MAX_RETRIES_AFTER_BUG = 12
NOTABLE_WAIT_SECONDS = 60
# With another App's key, GitHub lists no installation of ours either. So without a webhook, the data gets this long.
GRACE = timedelta(days=7)

log = structlog.get_logger(__name__)


def backoff(failures: int) -> float:
    """One second after the first failure, doubling from there."""
    return min(2.0 ** min(failures - 1, 20), MAX_BACKOFF_SECONDS) * random.uniform(0.85, 1)


async def run_every(seconds: float, job: Callable[..., Awaitable[object]], *args: object) -> None:
    """Now and from then on, whatever goes wrong. After a failure it backs off, up to its period."""
    failures = 0
    while True:
        try:
            await job(*args)
            wait, failures = seconds, 0
        except Exception as error:
            log.warning("chore failed", chore=job.__name__, error=str(error), exc_info=not isinstance(error, Failure))
            failures += 1
            wait = error.seconds if isinstance(error, Postponed) else min(backoff(failures), max(seconds, 1))
        await asyncio.sleep(wait)


def _log_failure(error: Exception, outcome: str) -> None:
    if outcome == "postponed" and isinstance(error, Postponed) and error.seconds < NOTABLE_WAIT_SECONDS:
        log.debug("task postponed", reason=str(error))
        return
    level = log.error if outcome == "given_up" else log.warning
    level("task failed", outcome=outcome, error=str(error), exc_info=not isinstance(error, Failure | TaskCancelled))


class Worker:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._database, self._engine = services.database, services.engine

    async def try_task(self, stored: StoredTask) -> None:
        """If the database fails even the bookkeeping, the watchdog starts the task again."""
        structlog.contextvars.clear_contextvars()
        structlog.contextvars.bind_contextvars(task=stored.id, kind=stored.kind, delivery=stored.delivery or "")
        try:
            outcome = await self._run_or_confirm_absence(stored)
        except Exception as error:
            outcome = await self._database.write(self._settle, stored, error)
            _log_failure(error, outcome)
        metrics.TRIES.labels(stored.kind, outcome).inc()

    async def _run_or_confirm_absence(self, stored: StoredTask) -> str:
        """`Uninstalled` gets out only if the App's own listing agrees."""
        try:
            return await self._run(stored)
        except Uninstalled as error:
            if not await self._services.app.is_installed(stored.installation):
                raise
            await self._database.write(departures.record_present, Scope(stored.installation, 0))
            raise Unavailable(str(error)) from None

    async def _run(self, stored: StoredTask) -> str:
        task = self._services.features.read(stored)
        structlog.contextvars.bind_contextvars(**task.subject)
        pause, permissions_changed = await self._database.read(limits.get_pause_and_permissions, task.installation)
        if self._services.app.note_permissions_changed(task.installation, permissions_changed):
            self._services.settings_files.forget(task.installation)
        if pause and task.obeys_pause:
            await self._database.write(self._engine.retry_after, stored, pause)
            return "postponed"
        if stored.waiting_as:  # before reading anything: news from now on needs a task of its own
            await self._database.write(tasks.change, stored, waiting_as=None)
        context = TaskContext(self._services, stored, task)
        for scope in await self._database.read(departures.absent, task.scope):
            await confirm_present(context, scope)
        with at_work(task.installation):
            await self._services.features.run(context, task)
        await self._database.write(tasks.finish, stored)
        if context.client.allowance.limit:
            metrics.ALLOWANCE.labels(task.installation).set(context.client.allowance.remaining)
        log.debug("task done")
        return "done"

    def _settle(self, connection: Connection, stored: StoredTask, error: Exception) -> str:
        """Each class of error has a count of its own, so that an outage uses up no other's retries."""
        alike = stored.failures_with(type(error)) + 1
        by_error = {**(stored.failures_by_error or {}), type(error).__name__: alike}
        counts = dict(failures=stored.failures + 1, failures_by_error=by_error)
        reason = str(error) if isinstance(error, Failure) else f"a bug: {type(error).__name__}: {str(error)[:500]!r}"
        reason = reason.replace("\0", "")
        max_retries = MAX_RETRIES if isinstance(error, Failure) else MAX_RETRIES_AFTER_BUG
        match error:
            case TaskCancelled():
                return "dropped"
            case Suspended():
                departures.drop_work(connection, stored.installation)
                return "dropped"
            case Uninstalled() if departures.record_absent(connection, Scope(stored.installation, 0), GRACE):
                departures.forget_installation(connection, stored.installation)
                log.info("installation forgotten", installation=stored.installation)
                return "dropped"
            case _ if isinstance(error, Refused | UnreadableTask) or alike > max_retries:
                tasks.give_up(connection, stored, reason)
                return "given_up"
            case RateLimited():
                seconds = error.seconds if error.stated else min(error.seconds * 2 ** (alike - 1), 3600)
                limits.pause(connection, stored.installation, seconds)
                self._engine.retry_after(connection, stored, seconds, error=reason, **counts)
                return "rate_limited"
            case Postponed():
                self._engine.retry_after(connection, stored, error.seconds, error=reason)
                return "postponed"
            case _:
                self._engine.retry_after(connection, stored, backoff(alike), error=reason, **counts)
                return "retried"
