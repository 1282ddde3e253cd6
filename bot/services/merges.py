"""Traces a shift to the commits that may have begun it, and a slowdown to the merge that did."""

import asyncio
import contextlib
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from bot.analysis.baseline import PULL_EVENTS, Pool, RunQuery, pool_of
from bot.analysis.shifts.blame import Suspect, assign_blame, commits_in_range, merges_in_range, runs_in_range
from bot.config import Config
from bot.github import pulls
from bot.github.client import RepositoryClient
from bot.github.errors import Refused
from bot.github.runs import list_runs
from bot.model.branch_shift import BranchShift, Merge
from bot.model.run import Run, RunSummary
from bot.services.baselines import StoredBaselines
from bot.services.comparisons import load_runs_per_commit
from bot.services.run_repository import RunRepository
from bot.store import runs, shifts
from bot.store.database import Connection
from bot.store.schema import Scope

MARGIN = timedelta(days=1)  # a merge queue builds a commit before it is merged, and a schedule builds it again after
MAX_SUSPECTS = 20  # with more merges in one range, none is singled out
MAX_COMMITS_LOOKED_UP = 5
OTHER_PULLS = 5
LISTED_RUNS = 100


async def trace_shift(
    run_repository: RunRepository, found: BranchShift, window: Sequence[Run], config: Config
) -> BranchShift:
    """The shift with its commits and, for a slowdown, its blame. `window` holds the runs in which it was found."""
    storage, scope = run_repository.storage, run_repository.scope
    around = await storage.read(_runs_around, scope, found, window)
    in_range = runs_in_range(found, around)
    if found.shift.slower:  # no webhook tells of a merge from before the installation, and one may have been lost
        await storage.write(shifts.save_merges, scope, await _fetch_merges(run_repository.repo, found, in_range))
    since, until = found.last_unchanged - MARGIN, found.began + MARGIN
    merges = merges_in_range(found, around, await storage.read(shifts.merges_into, scope, found.branch, since, until))
    found = replace(found, commits=commits_in_range(in_range, merges))
    if not found.shift.slower:
        return found
    if len(merges) > MAX_SUSPECTS:
        return replace(found, blame="several-pulls")
    suspects = [await _gather_evidence(run_repository, found, merge, merges, config) for merge in merges]
    merged = {merge.sha for merge in merges}
    direct_pushes = [run.started for run in in_range if run.sha not in merged]
    return await asyncio.to_thread(assign_blame, found, suspects, window, direct_pushes)


def _runs_around(
    connection: Connection, scope: Scope, found: BranchShift, window: Sequence[RunSummary]
) -> list[RunSummary]:
    """The window's runs, and the branch's pushes that it lacks because they were cancelled."""
    since, until = found.last_unchanged - MARGIN, found.began + MARGIN
    stored = runs.of_workflow_on_branch(connection, scope, found.workflow_id, found.branch, since=since, until=until)
    return [*window, *(run for run in stored if pool_of(run) and not run.has_result)]


async def _fetch_merges(repo: RepositoryClient, found: BranchShift, in_range: Sequence[RunSummary]) -> list[Merge]:
    try:
        closed = await pulls.list_recent(repo, state="closed", target=found.branch)
        # That listing may not reach back far enough. This one does, but lags behind a fresh merge.
        unexplained = [run.sha for run in in_range if run.sha not in {pull.merge_commit_sha for pull in closed}]
        for sha in unexplained[-MAX_COMMITS_LOOKED_UP:] if len(closed) >= pulls.SCANNED_PULLS else ():
            with contextlib.suppress(Refused):
                closed += await pulls.list_for_commit(repo.expecting_not_found(), sha)
    except Refused:
        return []
    return [merge for pull in closed if (merge := pull.merge)]


async def _gather_evidence(
    run_repository: RunRepository, found: BranchShift, merge: Merge, merges: Sequence[Merge], config: Config
) -> Suspect:
    storage, scope = run_repository.storage, run_repository.scope

    def own_runs(connection: Connection) -> list[RunSummary]:
        stored = runs.of_pull(connection, scope, merge.fork, merge.branch, sha=merge.head, opened=merge.opened)
        return [run for run in stored if is_own(run)]

    def is_own(run: RunSummary) -> bool:
        from_branch = (run.workflow_id, run.fork, run.branch) == (found.workflow_id, merge.fork, merge.branch)
        return from_branch and run.event in PULL_EVENTS and run.has_result and run.started <= merge.merged

    def other_pulls(connection: Connection) -> list[RunSummary]:
        at_merge = RunQuery(found.workflow_id, until=merge.merged)
        latest = StoredBaselines(connection, scope, config).in_pool(Pool("pulls", found.branch), at_merge)
        suspects = {(one.fork, one.branch) for one in merges}
        return [run for run in latest if (run.fork, run.branch) not in suspects and run.started < found.began][
            :OTHER_PULLS
        ]

    if all(run.sha != merge.head for run in await storage.read(own_runs)):
        listed = list_runs(run_repository.repo, sha=merge.head, limit=LISTED_RUNS)
        await run_repository.fetch([summary async for summary in listed if is_own(summary.run)])
    by_workflow = await load_runs_per_commit(run_repository, await storage.read(own_runs), merge.head)
    pushes = next((pushes for pushes in by_workflow if pushes[-1].sha == merge.head), [])
    return Suspect(merge, pushes, await run_repository.load(await storage.read(other_pulls)))
