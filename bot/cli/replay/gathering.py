"""Fetches the runs to replay, and the history that the bot would have fetched for the first of them."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

from rich.progress import Progress

from bot.analysis.baseline import pool_of
from bot.cli.terminal.connection import Connection, when_to_return
from bot.cli.terminal.online import pull_of
from bot.github import pulls
from bot.github import runs as api
from bot.github.details import JOBLESS
from bot.github.errors import Postponed, Unavailable
from bot.github.pulls import Pull
from bot.github.runs import RunSummary
from bot.model.run import Run
from bot.render.text import plain
from bot.services.comparisons import RunUnderReview
from bot.services.on_demand import fetch_default_history
from bot.services.run_repository import PartlyFetched
from bot.store import runs

LISTED_PER_RUN = 10  # how far to look past runs that are neither a pull request's nor a baseline
BATCH = 20  # runs between two steps of the progress bar


@dataclass(frozen=True, slots=True)
class Entry:
    """A run to replay: a pull request's, or one of a branch that pull requests are held against."""

    summary: RunSummary
    target: str
    pull: Pull | None = None

    @property
    def run(self) -> Run:
        return self.summary.run


@dataclass
class Gathered:
    entries: list[Entry] = field(default_factory=list)  # newest first; after a stop, not all are stored
    gap: str = ""  # why some runs are missing, and what to do about it


async def gather(github: Connection, count: int, progress: Progress) -> Gathered:
    gathered = Gathered()
    try:
        await _list(github, gathered, count, progress)
        await _fetch(github, gathered, progress)
        await _backfill(github, gathered, progress)
    except Postponed as limit:
        gathered.gap = when_to_return(limit)
    except Unavailable as error:
        gathered.gap = _try_again(error)
    return gathered


async def _list(github: Connection, gathered: Gathered, count: int, progress: Progress) -> None:
    task = progress.add_task("Listing runs", total=count)
    by_branch = defaultdict(list)
    targets = {github.repository.default_branch}
    for recent in await pulls.list_recent(github.run_repository.repo, count=max(count, pulls.SCANNED_PULLS)):
        by_branch[recent.source.branch].append(recent)
        targets.add(recent.target)

    async for summary in api.list_runs(github.run_repository.repo, limit=count * LISTED_PER_RUN):
        run = summary.run
        if not summary.completed or run.conclusion in JOBLESS or github.config.ignores(run):
            continue
        if pull := pull_of(run, by_branch[run.branch]):
            gathered.entries.append(Entry(replace(summary, run=replace(run, target=pull.target)), pull.target, pull))
        elif (pool := pool_of(run)) and pool.branch in targets and run.has_result:
            gathered.entries.append(Entry(summary, pool.branch))
        progress.update(task, completed=len(gathered.entries))
        if len(gathered.entries) == count:
            break
    progress.update(task, total=len(gathered.entries))


async def _fetch(github: Connection, gathered: Gathered, progress: Progress) -> None:
    """Newest first, so that a stop leaves the most telling runs."""
    run_repository, entries = github.run_repository, gathered.entries
    for target in {entry.target for entry in entries if entry.pull}:  # some may be stored without it
        aimed = [entry.run.id for entry in entries if entry.run.target == target]
        await run_repository.storage.write(runs.set_target_branch, run_repository.scope, aimed, target)
    task = progress.add_task("Fetching runs", total=len(entries))
    for start in range(0, len(entries), BATCH):
        batch = [entry.summary for entry in entries[start : start + BATCH]]
        try:
            await run_repository.fetch(batch)
        except PartlyFetched as error:
            _tolerate(error, gathered)
        progress.advance(task, len(batch))


async def _backfill(github: Connection, gathered: Gathered, progress: Progress) -> None:
    """As if the App had been installed just before the oldest run."""
    first = {
        (entry.run.workflow_id, entry.target): RunUnderReview(entry.run, entry.target)
        for entry in gathered.entries
        if entry.pull and entry.run.has_result
    }
    task = progress.add_task("Fetching baselines", total=len(first))
    for case in first.values():
        try:
            await fetch_default_history(github.run_repository, github.repository, case, github.config)
        except PartlyFetched as error:
            _tolerate(error, gathered)
        progress.advance(task)


def _tolerate(error: PartlyFetched, gathered: Gathered) -> None:
    """A few runs that GitHub fails to list must not cost the rest, but an outage ends the fetching."""
    if error.share == 1:
        raise error
    gathered.gap = _try_again(error)


def _try_again(error: Unavailable) -> str:
    return f"{plain(str(error))}; run this again to fetch what is missing"
