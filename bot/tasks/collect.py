"""A run has finished: store it before GitHub hides or deletes any of it."""

from dataclasses import replace

from bot.analysis.baseline import PULL_EVENTS
from bot.github import pulls
from bot.github.details import fetch_run
from bot.github.runs import Header
from bot.services.run_repository import is_enough
from bot.store.database import Connection
from bot.tasks.context import Work
from bot.tasks.kinds import Collect, Refresh

LAG_PATIENCE = 6  # failures, about a minute; after that the run is stored as incomplete


async def collect(work: Work, task: Collect) -> None:
    header = await _with_its_branch(work, task.header)
    stored = next(iter(await work.archive.load([header.run])), None)
    if stored and is_enough(stored, header.run):
        run = replace(stored, workflow=header.run.workflow)  # with `run-name`, only the webhook has the real one
    else:
        run = await fetch_run(work.repo, header, insist=work.stored.failures < LAG_PATIENCE)

    def store(connection: Connection) -> None:
        work.archive.save(connection, run)
        if header.run.event in PULL_EVENTS and header.owner and header.run.branch:
            work.follow_with(connection, work.task(Refresh, head=header.head))

    await work.write(store)


async def _with_its_branch(work: Work, header: Header) -> Header:
    """A run may name no repository or branch. Then only its commit leads to the pull request."""
    if (header.owner and header.run.branch) or header.run.event != "pull_request":
        return header
    for pull in await pulls.recent(work.repo, state="open"):
        if pull.sha == header.run.sha:
            head = pull.source
            return replace(header, owner=head.owner, run=replace(header.run, fork=head.fork, branch=head.branch))
    return header
