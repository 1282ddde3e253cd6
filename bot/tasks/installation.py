"""Changes to an installation and its repositories. A new one costs nothing: each webhook says where it is from.

A webhook can come days late, after the change was undone. So nothing is deleted until GitHub confirms it.
"""

import asyncio
from collections.abc import Collection, Iterator

import structlog

from bot.github import events
from bot.github.app import installed_repositories
from bot.github.client import Client
from bot.github.errors import Unavailable, Uninstalled
from bot.queue.task import Task
from bot.store import departures, limits, repositories
from bot.store.database import Connection
from bot.store.schema import Scope
from bot.tasks.context import BACKFILL_RESERVE, TaskContext
from bot.tasks.feature import Feature, place_of

SECOND_LOOK_SECONDS = 3  # the list can lag behind a repository that has just been added

feature = Feature()
log = structlog.get_logger(__name__)


class InstallationTask(Task):
    @property
    def lane(self) -> str:
        return "installation"


class Uninstall(InstallationTask):
    kind = "uninstall"
    obeys_pause = False


class Suspend(InstallationTask):
    kind = "suspend"
    obeys_pause = False


class PermissionsChanged(InstallationTask):
    kind = "permissions_changed"
    obeys_pause = False


class Remove(InstallationTask):
    kind = "remove"
    repositories: list[int]


class Transfer(InstallationTask):
    """The repository has come to this installation from another."""

    kind = "transfer"


class Audit(InstallationTask):
    """Forget the repositories that left without a webhook to say so."""

    kind = "audit"

    @property
    def merge_key(self) -> str:
        return "all"


class UpdateRepository(Task):
    """Note a repository's new name or default branch."""

    kind = "repository"
    url: str
    default_branch: str
    former_default_branch: str | None = None

    @property
    def lane(self) -> str:
        return self.kind


@feature.on(events.Event, any_owner=True)
def route(event: events.Event) -> Iterator[Task]:
    installation = event.installation.id
    match event:
        case events.InstallationChanged(action="deleted"):
            yield Uninstall(installation=installation)
        case events.InstallationChanged(action="new_permissions_accepted"):
            yield PermissionsChanged(installation=installation)
        case events.InstallationChanged():
            yield Suspend(installation=installation)
        case events.RepositoriesRemoved(repositories_removed=[]):  # "all repositories" was narrowed to some
            yield Audit(installation=installation)
        case events.RepositoriesRemoved(repositories_removed=removed):
            yield Remove(installation=installation, repositories=[repository.id for repository in removed])
        case events.RepositoryChanged(action="deleted"):
            yield Remove(installation=installation, repositories=[event.repository.id])
        case events.RepositoryChanged(action="transferred"):
            yield Transfer(**place_of(event))


@feature.on(events.RepositoryChanged)
def route_new_names(event: events.RepositoryChanged) -> Iterator[UpdateRepository]:
    if event.action == "renamed" or event.former_default_branch:
        yield UpdateRepository(
            **place_of(event),
            url=event.repository.html_url,
            default_branch=event.repository.default_branch,
            former_default_branch=event.former_default_branch,
        )


@feature.handles(Uninstall)
async def uninstall(context: TaskContext, task: Uninstall) -> None:
    """If GitHub refuses a token and does not list the installation, the worker forgets it."""
    try:
        await context.services.app.renew_token(task.installation)
    except Uninstalled:
        await context.write(departures.record_absent, context.scope)  # with the webhook's word, it gets no grace
        raise
    await _forget_departed(context, context.client)


@feature.handles(Suspend)
async def suspend(context: TaskContext, task: Suspend) -> None:
    """If GitHub refuses a token, the worker drops the installation's work."""
    await context.services.app.renew_token(task.installation)


@feature.handles(PermissionsChanged)
async def permissions_changed(context: TaskContext, task: PermissionsChanged) -> None:
    """Every replica sees the record before its next task for this installation, and drops its token."""
    await context.write(limits.record_new_permissions, task.installation)


@feature.handles(Remove)
async def remove(context: TaskContext, task: Remove) -> None:
    await _forget_departed(context, context.client, task.repositories)


@feature.handles(Transfer)
async def transfer(context: TaskContext, task: Transfer) -> None:
    """Each installation that has data on the repository asks GitHub whether it still owns it."""
    owners = {
        scope.installation
        for scope in await context.read(departures.stored_scopes)
        if scope.repository == task.repository
    }
    await context.write(context.enqueue, *(Remove(installation=id, repositories=[task.repository]) for id in owners))


@feature.handles(Audit)
async def audit(context: TaskContext, task: Audit) -> None:
    await _forget_departed(context, context.client.with_reserve(BACKFILL_RESERVE))


@feature.handles(UpdateRepository)
async def update_repository(context: TaskContext, task: UpdateRepository) -> None:
    def save(connection: Connection) -> None:
        repositories.save(
            connection, context.scope, full_name=task.repository_name, url=task.url, default_branch=task.default_branch
        )
        if task.former_default_branch:
            repositories.set_former_default_branch(connection, context.scope, task.former_default_branch)

    await context.write(save)


async def confirm_present(context: TaskContext, scope: Scope) -> None:
    """For what was absent before. If it still is, this raises, and the task goes no further."""
    if scope.repository:
        await _forget_departed(context, context.client, [scope.repository])
    else:
        await context.services.app.renew_token(scope.installation)
    await context.write(departures.record_present, scope)


async def _forget_departed(context: TaskContext, client: Client, reported: Collection[int] = ()) -> None:
    """It takes the installation's own list to tell: any token can read a public repository."""
    installation = context.scope.installation
    known = {scope.repository for scope in await context.read(departures.stored_scopes, installation)} | set(reported)
    if not (known and (gone := known - await _list_installed(client))):
        return
    await asyncio.sleep(SECOND_LOOK_SECONDS)
    if gone := gone - await _list_installed(client):
        await context.write(departures.forget_repositories, installation, gone)
        log.info("repositories forgotten", count=len(gone))


async def _list_installed(client: Client) -> set[int]:
    installed = await installed_repositories(client)
    if installed is None:
        raise Unavailable("the list of the installation's repositories changed while it was read")
    return installed
