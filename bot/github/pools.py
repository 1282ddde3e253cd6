"""Finds the runs of a baseline pool on GitHub."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import timedelta

from bot.analysis.baseline import BRANCH_EVENTS, PULL_EVENTS, Pool, RunQuery, select_cancelled_runs, select_pool_runs
from bot.github import pulls, runs
from bot.github.client import RepositoryClient
from bot.github.runs import RunHeader
from bot.model.options import MIN_BASELINE_RUNS
from bot.model.run import Run, RunSummary

BACKFILL_RUNS = 20
SEARCHED_RUNS = 500  # how far to look past cancelled runs and other branches' runs
PAGE = 100
POSSIBLE_TIMEOUTS = 5
STACKED_RUNS, FIRST_CANCELLED_RUNS = 3, 2


def runs_to_wait_for(run: Run) -> tuple[int, int]:
    """How many runs of a baseline, and of other pull requests beside it, a first comment waits for. More follow later.

    The wider a run is, the longer it takes to fetch.
    """
    if len(run.jobs) <= 50:
        return BACKFILL_RUNS, 7
    return (14, 5) if len(run.jobs) <= 100 else (11, 5)


async def find_pool_runs(
    repo: RepositoryClient, pool: Pool, run: RunSummary, *, days: float, count: int = BACKFILL_RUNS
) -> list[RunHeader]:
    """Up to `count` runs of the pool that `run` can be compared with, and a few that may be. They have no details."""
    heads = set()
    if pool.kind == "pulls":
        aimed = await pulls.list_recent(repo, target=pool.branch, count=PAGE)
        heads = {(pull.source.fork, pull.source.branch) for pull in aimed} - {(run.fork, run.branch)}
        if not heads:
            return []
    found: dict[int, RunHeader] = {}

    def note(summary: RunHeader) -> None:
        if (summary.run.fork, summary.run.branch) in heads:
            summary = replace(summary, run=replace(summary.run, target=pool.branch))
        if summary.completed:
            found.setdefault(summary.run.id, summary)

    def usable() -> list[RunSummary]:
        return select_pool_runs(
            pool, (summary.run for summary in found.values()), RunQuery.before(run), count=count, days=days
        )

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

    # The search index can be weeks stale. The plain listing never is, and often it has enough.
    async for summary in runs.list_runs(repo, workflow=run.workflow_id, limit=PAGE):
        note(summary)
    if sum(past.event != "schedule" for past in usable()) < min(count, len(heads) or count):
        if pool.kind == "branch":
            for event in BRANCH_EVENTS:
                await search(event, pool.branch)
        else:
            await search("merge_group" if pool.kind == "queue" else None)
    whole = usable()
    doubtful = _as_timed_out((summary.run for summary in found.values()), whole)
    wanted = [
        found[past.id]
        for past in [
            *whole,
            *select_pool_runs(pool, doubtful, RunQuery.before(run), count=POSSIBLE_TIMEOUTS, days=days),
        ]
    ]
    if pool.kind == "branch":  # a job may have failed in these before they were cancelled
        before = (one.run for one in found.values() if one.run.started <= run.started and one.run.id != run.id)
        wanted += [found[past.id] for past in select_cancelled_runs(pool, before, whole)[:FIRST_CANCELLED_RUNS]]
    if pool.kind == "branch" and len(whole) < MIN_BASELINE_RUNS:
        wanted += await _find_substitutes(repo, pool, run, days=days, count=count)
    return list({summary.run.id: summary for summary in wanted}.values())


async def _find_substitutes(
    repo: RepositoryClient, pool: Pool, run: RunSummary, *, days: float, count: int
) -> list[RunHeader]:
    """What else a branch with few runs of the workflow may offer.

    If it is another pull request's branch, that one's latest runs. If the workflow's file was moved, which gives it a
    new id, the runs of a workflow with the same name.
    """
    listed = [one async for one in runs.list_runs(repo, branch=pool.branch, limit=PAGE) if one.completed]
    own = [one for one in listed if one.run.has_result and not one.run.fork]
    stacked_on = [one for one in own if one.run.workflow_id == run.workflow_id and one.run.event in PULL_EVENTS]
    namesakes = {one.run.id: one for one in own if one.run.workflow == run.workflow}
    moved = (replace(one.run, workflow_id=run.workflow_id) for one in namesakes.values())
    before_move = [
        namesakes[past.id] for past in select_pool_runs(pool, moved, RunQuery.before(run), count=count, days=days)
    ]
    return [*stacked_on[:STACKED_RUNS], *before_move]


def _as_timed_out(listed: Iterable[RunSummary], whole: Sequence[RunSummary]) -> list[RunSummary]:
    """A timeout is listed as a cancellation. Unlike most of those, it lasts as long as a whole run."""
    shortest = min((_length(past) for past in whole if past.conclusion == "success"), default=timedelta(0))
    cancelled = (past for past in listed if past.conclusion == "cancelled" and _length(past) >= shortest)
    return [replace(past, conclusion="timed_out") for past in cancelled]


def _length(run: RunSummary) -> timedelta:
    return run.ended - run.started
