"""Finds the stored runs that a run is to be compared with, and tells where GitHub may have more."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from bot.analysis.baseline import (
    Branches,
    History,
    Pool,
    RunQuery,
    choose_baseline,
    select_cancelled_runs,
    select_pool_runs,
)
from bot.analysis.commit_runs import of_latest_commits
from bot.analysis.merge_queue import queue_is_better, share_of_work_done
from bot.config import Config
from bot.github.pools import runs_to_wait_for
from bot.model.options import MIN_BASELINE_RUNS
from bot.model.run import Run, RunSummary
from bot.store import pulls, repositories, runs, shifts
from bot.store.database import Connection
from bot.store.schema import Scope

# A pool whose third newest run is older than this may have runs that no webhook told of, as after a suspension.
MAX_BASELINE_GAP, RECENT_RUNS = timedelta(days=1), 3
MIN_SHARE_AFTER_MOVE = 0.5  # of a run's work, that another workflow of its name must have done to be its predecessor


@dataclass(frozen=True)
class StoredBaselines:
    """It returns summaries, whose jobs can be loaded afterwards."""

    connection: Connection
    scope: Scope
    config: Config
    finished_by: datetime | None = None  # for a replay, which must not see what had not finished

    def choose(self, run: Run, target: str, default_branch: str) -> History:
        former_default = repositories.get(self.connection, self.scope).former_default_branch
        branches = Branches(target, default_branch, former_default)
        as_of = replace(RunQuery.before(run), until=self._baseline_end(run, target))
        history = choose_baseline(run, branches, lambda pool: self.in_pool(pool, as_of), self._load)
        if len(history.baseline) + len(history.others) < MIN_BASELINE_RUNS:
            history = self._before_move(run, branches) or history
        history = self._without_authors_own(history, run)
        since = run.started - timedelta(days=self.config.baseline.days)
        if any(job.failed for job in run.jobs):
            history = replace(history, cancelled=self._cancelled(run, history, since))
        if history.source.name == target or target == default_branch:
            return history
        below = runs.of_workflow_on_branch(self.connection, self.scope, run.workflow_id, target, since=since)
        return replace(history, stacked_on=of_latest_commits((past for past in below if self._is_known(past)), ""))

    def in_pool(self, pool: Pool, query: RunQuery, count: int | None = None) -> list[RunSummary]:
        count, days = count or self.config.baseline.runs, self.config.baseline.days
        candidates = filter(self._is_known, runs.in_pool(self.connection, self.scope, pool, query, count))
        return select_pool_runs(pool, candidates, query, count=count, days=days)

    def branch_runs(self, workflow_id: int, branch: str, count: int) -> list[RunSummary]:
        """The newest runs that show how long the branch's work takes: its own, or its merge queue's. Newest first."""
        now = RunQuery(workflow_id, until=datetime.now(UTC) + MAX_BASELINE_GAP)
        pushed, queued = (self.in_pool(Pool(kind, branch), now, count) for kind in ("branch", "queue"))
        in_queue = any(queue_is_better(newest, pushed, queued, self._load) for newest in self._load(queued[:1]))
        return queued if in_queue else pushed

    def _cancelled(self, run: Run, history: History, since: datetime) -> list[RunSummary]:
        branch, since = history.source.name, max([since, *(past.started for past in history.baseline)])
        found = runs.of_workflow_on_branch(
            self.connection, self.scope, run.workflow_id, branch, since=since, until=run.started
        )
        return select_cancelled_runs(Pool("branch", branch), filter(self._is_known, found), history.baseline)

    def _without_authors_own(self, history: History, run: Run) -> History:
        """Their other open pull requests may hold the same change, so those serve only where runs are scarce."""
        own = pulls.branches_of_same_author(self.connection, self.scope, run, history.others) if history.others else ()
        others = [other for other in history.others if (other.fork, other.branch) not in own]
        return replace(history, others=others) if len(history.baseline) + len(others) >= MIN_BASELINE_RUNS else history

    def _is_known(self, past: RunSummary) -> bool:
        return self.finished_by is None or past.ended <= self.finished_by

    def _load(self, summaries: Sequence[RunSummary]) -> list[Run]:
        return list(runs.load(self.connection, self.scope, [run.id for run in summaries]).values())

    def _baseline_end(self, run: RunSummary, target: str) -> datetime:
        """The run's start, unless the branch had shifted just before it and only later runs proved that."""
        known = [] if self.finished_by else shifts.of_workflow(self.connection, self.scope, run.workflow_id, target)
        return max([run.started, *(shift.confirmed for shift in known if shift.began < run.started)])

    def _before_move(self, run: Run, branches: Branches) -> History | None:
        """Moving a workflow's file gives it a new id. Its predecessor has its name and most of its jobs."""
        still_running = {past.workflow_id for past in runs.at_commit(self.connection, self.scope, run.sha)}
        for workflow_id in repositories.namesakes_of_workflow(self.connection, self.scope, run):
            if workflow_id in still_running:
                continue
            former = replace(RunQuery.before(run), workflow_id=workflow_id)

            def in_either(pool: Pool, former: RunQuery = former) -> list[RunSummary]:
                return [*self.in_pool(pool, RunQuery.before(run)), *self.in_pool(pool, former)]

            history = choose_baseline(run, branches, in_either, self._load)
            theirs = [past for past in (*history.baseline, *history.others) if past.workflow_id == workflow_id]
            if share_of_work_done(run, theirs, self._load) >= MIN_SHARE_AFTER_MOVE:
                return history
        return None


def pools_needing_backfill(history: History, run: Run, config: Config) -> dict[Pool, int]:
    """The pools behind a history that GitHub might add to, the most important first, with the runs to fetch."""
    wanted = runs_wanted(history, run)
    return {
        pool: wanted[pool]
        for pool, found in history.consulted.items()
        if needs_backfill(found, run, config, wanted[pool])
    }


def runs_wanted(history: History, run: Run) -> dict[Pool, int]:
    """How many runs of each pool a comment waits for. Beside a baseline, a few other pull requests will do."""
    of_baseline, beside_baseline = runs_to_wait_for(run)
    has_baseline = len(history.baseline) >= MIN_BASELINE_RUNS
    return {
        pool: beside_baseline if pool.kind == "pulls" and has_baseline else of_baseline for pool in history.consulted
    }


def needs_backfill(newest_first: Sequence[RunSummary], run: RunSummary, config: Config, wanted: int) -> bool:
    is_short = len(newest_first) < min(wanted, config.baseline.runs)
    return is_short or run.started - newest_first[RECENT_RUNS - 1].started > MAX_BASELINE_GAP
