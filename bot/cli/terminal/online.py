"""Compares a pull request or a run that is on GitHub."""

from collections.abc import Iterable
from dataclasses import replace

from bot.analysis.baseline import PULL_EVENTS, home_pool, pushes
from bot.cli.terminal.address import Address
from bot.cli.terminal.connection import Connection, connect
from bot.failure import Failure
from bot.github import pulls, runs
from bot.github.details import fetch_run
from bot.github.errors import NotFound
from bot.github.pulls import Pull
from bot.github.runs import Header
from bot.model.run import Run
from bot.render.view import View
from bot.services.comparisons import Case, own_runs
from bot.services.on_demand import compare_cases, compare_pull
from bot.services.run_repository import Archive


async def compare_online(address: Address, ref: str) -> View:
    async with connect(address) as github:
        if address.run is not None:
            view = await _compare_run(github, await _header(github, address.run, address.attempt), ref)
        else:
            view = await compare_pull(github.archive, await _pull(github, address.pull or 0), ref, github.config)
        return replace(view, problems=github.problems)


def pull_of(run: Run, candidates: Iterable[Pull]) -> Pull | None:
    """A branch's name is used again and again, so it takes the time too to tell whose run this is."""
    fitting = (
        pull
        for pull in candidates
        if run.event in PULL_EVENTS
        and (pull.source.fork, pull.source.branch) == (run.fork, run.branch)
        and (pull.created_at <= run.started or pull.sha == run.sha)
        and run.started <= (pull.closed_at or run.started)
    )
    return max(fitting, key=lambda pull: (pull.sha == run.sha, pull.created_at), default=None)


def earlier_pushes(run: Run, own: Iterable[Run]) -> list[Run]:
    """What the pull request's runs of the same workflow showed before `run`, oldest first."""
    before = (past for past in own if past.workflow_id == run.workflow_id and past.started < run.started)
    [[*earlier, _]] = pushes([run, *before], run.sha)
    return earlier


async def _pull(github: Connection, number: int) -> Pull:
    try:
        return await pulls.get(github.archive.repo, number)
    except NotFound:
        raise Failure(f"{github.repository.full_name} has no pull request #{number}") from None


async def _header(github: Connection, run: int, attempt: int | None) -> Header:
    name = f"attempt {attempt} of run {run}" if attempt else f"run {run}"
    try:
        header = await runs.get(github.archive.repo, run, attempt)
    except NotFound:
        raise Failure(f"{github.repository.full_name} has no {name}; GitHub deletes old runs") from None
    if not header.completed:
        raise Failure(f"{name} has not finished yet")
    return header


async def _compare_run(github: Connection, header: Header, ref: str) -> View:
    archive, run = github.archive, await _whole(github.archive, header)
    if pull := pull_of(run, await _candidates(archive, header)):
        case = Case(run, pull.target, await archive.load(earlier_pushes(run, await own_runs(archive, pull))))
    elif pool := home_pool(run):
        case = Case(run, pool.branch)
    else:
        case = Case(run, run.branch if run.branch and not run.fork else github.repository.default_branch)
    return await compare_cases(archive, github.repository, run.sha, [case], ref, github.config)


async def _whole(archive: Archive, header: Header) -> Run:
    await archive.fetch([header])
    stored = [run for run in await archive.load([header.run]) if run.attempt == header.run.attempt]
    return stored[0] if stored else await fetch_run(archive.repo, header)  # the archive keeps only the latest attempt


async def _candidates(archive: Archive, header: Header) -> list[Pull]:
    if header.run.event not in PULL_EVENTS:
        return []
    if header.owner:
        return await pulls.coming_from(archive.repo, header.head)
    return await pulls.recent(archive.repo)  # the fork is gone
