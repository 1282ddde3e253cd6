"""Fetches recent runs, and judges them in the order in which they finished, each against only what came before."""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from bot.advice.history import History
from bot.advice.ranking import advise
from bot.analysis.baseline import pool_of
from bot.analysis.commit_runs import select_runs_per_commit
from bot.analysis.comparison import compare
from bot.analysis.failures.flaky import FLAKY_MEMORY
from bot.analysis.overview import to_result
from bot.backtest.summary import SENSITIVITIES, Backtest, ReplayedRun
from bot.config import Config
from bot.github import pulls
from bot.github.accounts import Repository
from bot.github.details import JOBLESS
from bot.github.errors import Postponed, Unavailable
from bot.github.pulls import pull_of
from bot.github.runs import RunHeader, list_runs
from bot.model.options import Sensitivity
from bot.model.report import Report
from bot.model.result import Result
from bot.model.run import Run, RunSummary
from bot.services.comparisons import RunUnderReview, load_runs_per_commit
from bot.services.evidence import compare_with_evidence
from bot.services.on_demand import fetch_default_history
from bot.services.run_repository import PartlyFetched, RunRepository
from bot.store import failures, runs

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


async def replay_runs(context: BacktestContext, listed_runs: Sequence[ListedRun]) -> Backtest:
    """Runs that are not stored, or that the bot would have passed over, are left out."""
    comparer, sensitivity = _Comparer(context), context.config.sensitivity
    await comparer.load([listed.run for listed in listed_runs])
    stored = sorted((one for one in listed_runs if one.run.id in comparer.runs), key=lambda one: one.run.ended)
    pull_runs: dict[tuple[int, int], list[Run]] = defaultdict(list)
    replayed = []
    for done, listed in enumerate(stored, 1):
        run = comparer.runs[listed.run.id]
        if run.has_result and listed.pull:
            pull_runs[listed.pull, run.workflow_id].append(run)
            [[*earlier, judged]] = select_runs_per_commit(pull_runs[listed.pull, run.workflow_id], run.sha)
            if judged is run:
                results = await comparer.compare(run, listed.target, earlier, SENSITIVITIES)
                replayed.append(ReplayedRun(results[sensitivity], listed.pull, results, bool(earlier)))
        elif run.has_result and run.branch == context.repository.default_branch:
            results = await comparer.compare(run, listed.target, (), [sensitivity])
            replayed.append(ReplayedRun(results[sensitivity]))
        context.report_progress("Replaying", done, len(stored))
    history = History(replace(comparer.runs[one.run.id], target=one.run.target) for one in stored)
    return Backtest(replayed, context.config.options, advise(history))


class _Comparer:
    """Compares runs with their past. Each run is loaded once, although it is in the baseline of many."""

    def __init__(self, context: BacktestContext) -> None:
        self.context = context
        self.runs: dict[int, Run] = {}

    async def load(self, summaries: Sequence[RunSummary], *, failed_again: bool = False) -> list[Run]:
        lacking = [
            one for one in summaries if one.id not in self.runs or (failed_again and one.conclusion != "success")
        ]
        self.runs |= {run.id: run for run in await self.context.run_repository.load(lacking)}
        return [self.runs[summary.id] for summary in summaries if summary.id in self.runs]

    async def compare(
        self, run: Run, target: str, earlier: Sequence[Run], sensitivities: Sequence[Sensitivity]
    ) -> dict[Sensitivity, Result]:
        run_repository, default_branch = self.context.run_repository, self.context.repository.default_branch
        history = await run_repository.storage.read(
            run_repository.history, run, target, default_branch, self.context.config, finished_by=run.ended
        )
        stacked_on = next(iter(await load_runs_per_commit(run_repository, history.stacked_on, "")), ())
        flaky = await run_repository.storage.read(
            failures.flaky_causes,
            run_repository.scope,
            since=run.started - FLAKY_MEMORY,
            until=run.started,
            workflow_id=run.workflow_id,
        )

        async def compare_at(level: Sensitivity, reviewed: Run) -> Report:
            past, logs_were_read = [*history.baseline, *history.cancelled], reviewed is not run
            baseline = await self.load(past, failed_again=logs_were_read)
            others = await self.load(history.others, failed_again=logs_were_read)
            options = replace(self.context.config.options, sensitivity=level)
            compare_with = partial(compare, earlier=earlier, stacked_on=stacked_on, flaky=flaky, now=run.ended)
            return compare_with(reviewed, baseline, others=others, options=options)

        reports, reviewed = {}, run
        if len(sensitivities) > 1:  # a pull request's run
            level = sensitivities[0]
            with contextlib.suppress(Postponed):  # without the allowance for more logs, fewer failures are excused
                reports[level] = await compare_with_evidence(run_repository, run, partial(compare_at, level))
                reviewed = reports[level].run
        return {
            level: to_result(reports.get(level) or await compare_at(level, reviewed), history.source)
            for level in sensitivities
        }
