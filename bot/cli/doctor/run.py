"""Reads one real run with the bot's own requests, to show that this GitHub answers them as the bot expects."""

from collections.abc import AsyncIterator, Awaitable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import TypeVar

from bot.cli.doctor import inspection
from bot.cli.doctor.inspection import CheckResult, Level
from bot.config import combine
from bot.github import accounts, annotations, pulls, runs
from bot.github.accounts import Repository
from bot.github.app import App
from bot.github.artifacts import list_artifacts
from bot.github.client import Client, RepositoryClient
from bot.github.details import JOBLESS
from bot.github.errors import GitHubError
from bot.github.jobs import list_jobs
from bot.github.logs import fetch_log_tail
from bot.github.runs import RunHeader
from bot.services.settings_files import SettingsFiles
from bot.settings import Settings

T = TypeVar("T")

MAX_REPOSITORIES = 20  # to search for a run
RUNS_PER_REPOSITORY = 20

_REMEDY = "Try again. If it lasts and the permissions above are right, report this line and your GitHub's version."


async def check_one_run(app: App, installations: list[int], settings: Settings) -> AsyncIterator[CheckResult]:
    searched, search = 0, _Requests("Run")
    for installation in installations:
        client = app.installation(installation)
        listing = inspection.list_repositories(client, MAX_REPOSITORIES - searched)
        for repository in await search.send("an installation's repositories", listing) or []:
            searched += 1
            if summary := await search.send("a repository's runs", _find_finished_run(client, repository)):
                for result in await _read_run(accounts.by_id(client, repository.id), repository, summary, settings):
                    yield result
                return
        if searched >= MAX_REPOSITORIES:
            break
    fact = f"not checked: no finished run was found (repositories searched: {searched})"
    yield next(iter(search.failed), CheckResult("note", "Run", fact, "Run this again once a workflow has finished."))


async def _find_finished_run(client: Client, repository: Repository) -> RunHeader | None:
    """By the repository's name, which GitHub documents. The bot's routes by id are among what is to be checked."""
    repo = accounts.by_name(client, *repository.full_name.split("/"))
    listed = [summary async for summary in runs.list_runs(repo, limit=RUNS_PER_REPOSITORY)]
    return next((it for it in listed if it.completed and it.run.conclusion not in JOBLESS), None)


@dataclass
class _Requests:
    """Notes each request's outcome, so that one failure does not hide the next."""

    subject: str
    succeeded: list[str] = field(default_factory=list)
    failed: list[CheckResult] = field(default_factory=list)

    async def send(self, what: str, request: Awaitable[T], level: Level = "fault", remedy: str = _REMEDY) -> T | None:
        try:
            reply = await request
        except GitHubError as error:
            self.failed.append(CheckResult(level, self.subject, f"could not read {what}: {error}", remedy))
            return None
        self.succeeded.append(what)
        return reply


async def _read_run(
    repo: RepositoryClient, repository: Repository, summary: RunHeader, settings: Settings
) -> list[CheckResult]:
    run, now = summary.run, datetime.now(UTC)
    requests = _Requests(f"Run {run.id} of {repository.full_name}")
    await requests.send("the repository by its id", accounts.describe(repo))
    await requests.send("the run", runs.get(repo, run.id, run.attempt))
    await requests.send("the workflow's history", _list_history(repo, summary))
    await requests.send("pull requests", pulls.list_recent(repo, count=1))
    await requests.send("artifacts", list_artifacts(repo, run.id, now))
    if summary.suite_node_id:
        remedy = f"The bot falls back on REST, which takes a request for each annotated job. {_REMEDY}"
        query = annotations.list_by_graphql(repo, summary.suite_node_id)
        await requests.send("annotations by GraphQL", query, "warning", remedy)
    if summary.suite_id:
        await requests.send("annotations by REST", annotations.list_by_rest(repo, summary.suite_id))
    listing = await requests.send("jobs", list_jobs(repo, run))
    files = await requests.send("the settings file", SettingsFiles().fetch(repo, repository))
    ran = [job for job in listing.jobs if job.steps] if listing else []
    if ran and settings.read_logs and files and combine(files).config.logs:
        remedy = (
            "The run may be too old to have logs. If not, let this machine reach the storage that GitHub redirects to. "
            "Without logs, causes of failures come from annotations alone."
        )
        log = fetch_log_tail(repo, ran[0].id, is_enough=lambda text: True)
        await requests.send("a job's log", log, "warning", remedy)
    success = (
        [CheckResult("ok", requests.subject, f"read {', '.join(requests.succeeded)}")] if requests.succeeded else []
    )
    return success + requests.failed


async def _list_history(repo: RepositoryClient, summary: RunHeader) -> None:
    run = summary.run
    window = (run.started - timedelta(days=30), run.started)
    listed = runs.list_runs(repo, limit=1, workflow=run.workflow_id, branch=run.branch, event=run.event, created=window)
    async for _ in listed:
        pass
