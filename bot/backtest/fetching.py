"""Fetches the runs to replay, and the history that the bot would have fetched for the first of them."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from bot.analysis.baseline import pool_of
from bot.config import Config
from bot.github import pulls
from bot.github.accounts import Repository
from bot.github.details import JOBLESS
from bot.github.errors import Postponed, Unavailable
from bot.github.pulls import pull_of
from bot.github.runs import RunHeader, list_runs
from bot.model.run import Run, RunSummary
from bot.services.comparisons import RunUnderReview
from bot.services.on_demand import fetch_default_history
from bot.services.run_repository import PartlyFetched, RunRepository
from bot.store import runs

LISTED_PER_RUN = 10  # how far to look past runs that are neither a pull request's nor a baseline
BATCH = 20  # runs between two reports of progress


@dataclass(frozen=True)
class BacktestContext:
    run_repository: RunRepository
    repository: Repository
    config: Config
    report_progress: Callable[[str, int, int], None]  # a stage, how much of it is done, and of how much


@dataclass(frozen=True, slots=True)
class ListedRun:
    """A run to replay: a pull request's, or one of a branch that pull requests are compared with."""

    summary: RunHeader
    target: str
    pull: int | None = None

    @property
    def run(self) -> RunSummary:
        return self.summary.run


@dataclass
class FetchResult:
    runs: list[ListedRun] = field(default_factory=list)  # newest first; after an error, not all are stored
    error: Postponed | Unavailable | None = None  # why some runs are missing

    def record_partial_failure(self, error: PartlyFetched) -> None:
        """A few runs that GitHub fails to give must not cost the rest, but an outage ends the fetching."""
        if error.share == 1:
            raise error
        self.error = error


async def fetch_recent_runs(context: BacktestContext, count: int) -> FetchResult:
    result = FetchResult()
    try:
        await _list_runs(context, result, count)
        await _fetch_runs(context, result)
        await _fetch_baselines(context, result)
    except (Postponed, Unavailable) as error:
        result.error = error
    return result


async def _list_runs(context: BacktestContext, result: FetchResult, count: int) -> None:
    context.report_progress("Listing runs", 0, count)
    by_branch = defaultdict(list)
    targets = {context.repository.default_branch}
    for recent in await pulls.list_recent(context.run_repository.repo, count=max(count, pulls.SCANNED_PULLS)):
        by_branch[recent.source.branch].append(recent)
        targets.add(recent.target)

    async for summary in list_runs(context.run_repository.repo, limit=count * LISTED_PER_RUN):
        run = summary.run
        if not summary.completed or run.conclusion in JOBLESS or context.config.ignores(run):
            continue
        if pull := pull_of(run, by_branch[run.branch]):
            with_target = replace(summary, run=replace(run, target=pull.target))
            result.runs.append(ListedRun(with_target, pull.target, pull.number))
        elif (pool := pool_of(run)) and pool.branch in targets and run.has_result:
            result.runs.append(ListedRun(summary, pool.branch))
        context.report_progress("Listing runs", len(result.runs), count)
        if len(result.runs) == count:
            break
    context.report_progress("Listing runs", len(result.runs), len(result.runs))


async def _fetch_runs(context: BacktestContext, result: FetchResult) -> None:
    """Newest first, so that a stop leaves the runs that matter most."""
    run_repository = context.run_repository
    for target in {listed.target for listed in result.runs if listed.pull}:  # some may be stored without it
        ids = [listed.run.id for listed in result.runs if listed.run.target == target]
        await run_repository.storage.write(runs.set_target_branch, run_repository.scope, ids, target)
    for start in range(0, len(result.runs), BATCH):
        batch = [listed.summary for listed in result.runs[start : start + BATCH]]
        try:
            await run_repository.fetch(batch)
        except PartlyFetched as error:
            result.record_partial_failure(error)
        context.report_progress("Fetching runs", start + len(batch), len(result.runs))


async def _fetch_baselines(context: BacktestContext, result: FetchResult) -> None:
    """As if the App had been installed just before the oldest run."""
    oldest = {
        (listed.run.workflow_id, listed.target): RunUnderReview(Run.without_details(listed.run), listed.target)
        for listed in result.runs
        if listed.pull and listed.run.has_result
    }
    for done, case in enumerate(oldest.values(), 1):
        try:
            await fetch_default_history(context.run_repository, context.repository, case, context.config)
        except PartlyFetched as error:
            result.record_partial_failure(error)
        context.report_progress("Fetching baselines", done, len(oldest))
