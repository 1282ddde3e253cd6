"""Finds the runs of a baseline pool on GitHub."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import timedelta

from bot.analysis.baseline import BRANCH_EVENTS, Pool, select_pool_runs
from bot.github import pulls, runs
from bot.github.client import RepositoryClient
from bot.github.runs import RunSummary
from bot.model.run import Run

BACKFILL_RUNS = 20
SEARCHED_RUNS = 500  # how far to look past cancelled runs and other branches' runs
PAGE = 100
POSSIBLE_TIMEOUTS = 5


async def find_pool_runs(
    repo: RepositoryClient, pool: Pool, run: Run, *, days: float, count: int = BACKFILL_RUNS
) -> list[RunSummary]:
    """Up to `count` runs of the pool that `run` can be held against, and a few that may be. They have no details."""
    heads = set()
    if pool.kind == "pulls":
        aimed = await pulls.list_recent(repo, target=pool.branch, count=PAGE)
        heads = {(pull.source.fork, pull.source.branch) for pull in aimed} - {(run.fork, run.branch)}
        if not heads:
            return []
    found: dict[int, RunSummary] = {}

    def note(summary: RunSummary) -> None:
        if (summary.run.fork, summary.run.branch) in heads:
            summary = replace(summary, run=replace(summary.run, target=pool.branch))
        if summary.completed:
            found[summary.run.id] = summary

    def usable() -> list[Run]:
        return select_pool_runs(pool, (summary.run for summary in found.values()), run, count=count, days=days)

    async def search(event: str | None, branch: str | None = None) -> None:
        window = (run.started - timedelta(days=days), run.started)
        seen = 0
        async for summary in runs.list_runs(
            repo, workflow=run.workflow_id, event=event, branch=branch, created=window, limit=SEARCHED_RUNS
        ):
            note(summary)
            seen += 1
            if seen % PAGE == 0 and len(usable()) >= min(count, len(heads) or count):
                return

    if pool.kind == "branch":
        for event in BRANCH_EVENTS:
            await search(event, pool.branch)
    else:
        await search("merge_group" if pool.kind == "queue" else None)
    # The search index can be weeks stale; the plain listing never is.
    async for summary in runs.list_runs(repo, workflow=run.workflow_id, limit=PAGE):
        note(summary)
    whole = usable()
    doubtful = _as_timed_out((summary.run for summary in found.values()), whole)
    return [
        found[past.id] for past in [*whole, *select_pool_runs(pool, doubtful, run, count=POSSIBLE_TIMEOUTS, days=days)]
    ]


def _as_timed_out(listed: Iterable[Run], whole: Sequence[Run]) -> list[Run]:
    """A timeout is listed as a cancellation. Unlike most of those, it lasts as long as a whole run."""
    shortest = min((_length(past) for past in whole if past.conclusion == "success"), default=timedelta(0))
    cancelled = (past for past in listed if past.conclusion == "cancelled" and _length(past) >= shortest)
    return [replace(past, conclusion="timed_out") for past in cancelled]


def _length(run: Run) -> timedelta:
    return (run.finished or run.started) - run.started
