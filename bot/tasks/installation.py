"""Installations and repositories going away. Their coming costs nothing: each webhook says where it is from."""

import structlog

from bot.github.app import installed_repositories
from bot.github.errors import Unavailable
from bot.store import retention
from bot.tasks.context import RESERVE, Work
from bot.tasks.kinds import Audit, Remove, Suspend, Transfer, Uninstall

log = structlog.get_logger(__name__)


async def uninstall(work: Work, task: Uninstall) -> None:
    work.services.app.forget_token(task.installation)
    await work.write(retention.forget_installation, task.installation)
    log.info("installation forgotten")


async def suspend(work: Work, task: Suspend) -> None:
    """The webhook may be late, so ask GitHub. If it refuses a token, the worker drops the installation's work."""
    await work.services.app.renew_token(task.installation)


async def remove(work: Work, task: Remove) -> None:
    await work.write(retention.forget_repositories, task.installation, task.repositories)
    log.info("repositories forgotten", count=len(task.repositories))


async def transfer(work: Work, task: Transfer) -> None:
    await work.write(retention.forget_former_owners, task.scope)


async def audit(work: Work, task: Audit) -> None:
    stored = {scope.repository for scope in await work.read(retention.stored_scopes, task.installation)}
    if not stored:
        return
    installed = await installed_repositories(work.client.leaving(RESERVE))
    if installed is None:
        raise Unavailable("the list of the installation's repositories changed while it was read")
    if gone := stored - installed:
        await work.write(retention.forget_repositories, task.installation, gone)
        log.info("repositories forgotten", count=len(gone))
