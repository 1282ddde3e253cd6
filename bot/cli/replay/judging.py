"""Judges runs in the order in which they finished, each against only what had finished before it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import get_args

from rich.progress import Progress

from bot.analysis.baseline import History, Pool, choose_baseline, select_runs_per_commit
from bot.analysis.comparison import compare
from bot.cli.replay.gathering import Entry
from bot.cli.terminal.connection import Connection
from bot.model.options import Sensitivity
from bot.model.report import Report
from bot.model.run import Run
from bot.store import database

SENSITIVITIES: tuple[Sensitivity, ...] = get_args(Sensitivity)


@dataclass(frozen=True, slots=True)
class Outcome:
    """What the bot would have made of one run."""

    report: Report  # at the repository's own sensitivity
    pull: int | None = None
    at: Mapping[Sensitivity, Report] = field(default_factory=dict)  # a pull request's run is judged at each
    follows_a_push: bool = False


async def replay(github: Connection, entries: Sequence[Entry], progress: Progress) -> list[Outcome]:
    """Oldest first. Runs that are not stored, or that the bot would have passed over, have no outcome."""
    cache = _RunCache(github)
    await cache.load([entry.run for entry in entries])
    own: dict[tuple[int, int], list[Run]] = defaultdict(list)
    outcomes = []
    stored = sorted((entry for entry in entries if entry.run.id in cache.runs), key=lambda entry: _end(entry.run))
    for entry in progress.track(stored, description="Replaying"):
        run = cache.runs[entry.run.id]
        if not run.has_result:
            continue
        if entry.pull:
            own[entry.pull.number, run.workflow_id].append(run)
            [[*earlier, judged]] = select_runs_per_commit(own[entry.pull.number, run.workflow_id], run.sha)
            if judged is run:
                at = await cache.judge(run, entry.target, earlier, SENSITIVITIES)
                outcomes.append(Outcome(at[github.config.sensitivity], entry.pull.number, at, bool(earlier)))
        elif run.branch == github.repository.default_branch:
            [report] = (await cache.judge(run, entry.target, (), [github.config.sensitivity])).values()
            outcomes.append(Outcome(report))
    return outcomes


def _end(run: Run) -> datetime:
    return run.finished or run.started


class _RunCache:
    """The archive's runs, each loaded once although it is in the baseline of many."""

    def __init__(self, github: Connection) -> None:
        self.github = github
        self.runs: dict[int, Run] = {}

    async def load(self, summaries: Sequence[Run]) -> list[Run]:
        lacking = [summary for summary in summaries if summary.id not in self.runs]
        self.runs |= {run.id: run for run in await self.github.run_repository.load(lacking)}
        return [self.runs[summary.id] for summary in summaries if summary.id in self.runs]

    async def judge(
        self, run: Run, target: str, earlier: Sequence[Run], sensitivities: Sequence[Sensitivity]
    ) -> dict[Sensitivity, Report]:
        history = await self.github.run_repository.storage.read(self._history, run, target)
        baseline, others = await self.load(history.baseline), await self.load(history.others)
        options = (replace(self.github.config.options, sensitivity=level) for level in sensitivities)
        return {
            one.sensitivity: compare(run, baseline, others=others, earlier=earlier, options=one, now=_end(run))
            for one in options
        }

    def _history(self, connection: database.Connection, run: Run, target: str) -> History:
        def finished_in(pool: Pool) -> list[Run]:
            members = self.github.run_repository.members(connection, pool, run, self.github.config)
            return [past for past in members if _end(past) <= _end(run)]

        return choose_baseline(target, self.github.repository.default_branch, finished_in)
