"""Judges runs in the order in which they finished, each against only what had finished before it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from bot.analysis.commit_runs import select_runs_per_commit
from bot.analysis.comparison import compare
from bot.backtest.fetching import BacktestContext, ListedRun
from bot.backtest.summary import SENSITIVITIES, Backtest, ReplayedRun
from bot.model.options import Sensitivity
from bot.model.report import Report
from bot.model.run import Run, RunSummary
from bot.services.comparisons import FLAKY_MEMORY, load_runs_per_commit
from bot.store import failures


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
                reports = await comparer.compare(run, listed.target, earlier, SENSITIVITIES)
                replayed.append(ReplayedRun(reports[sensitivity], listed.pull, reports, bool(earlier)))
        elif run.has_result and run.branch == context.repository.default_branch:
            reports = await comparer.compare(run, listed.target, (), [sensitivity])
            replayed.append(ReplayedRun(reports[sensitivity]))
        context.report_progress("Replaying", done, len(stored))
    return Backtest(replayed, context.config.options)


class _Comparer:
    """Compares runs with their past. Each run is loaded once, although it is in the baseline of many."""

    def __init__(self, context: BacktestContext) -> None:
        self.context = context
        self.runs: dict[int, Run] = {}

    async def load(self, summaries: Sequence[RunSummary]) -> list[Run]:
        lacking = [summary for summary in summaries if summary.id not in self.runs]
        self.runs |= {run.id: run for run in await self.context.run_repository.load(lacking)}
        return [self.runs[summary.id] for summary in summaries if summary.id in self.runs]

    async def compare(
        self, run: Run, target: str, earlier: Sequence[Run], sensitivities: Sequence[Sensitivity]
    ) -> dict[Sensitivity, Report]:
        run_repository, default_branch = self.context.run_repository, self.context.repository.default_branch
        history = await run_repository.storage.read(
            run_repository.history, run, target, default_branch, self.context.config, finished_by=run.ended
        )
        baseline, others = await self.load(history.baseline), await self.load(history.others)
        stacked_on = next(iter(await load_runs_per_commit(run_repository, history.stacked_on, "")), ())
        flaky = await run_repository.storage.read(
            failures.flaky_causes,
            run_repository.scope,
            since=run.started - FLAKY_MEMORY,
            until=run.started,
            workflow_id=run.workflow_id,
        )
        compare_with = partial(
            compare, run, baseline, others=others, earlier=earlier, stacked_on=stacked_on, flaky=flaky, now=run.ended
        )
        options = (replace(self.context.config.options, sensitivity=level) for level in sensitivities)
        return {one.sensitivity: compare_with(options=one) for one in options}
