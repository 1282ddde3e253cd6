"""Changes to an installation and its repositories. A new one costs nothing: each webhook says where it is from.

A webhook can come days late, after the change was undone. So nothing is deleted until GitHub confirms it.
"""

import asyncio
from collections.abc import Collection

import structlog

from bot.github.app import installed_repositories
from bot.github.client import Client
from bot.github.errors import Unavailable, Uninstalled
from bot.store import limits, retention
from bot.tasks.context import BACKFILL_RESERVE, TaskContext
from bot.tasks.kinds import Audit, PermissionsChanged, Remove, Suspend, Transfer, Uninstall

SECOND_LOOK_SECONDS = 3  # the list can lag behind a repository that has just been added

log = structlog.get_logger(__name__)


async def uninstall(context: TaskContext, task: Uninstall) -> None:
    try:
        await context.services.app.renew_token(task.installation)
    except Uninstalled:
        await context.write(retention.forget_installation, task.installation)
        log.info("installation forgotten")
    else:
        await _forget_departed(context, context.client)


async def suspend(context: TaskContext, task: Suspend) -> None:
    """If GitHub refuses a token, the worker drops the installation's work."""
    await context.services.app.renew_token(task.installation)


async def permissions_changed(context: TaskContext, task: PermissionsChanged) -> None:
    """Every replica sees the record before its next task for this installation, and drops its token."""
    await context.write(limits.record_new_permissions, task.installation)


async def remove(context: TaskContext, task: Remove) -> None:
    await _forget_departed(context, context.client, task.repositories)


async def transfer(context: TaskContext, task: Transfer) -> None:
    """Each installation that has data on the repository asks GitHub whether it still owns it."""
    owners = {
        scope.installation
        for scope in await context.read(retention.stored_scopes)
        if scope.repository == task.repository
    }
    await context.write(context.enqueue, *(Remove(installation=id, repositories=[task.repository]) for id in owners))


async def audit(context: TaskContext, task: Audit) -> None:
    await _forget_departed(context, context.client.with_reserve(BACKFILL_RESERVE))


async def _forget_departed(context: TaskContext, client: Client, reported: Collection[int] = ()) -> None:
    """It takes the installation's own list to tell: any token can read a public repository."""
    installation = context.scope.installation
    known = {scope.repository for scope in await context.read(retention.stored_scopes, installation)} | set(reported)
    if not (known and (gone := known - await _list_installed(client))):
        return
    await asyncio.sleep(SECOND_LOOK_SECONDS)
    if gone := gone - await _list_installed(client):
        await context.write(retention.forget_repositories, installation, gone)
        log.info("repositories forgotten", count=len(gone))


async def _list_installed(client: Client) -> set[int]:
    installed = await installed_repositories(client)
    if installed is None:
        raise Unavailable("the list of the installation's repositories changed while it was read")
    return installed
