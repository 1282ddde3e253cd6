"""Upkeep of what is stored about a repository. None of it asks GitHub."""

import structlog

from bot.store import repositories, runs
from bot.store.database import Connection
from bot.tasks.context import TaskContext
from bot.tasks.kinds import Reindex, UpdateRepository

log = structlog.get_logger(__name__)


async def reindex(context: TaskContext, _task: Reindex) -> None:
    """One run in each transaction, so that webhooks get in between and a kill loses nothing."""
    count = 0
    while await context.write(runs.reindex_newest, context.scope):
        count += 1
    log.info("runs reindexed", count=count)


async def update_repository(context: TaskContext, task: UpdateRepository) -> None:
    def save(connection: Connection) -> None:
        repositories.save(
            connection, context.scope, full_name=task.repository_name, url=task.url, default_branch=task.default_branch
        )
        if task.former_default_branch:
            repositories.set_former_default_branch(connection, context.scope, task.former_default_branch)

    await context.write(save)
