"""From a pull request's stored runs to their results."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial

from bot.analysis.baseline import History
from bot.analysis.commit_runs import of_latest_commits, select_runs_per_commit
from bot.analysis.comparison import compare
from bot.analysis.excuses import apply_assessments
from bot.analysis.failures.flaky import FLAKY_MEMORY
from bot.analysis.jobs.matching import PriorRuns
from bot.analysis.overview import to_result
from bot.analysis.symptoms import list_symptoms
from bot.config import Config
from bot.github.pulls import Pull
from bot.model.report import Report
from bot.model.result import Result
from bot.model.run import Run, RunSummary
from bot.services.evidence import compare_with_evidence
from bot.services.run_repository import RunRepository
from bot.services.symptoms import Assessor
from bot.services.turns import turn_to_compare
from bot.store import failures, runs


@dataclass(frozen=True)
class RunUnderReview:
    """One workflow's latest run, with what its pull request adds to the comparison."""

    run: Run
    target: str  # the branch whose runs it is compared with
    earlier: Sequence[Run] = ()


@dataclass(frozen=True)
class Comparison:
    """What a result was computed from."""

    run_repository: RunRepository
    review: RunUnderReview
    history: History
    config: Config

    async def load(self, summaries: Sequence[RunSummary]) -> list[Run]:
        """Runs from before the workflow's file was moved count as its own."""
        loaded = await self.run_repository.load(summaries)
        return [replace(past, workflow_id=self.review.run.workflow_id) for past in loaded]

    async def load_stacked_on(self) -> Sequence[Run]:
        below = self.history.stacked_on
        return next(iter(await load_runs_per_commit(self.run_repository, below, "") if below else []), ())

    async def load_prior_runs(self, result: Result) -> PriorRuns[Sequence[Run]]:
        """Those that the result's durations were judged against."""
        baseline, others = await self.load(result.baseline), await self.load(result.others)
        stacked_on, earlier = (
            [run for run in runs if run.has_result] for runs in (await self.load_stacked_on(), self.review.earlier)
        )
        return PriorRuns(baseline, others, stacked_on, earlier)


# A feature's step between comparing and storing. It may fetch more evidence, add it to the result and change verdicts.
# Findings are listed afterwards. Evidence that cannot be had leaves the verdicts as they are: only rate limits raise.
Reviewer = Callable[[Comparison, Result], Awaitable[Result]]


async def load_pull_runs(run_repository: RunRepository, pull: Pull) -> list[RunSummary]:
    head = pull.source
    found = await run_repository.storage.read(
        runs.of_pull, run_repository.scope, head.fork, head.branch, sha=pull.sha, opened=pull.created_at
    )
    return [run for run in found if run.sha == pull.sha or not pull.closed_at or run.started <= pull.closed_at]


async def load_runs_per_commit(
    run_repository: RunRepository, summaries: Sequence[RunSummary], head: str, *, pulls_on_branch: int = 1
) -> list[list[Run]]:
    """`select_runs_per_commit`, which needs the runs' jobs to tell which did the work."""
    loaded = await run_repository.load(of_latest_commits(summaries, head))
    return select_runs_per_commit(loaded, head, pulls_on_branch=pulls_on_branch)


async def select_runs_to_review(
    run_repository: RunRepository, pull: Pull, own: Sequence[RunSummary], config: Config, *, pulls_on_branch: int = 1
) -> list[RunUnderReview]:
    by_workflow = await load_runs_per_commit(run_repository, own, pull.sha, pulls_on_branch=pulls_on_branch)
    return [RunUnderReview(run, pull.target, earlier) for *earlier, run in by_workflow if not config.ignores(run)]


async def compare_with_history(
    run_repository: RunRepository, review: RunUnderReview, history: History, config: Config
) -> Result:
    comparison = Comparison(run_repository, review, history, config)
    report = await compare_with_evidence(run_repository, review.run, partial(_compare, comparison))
    used = (*history.baseline, *history.cancelled, *history.others, *history.stacked_on, *review.earlier, review.run)
    excusing = {id for one in report.assessments if one.elsewhere for id in one.elsewhere.runs}
    result = replace(to_result(report, history.source), rests_on=sorted({past.id for past in used} | excusing))
    for reviewer in run_repository.reviewers if review.run.has_result else ():
        result = await reviewer(comparison, result)
    return result


async def _compare(comparison: Comparison, run: Run) -> Report:
    run_repository, review, history = comparison.run_repository, comparison.review, comparison.history
    flaky = []
    if any(job.failed for job in run.jobs):
        flaky = await run_repository.storage.read(
            failures.flaky_causes, run_repository.scope, since=run.started - FLAKY_MEMORY, workflow_id=run.workflow_id
        )
    async with turn_to_compare(run_repository.scope.installation):
        baseline = await comparison.load([*history.baseline, *history.cancelled])
        others = await comparison.load(history.others)
        report = await asyncio.to_thread(
            compare,
            run,
            baseline,
            others=others,
            earlier=review.earlier,
            stacked_on=await comparison.load_stacked_on(),
            flaky=flaky,
            options=comparison.config.options,
            now=datetime.now(UTC),
        )
    if review.target not in (history.source.name, history.source.instead_of):
        return report  # somebody asked how it differs from something else
    assessor = Assessor(run_repository.storage, run_repository.scope.installation)
    assessments = await assessor.assess(run_repository.scope.repository, run, review.target, list_symptoms(report))
    return apply_assessments(report, assessments) if assessments else report
