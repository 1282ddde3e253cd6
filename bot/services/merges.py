"""Traces a change on a base branch to the commits that may have begun it, and to the merge that did."""

import asyncio
import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

import structlog

from bot.analysis.baseline import PULL_EVENTS, Pool, RunQuery, pool_of
from bot.analysis.shifts.blame import C, CommitRange, Suspect, commits_in_range, merges_in_range, runs_in_range
from bot.analysis.shifts.lost_artifacts import LastUpload, blame_loss
from bot.analysis.shifts.runner_images import Samples, choose_samples, read_runner_image
from bot.analysis.shifts.slowdowns import blame_slowdown
from bot.config import Config
from bot.github import pulls
from bot.github.client import RepositoryClient, gather_or_cancel
from bot.github.errors import Refused, Unavailable
from bot.github.logs import fetch_log_head
from bot.github.runs import list_runs
from bot.model.branch_shift import BranchChange, BranchShift, LostArtifact, Merge
from bot.model.run import Job, Run, RunSummary
from bot.services.baselines import StoredBaselines
from bot.services.comparisons import load_runs_per_commit
from bot.services.run_repository import RunRepository
from bot.store import runs, shifts
from bot.store.database import Connection

MARGIN = timedelta(days=1)  # a merge queue builds a commit before it is merged, and a schedule builds it again after
MAX_SUSPECTS = 20  # with more merges in one range, none is singled out
MAX_COMMITS_LOOKED_UP = 5
OTHER_PULLS = 5
LISTED_RUNS = 100

log = structlog.get_logger(__name__)


