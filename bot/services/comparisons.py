"""From a pull request's stored runs to the sections of a comment."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import chain

from bot.analysis.acceptance import Accepted, apply_accepted
from bot.analysis.baseline import History, select_runs_per_commit
from bot.analysis.comparison import compare
from bot.config import Config
from bot.github.pulls import Pull
from bot.model.run import Run
from bot.render.view import Section
from bot.services.run_repository import RunRepository
from bot.store import pulls, runs

# A comparison holds its whole history in memory, and Python would run two no faster than one.
_COMPARING = asyncio.Lock()


@dataclass(frozen=True)
class RunUnderReview:
    """One workflow's run under review."""

    run: Run
    target: str  # the branch whose runs it is held against
    earlier: Sequence[Run] = ()
    accepted: Sequence[Accepted] = ()


async def load_pull_runs(run_repository: RunRepository, pull: Pull) -> list[Run]:
    head = pull.source
    return await run_repository.storage.read(
        runs.of_pull, run_repository.scope, head.fork, head.branch, sha=pull.sha, opened=pull.created_at
    )


async def select_runs_to_review(
    run_repository: RunRepository, pull: Pull, own: Sequence[Run], config: Config
) -> list[RunUnderReview]:
    accepted = await run_repository.storage.read(pulls.accepted, run_repository.scope, pull.number)
    # Which of several runs on the head is judged depends on their jobs.
    whole = {run.id: run for run in await run_repository.load([run for run in own if run.sha == pull.sha])}
    chosen = select_runs_per_commit([whole.get(run.id, run) for run in own], pull.sha)
    whole |= {run.id: run for run in await run_repository.load([run for run in chain(*chosen) if run.id not in whole])}
    loaded = [[whole[run.id] for run in summaries if run.id in whole] for summaries in chosen]
    return [
        RunUnderReview(run, pull.target, earlier, accepted.get(run.workflow_id, ()))
        for *earlier, run in filter(None, loaded)
        if not config.ignores(run)
    ]


async def compare_with_history(
    run_repository: RunRepository, case: RunUnderReview, history: History, config: Config
) -> Section:
    async with _COMPARING:
        baseline, others = await run_repository.load(history.baseline), await run_repository.load(history.others)
        report = await asyncio.to_thread(
            compare,
            case.run,
            baseline,
            others=others,
            earlier=case.earlier,
            options=config.options,
            now=datetime.now(UTC),
        )
    # The report may wait long for its turn to be written, and needs no earlier run's jobs for that.
    report = replace(report, baseline=_without_jobs(report.baseline), others=_without_jobs(report.others))
    return Section(apply_accepted(report, case.accepted), history.source)


def _without_jobs(runs: Sequence[Run]) -> list[Run]:
    return [replace(run, jobs=()) for run in runs]
