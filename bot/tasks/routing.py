"""Which work a webhook asks for."""

from typing import Any

from bot.commands.parsing import parse_command
from bot.github import events
from bot.queue.task import Task
from bot.settings import Settings
from bot.tasks.kinds import (
    Audit,
    Close,
    Collect,
    Command,
    PermissionsChanged,
    Refresh,
    Remove,
    Suspend,
    Transfer,
    Uninstall,
    UpdateRepository,
)


def tasks_for_event(event: events.Event, settings: Settings) -> list[Task]:
    installation = event.installation.id
    match event:
        case events.InstallationChanged(action="deleted"):
            return [Uninstall(installation=installation)]
        case events.InstallationChanged(action="new_permissions_accepted"):
            return [PermissionsChanged(installation=installation)]
        case events.InstallationChanged():
            return [Suspend(installation=installation)]
        case events.RepositoriesRemoved(repositories_removed=[]):  # "all repositories" was narrowed to some
            return [Audit(installation=installation)]
        case events.RepositoriesRemoved(repositories_removed=removed):
            return [Remove(installation=installation, repositories=[repository.id for repository in removed])]
        case events.RepositoryChanged(action="deleted"):
            return [Remove(installation=installation, repositories=[event.repository.id])]
        case events.RepositoryChanged(action="transferred"):
            return [Transfer(**_place(event))]
        case events.RepositoryEvent() if not settings.allows(event.repository.owner):
            return []
        case events.RepositoryChanged() if event.action == "renamed" or event.former_default_branch:
            return [_after_repository_change(event)]
        case events.RunFinished():
            return _after_run(event)
        case events.PullChanged(action="closed", pull_request=pull):
            return [Close(**_place(event), head=pull.source, pull=pull.number, merge=pull.merge)]
        case events.PullChanged(pull_request=pull) if event.action != "edited" or "base" in (event.changes or {}):
            return [Refresh(**_place(event), head=pull.source, pull=pull.number, sha=pull.sha)]
        case events.Commented():
            return _after_comment(event)
    return []


def _place(event: events.RepositoryEvent) -> dict[str, Any]:
    repository = event.repository
    return {"installation": event.installation.id, "repository": repository.id, "repository_name": repository.full_name}


def _after_run(event: events.RunFinished) -> list[Task]:
    summary = event.workflow_run.summary(event.workflow.name if event.workflow else None)
    if summary.run.conclusion == "skipped":
        return []
    url, default_branch = event.repository.html_url, event.repository.default_branch
    return [Collect(**_place(event), header=summary, repository_url=url, default_branch=default_branch)]


def _after_repository_change(event: events.RepositoryChanged) -> Task:
    return UpdateRepository(
        **_place(event),
        url=event.repository.html_url,
        default_branch=event.repository.default_branch,
        former_default_branch=event.former_default_branch,
    )


def _after_comment(event: events.Commented) -> list[Task]:
    issue, comment, user = event.issue, event.comment, event.comment.user
    if issue.pull_request is None or not user or user.is_bot or not (command := parse_command(comment.body or "")):
        return []
    return [
        Command(
            **_place(event),
            pull=issue.number,
            comment=comment.id,
            written=comment.created_at,
            login=user.login,
            by_author=bool(issue.user and issue.user.login == user.login),
            verb=command.verb,
            ref=command.ref,
        )
    ]