@dataclass(frozen=True)
class Tracer:
    """For the changes that one look at a workflow's runs on a branch has found."""

    run_repository: RunRepository
    window: Sequence[Run]  # those runs, oldest first
    config: Config
    insist: bool  # a log that cannot be read just now is a failure, and not a lack of evidence
    _ranges: dict[tuple[datetime, datetime], tuple[list[str], CommitRange | None]] = field(default_factory=dict)

    async def trace_shift(self, found: BranchShift, replaced: Sequence[BranchShift]) -> list[BranchShift]:
        """The shift with its commits and, for a slowdown, in parts that each have their blame."""
        if not found.shift.slower:
            in_range, merges = await self._find_commits(found, ask_github=False)
            return [replace(found, commits=commits_in_range(in_range, merges))]
        found, commits = await self.with_commits(found, replaced)
        if not commits:
            return [found]
        parts = await asyncio.to_thread(blame_slowdown, found, commits)
        return [await self._rule_out_new_image(part, commits, replaced) for part in parts]

    async def trace_loss(self, found: LostArtifact, last: LastUpload) -> LostArtifact:
        found, commits = await self.with_commits(found, ())
        return await asyncio.to_thread(blame_loss, found, last, commits) if commits else found

    async def load_other_pulls(self, found: BranchChange, merge: Merge) -> list[Run]:
        """As for a `Suspect`, with any runs that have arrived since."""
        _, merges = await self._find_commits(found, ask_github=False)
        return await self._load_other_pulls(found, merge, merges)

    async def with_commits(self, found: C, replaced: Sequence[C]) -> tuple[C, CommitRange | None]:
        """GitHub is asked about a range once. There is no `CommitRange` if it holds too many merges."""
        span = found.last_unchanged, found.began
        if span not in self._ranges:
            is_new = all((old.last_unchanged, old.began) != span for old in replaced)
            in_range, merges = await self._find_commits(found, ask_github=is_new)
            commits = None
            if len(merges) <= MAX_SUSPECTS:
                suspects = [await self._load_suspect(found, merge, merges, ask_github=is_new) for merge in merges]
                merged = {merge.sha for merge in merges}
                commits = CommitRange(suspects, self.window, [run.started for run in in_range if run.sha not in merged])
            self._ranges[span] = commits_in_range(in_range, merges), commits
        shas, commits = self._ranges[span]
        return replace(found, commits=shas, blame=None if commits else "several-pulls"), commits

    async def _find_commits(self, found: BranchChange, *, ask_github: bool) -> tuple[list[RunSummary], list[Merge]]:
        storage, scope = self.run_repository.storage, self.run_repository.scope
        since, until = found.last_unchanged - MARGIN, found.began + MARGIN
        stored = await storage.read(
            runs.of_workflow_on_branch, scope, found.workflow_id, found.branch, since=since, until=until
        )
        around = [*self.window, *(run for run in stored if pool_of(run) and not run.has_result)]
        in_range = runs_in_range(found, around)
        if ask_github:  # no webhook tells of a merge from before the installation, and one may have been lost
            fetched = await _fetch_merges(self.run_repository.repo, found.branch, in_range)
            await storage.write(shifts.save_merges, scope, fetched)
        merges = await storage.read(shifts.merges_into, scope, found.branch, since, until)
        return in_range, merges_in_range(found, around, merges)

    async def _load_suspect(
        self, found: BranchChange, merge: Merge, merges: Sequence[Merge], *, ask_github: bool
    ) -> Suspect:
        storage, scope = self.run_repository.storage, self.run_repository.scope

        def own_runs(connection: Connection) -> list[RunSummary]:
            stored = runs.of_pull(connection, scope, merge.fork, merge.branch, sha=merge.head, opened=merge.opened)
            return [run for run in stored if is_own(run)]

        def is_own(run: RunSummary) -> bool:
            from_branch = (run.workflow_id, run.fork, run.branch) == (found.workflow_id, merge.fork, merge.branch)
            return from_branch and run.event in PULL_EVENTS and run.has_result and run.started <= merge.merged

        if ask_github and all(run.sha != merge.head for run in await storage.read(own_runs)):
            listed = list_runs(self.run_repository.repo, sha=merge.head, limit=LISTED_RUNS)
            await self.run_repository.fetch([header async for header in listed if is_own(header.run)])
        by_workflow = await load_runs_per_commit(self.run_repository, await storage.read(own_runs), merge.head)
        pushes = next((pushes for pushes in by_workflow if pushes[-1].sha == merge.head), [])
        return Suspect(merge, pushes, await self._load_other_pulls(found, merge, merges))

    async def _load_other_pulls(self, found: BranchChange, merge: Merge, merges: Sequence[Merge]) -> list[Run]:
        def latest(connection: Connection) -> list[RunSummary]:
            baselines = StoredBaselines(connection, self.run_repository.scope, self.config)
            return baselines.in_pool(Pool("pulls", found.branch), RunQuery(found.workflow_id, until=merge.merged))

        suspects = {(one.fork, one.branch) for one in (merge, *merges)}
        at_merge = await self.run_repository.storage.read(latest)
        others = [run for run in at_merge if (run.fork, run.branch) not in suspects and run.started < found.began]
        return await self.run_repository.load(others[:OTHER_PULLS])

    async def _rule_out_new_image(
        self, found: BranchShift, commits: CommitRange, replaced: Sequence[BranchShift]
    ) -> BranchShift:
        if not found.pull:
            return found
        if judged := [old for old in replaced if old.suspect == found.suspect and old.blame in ("pull", "new-image")]:
            return replace(found, blame=judged[0].blame)
        if not (self.run_repository.may_read_logs and await self.run_repository.may_read_logs()):
            return found
        suspect = next(one for one in commits.suspects if one.merge == found.suspect)
        for samples in choose_samples(found, suspect, self.window):
            if not await self._differ_in_image(samples):
                return found
        return replace(found, blame="new-image")

    async def _differ_in_image(self, samples: Samples) -> bool:
        """Most often the first pair of logs settles it."""
        fast: set[str] = set()
        slow: set[str] = set()
        for part in (slice(1), slice(1, None)):
            fast |= await self._read_images(samples.fast[part])
            slow |= await self._read_images(samples.slow[part])
            if fast & slow or not (fast or slow):
                return False
        return bool(fast and slow)

    async def _read_images(self, jobs: Sequence[Job]) -> set[str]:
        async def read(job: Job) -> str | None:
            try:
                return read_runner_image(await fetch_log_head(self.run_repository.repo, job.id))
            except (Refused, Unavailable) as error:
                if self.insist and isinstance(error, Unavailable):
                    raise
                log.info("log not read", job=job.id, reason=str(error))
                return None

        return set(filter(None, await gather_or_cancel(*(read(job) for job in jobs if job.id))))


async def _fetch_merges(repo: RepositoryClient, branch: str, in_range: Sequence[RunSummary]) -> list[Merge]:
    try:
        closed = await pulls.list_recent(repo, state="closed", target=branch)
        # That listing may not reach back far enough. This one does, but lags behind a fresh merge.
        unexplained = [run.sha for run in in_range if run.sha not in {pull.merge_commit_sha for pull in closed}]
        for sha in unexplained[-MAX_COMMITS_LOOKED_UP:] if len(closed) >= pulls.SCANNED_PULLS else ():
            with contextlib.suppress(Refused):
                closed += await pulls.list_for_commit(repo.expecting_not_found(), sha)
    except Refused:
        return []
    return [merge for pull in closed if (merge := pull.merge)]
