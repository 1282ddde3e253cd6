"""Which function carries out each kind of task."""

from collections.abc import Awaitable, Callable
from typing import Any

from bot.queue.task import Task
from bot.tasks import kinds
from bot.tasks.close import close
from bot.tasks.context import TaskContext
from bot.tasks.repository import reindex, update_repository

HISTORY_HANDLERS: dict[type[Task], Callable[[TaskContext, Any], Awaitable[None]]] = {
    kinds.Close: close,
    kinds.Reindex: reindex,
    kinds.UpdateRepository: update_repository,
}
