"""Workflow runs as GitHub lists them: everything but their jobs and artifacts."""

import contextlib
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

from pydantic import AwareDatetime, BaseModel

from bot.github.accounts import RepositoryName, User
from bot.github.client import RepositoryClient
from bot.github.errors import NotFound
from bot.github.pulls import SourceBranch, fork_id
from bot.model.run import RunSummary


@dataclass(frozen=True)
class RunHeader:
    """A run without its details, and what it takes to fetch them."""

    run: RunSummary
    owner: str  # of the repository that holds its branch
    suite_id: int | None
    suite_node_id: str | None
    completed: bool = True

    @property
    def head(self) -> SourceBranch:
        return SourceBranch(self.run.fork, self.owner, self.run.branch)


class WorkflowRun(BaseModel):
    id: int
    run_number: int = 0
    run_attempt: int = 1
    name: str | None = None
    display_title: str | None = None
    actor: User | None = None
    path: str = ""
    workflow_id: int
    html_url: str
    event: str
    status: str | None = None
    conclusion: str | None = None
    head_branch: str | None = None
    head_sha: str
    created_at: AwareDatetime
    updated_at: AwareDatetime
    check_suite_id: int | None = None
    check_suite_node_id: str | None = None
    repository: RepositoryName
    head_repository: RepositoryName | None = None

    def summary(self, workflow_name: str | None = None) -> RunHeader:
        path = self.path.partition("@")[0]  # it may end in @ref
        # `run-name` overwrites the name along with the title.
        own_name = self.name if self.name != self.display_title else None
        run = RunSummary(
            id=self.id,
            number=self.run_number,
            attempt=self.run_attempt,
            url=self.html_url,
            workflow=workflow_name or own_name or path.rpartition("/")[2],
            workflow_id=self.workflow_id,
            workflow_path=path,
            title=self.display_title or "",
            author=self.actor.login if self.actor else "",
            event=self.event,
            conclusion=self.conclusion or "unknown",
            sha=self.head_sha,
            branch=self.head_branch or "",
            fork=fork_id(self.head_repository, self.repository),
            started=self.created_at.astimezone(UTC),
            finished=self.updated_at.astimezone(UTC),
        )
        owner = self.head_repository.owner if self.head_repository else ""
        return RunHeader(run, owner, self.check_suite_id, self.check_suite_node_id, self.status == "completed")


async def get(repo: RepositoryClient, run: int, attempt: int | None = None) -> RunHeader:
    path = "/actions/runs/{run}/attempts/{attempt}" if attempt else "/actions/runs/{run}"
    return (await repo.client.get(WorkflowRun, repo.path + path, run=run, attempt=attempt)).summary()


async def list_runs(
    repo: RepositoryClient,
    *,
    limit: int,
    workflow: int | None = None,
    branch: str | None = None,
    event: str | None = None,
    sha: str | None = None,
    created: tuple[datetime, datetime] | None = None,
) -> AsyncIterator[RunHeader]:
    """Roughly newest first, finished or not. A filtered listing comes from a search index, and may be stale."""
    filters = dict(
        branch=branch,
        event=event,
        head_sha=sha,
        created=created and "..".join(f"{moment.astimezone(UTC):%FT%TZ}" for moment in created),
    )
    if workflow:
        # A workflow that a ruleset requires lives in another repository. Here only its runs are known.
        with contextlib.suppress(NotFound):
            async for summary in _list(
                repo.expecting_not_found(), f"/actions/workflows/{workflow}/runs", filters, limit
            ):
                yield summary
            return
    async for summary in _list(repo, "/actions/runs", filters, limit):
        if workflow in (None, summary.run.workflow_id):
            yield summary


async def _list(
    repo: RepositoryClient, path: str, filters: Mapping[str, str | None], limit: int
) -> AsyncIterator[RunHeader]:
    template = repo.path + path + "{?branch,event,head_sha,created,per_page}"
    async for found in repo.client.each(WorkflowRun, template, "workflow_runs", per_page=min(limit, 100), **filters):
        yield found.summary()
        limit -= 1
        if not limit:
            return
