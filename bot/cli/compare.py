"""`ci-compare compare`: a pull request, a run or a file against its baseline."""

import asyncio
from collections.abc import Sequence
from os.path import lexists
from pathlib import Path

from bot.analysis.baseline import PULL_EVENTS, pool_of
from bot.analysis.overview import opens_comment
from bot.cli import formats, screen
from bot.cli.address import Address, parse, quoted
from bot.cli.connection import Connection, connect
from bot.cli.output import write
from bot.cli.saved import compare_files
from bot.commands.parsing import bare_ref
from bot.failure import Failure
from bot.github import pulls, runs
from bot.github.errors import NotFound
from bot.github.pulls import Pull, pull_of
from bot.github.runs import RunHeader
from bot.model.result import Overview
from bot.model.run import Run
from bot.services.comparisons import RunUnderReview, load_pull_runs, load_runs_per_commit
from bot.services.on_demand import compare_on_demand, compare_runs
from bot.services.run_repository import RunRepository


def run_compare(target: str, against: str, baseline: Sequence[Path], format: str) -> bool:
    """Whether the bot would open a comment."""
    overview = _compare(target, against, baseline)
    if format == "text":
        screen.show(formats.for_terminal(overview))
    else:
        write(formats.as_json(overview) if format == "json" else formats.as_markdown(overview))
    return opens_comment(overview)


def _compare(target: str, against: str, baseline: Sequence[Path]) -> Overview:
    found = parse(target)
    if found and (found.pull is not None or found.run is not None):
        if baseline:
            raise Failure("--baseline is for comparing files; for a run or pull request on GitHub, use --against")
        return asyncio.run(_compare_online(found, bare_ref(against)))
    if "://" in target or not (baseline or target.endswith(".json") or lexists(target)):
        raise Failure(f"{quoted(target)} is not a run's or pull request's URL, OWNER/REPO#123, or a file")
    if against:
        raise Failure("--against is for a run or pull request on GitHub; compare a file with --baseline FILE...")
    return compare_files(Path(target), baseline)


async def _compare_online(address: Address, ref: str) -> Overview:
    async with connect(address) as github:
        if address.run is not None:
            overview = await _compare_run(github, await _header(github, address.run, address.attempt), ref)
        else:
            overview = await compare_on_demand(
                github.run_repository, await get_pull(github, address.pull or 0), ref, github.config
            )
        return overview.with_problems(github.problems)


async def _earlier_pushes(run_repository: RunRepository, run: Run, pull: Pull) -> list[Run]:
    """What the pull request's runs of the same workflow showed before `run`, oldest first."""
    own = await load_pull_runs(run_repository, pull)
    before = [past for past in own if past.workflow_id == run.workflow_id and past.started < run.started]
    by_workflow = await load_runs_per_commit(run_repository, before, run.sha)
    return [past for commits in by_workflow for past in commits if past.sha != run.sha]


async def get_pull(github: Connection, number: int) -> Pull:
    try:
        return await pulls.get(github.run_repository.repo, number)
    except NotFound:
        raise Failure(f"{github.repository.full_name} has no pull request #{number}") from None


async def _header(github: Connection, run: int, attempt: int | None) -> RunHeader:
    name = f"attempt {attempt} of run {run}" if attempt else f"run {run}"
    try:
        summary = await runs.get(github.run_repository.repo, run, attempt)
    except NotFound:
        raise Failure(f"{github.repository.full_name} has no {name}; GitHub deletes old runs") from None
    if not summary.completed:
        raise Failure(f"{name} has not finished yet")
    return summary


async def _compare_run(github: Connection, summary: RunHeader, ref: str) -> Overview:
    run_repository, run = github.run_repository, await _whole(github.run_repository, summary)
    if pull := pull_of(run, await _candidates(run_repository, summary)):
        review = RunUnderReview(run, pull.target, await _earlier_pushes(run_repository, run, pull))
    elif pool := pool_of(run):
        review = RunUnderReview(run, pool.branch)
    else:
        review = RunUnderReview(run, run.branch if run.branch and not run.fork else github.repository.default_branch)
    return await compare_runs(run_repository, github.repository, run.sha, [review], ref, github.config)


async def _whole(run_repository: RunRepository, summary: RunHeader) -> Run:
    await run_repository.fetch([summary], under_review=True)
    stored = [run for run in await run_repository.load([summary.run]) if run.attempt == summary.run.attempt]
    return stored[0] if stored else await run_repository.download(summary)  # the store loads only the latest attempt


async def _candidates(run_repository: RunRepository, summary: RunHeader) -> list[Pull]:
    if summary.run.event not in PULL_EVENTS:
        return []
    if summary.owner:
        return await pulls.list_from_branch(run_repository.repo, summary.head, expected=summary.run.event != "push")
    return await pulls.list_recent(run_repository.repo)  # the fork is gone
