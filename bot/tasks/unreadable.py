"""During a rolling upgrade, an older replica can be handed a task of a kind, or with a value, that it does not know.

It gives up on the task. A replica that can read the task then queues it again.
"""

import contextlib

from pydantic import ValidationError

from bot.failure import Failure
from bot.queue.task import Task
from bot.store import tasks
from bot.store.database import Connection
from bot.store.tasks import StoredTask
from bot.tasks.kinds import KINDS

REASON = "this release of ci-compare cannot read the task"
# The first release recorded the exception instead. Later ones put "a bug" before one, so no real bug matches these.
REASONS = (REASON, "KeyError: ", "ValidationError: ")


class UnreadableTask(Failure):
    pass


def read_task(stored: StoredTask) -> Task:
    try:
        return KINDS[stored.kind].model_validate_json(stored.payload)
    except (KeyError, ValidationError):
        raise UnreadableTask(REASON) from None


def find_readable_again(connection: Connection) -> list[str]:
    """The ids of the tasks that were given up on as unreadable, and that this release can read."""
    found = []
    for stored in tasks.given_up(connection, reasons=REASONS):
        with contextlib.suppress(UnreadableTask):
            read_task(stored)
            found.append(stored.id)
    return found
