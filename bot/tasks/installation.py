"""Installations and repositories going away. Their coming costs nothing: each webhook says where it is from."""

import structlog

from bot.github.app import installed_repositories
from bot.github.errors import Unavailable
from bot.store import retention
from bot.tasks.context import BACKFILL_RESERVE, TaskContext
from bot.tasks.kinds import Audit, Remove, Suspend, Transfer, Uninstall

log = structlog.get_logger(__name__)


async def uninstall(context: TaskContext, task: Uninstall) -> None:
    context.services.app.forget_token(task.installation)
    await context.write(retention.forget_installation, task.installation)
    log.info("installation forgotten")


async def suspend(context: TaskContext, task: Suspend) -> None:
    """The webhook may be late, so ask GitHub. If it refuses a token, the worker drops the installation's work."""
    await context.services.app.renew_token(task.installation)


async def remove(context: TaskContext, task: Remove) -> None:
    await context.write(retention.forget_repositories, task.installation, task.repositories)
    log.info("repositories forgotten", count=len(task.repositories))


async def transfer(context: TaskContext, task: Transfer) -> None:
    await context.write(retention.forget_former_owners, task.scope)


async def audit(context: TaskContext, task: Audit) -> None:
    stored = {scope.repository for scope in await context.read(retention.stored_scopes, task.installation)}
    if not stored:
        return
    installed = await installed_repositories(context.client.with_reserve(BACKFILL_RESERVE))
    if installed is None:
        raise Unavailable("the list of the installation's repositories changed while it was read")
    if gone := stored - installed:
        await context.write(retention.forget_repositories, task.installation, gone)
        log.info("repositories forgotten", count=len(gone))
