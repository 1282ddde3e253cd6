"""Which runs a run is compared with. Only a run's header is read, so its jobs can be loaded afterwards."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Literal

from bot.model.options import MIN_BASELINE_RUNS
from bot.model.run import Run

# Events whose run can be a pull request's, the most telling first.
PULL_EVENTS = ("pull_request", "push", "pull_request_target")
BRANCH_EVENTS = ("push", "schedule")
QUEUE_BRANCH = re.compile(r"gh-readonly-queue/(?P<target>.+)/pr-\d+-\w+")
EARLIER_PUSHES = 5


@dataclass(frozen=True, slots=True)
class Pool:
    """A workflow's runs on a branch, in the branch's merge queue, or for pull requests that aim at it."""

    kind: Literal["branch", "queue", "pulls"]
    branch: str

    def holds(self, run: Run) -> bool:
        if not run.has_result:
            return False
        if self.kind == "pulls":
            return run.target == self.branch and run.event in PULL_EVENTS
        return self == pool_of(run)


def pool_of(run: Run) -> Pool | None:
    """Where a run of the repository itself belongs. A fork's `main` is nobody's baseline."""
    if run.fork:
        return None
    if queued := QUEUE_BRANCH.fullmatch(run.branch):
        return Pool("queue", queued["target"]) if run.event == "merge_group" else None
    return Pool("branch", run.branch) if run.event in BRANCH_EVENTS else None


@dataclass(frozen=True, slots=True)
class Source:
    """What to call the baseline.

    "branch": runs of that branch or tag. "queue": the same, with its merge queue's. "pulls": other pull requests
    that aim at that branch. "commit", "pull" and "run": the SHA, number or run id that somebody asked for.
    "files": saved runs, which have no name.
    """

    kind: Literal["branch", "queue", "pulls", "commit", "pull", "run", "files"]
    name: str
    instead_of: str | None = None  # the target branch, if it had too few runs


@dataclass(frozen=True, slots=True)
class History:
    source: Source
    baseline: Sequence[Run]
    others: Sequence[Run] = ()
    # In order, with what each held: more runs in any of these could change the choice.
    consulted: Mapping[Pool, Sequence[Run]] = field(default_factory=dict)


def select_pool_runs(pool: Pool, candidates: Iterable[Run], run: Run, *, count: int, days: float) -> list[Run]:
    """The newest `count` runs of the pool that `run` can be held against, newest first."""
    oldest = run.started - timedelta(days=days)
    eligible = (
        past
        for past in candidates
        if past.id != run.id and past.workflow_id == run.workflow_id and oldest <= past.started <= run.started
    )
    found = sorted(filter(pool.holds, eligible), key=lambda past: (past.started, past.id), reverse=True)
    if pool.kind != "pulls":
        return found[:count]
    latest: dict[tuple[int, str], Run] = {}
    for past in found:
        if (past.fork, past.branch) != (run.fork, run.branch) and (past.finished or past.started) <= run.started:
            latest.setdefault((past.fork, past.branch), past)
    return list(latest.values())[:count]


def choose_baseline(target: str, default_branch: str, runs_in: Callable[[Pool], Sequence[Run]]) -> History:
    """Take the first source with enough runs: the target, its merge queue, the default branch, other pull requests."""
    consulted: dict[Pool, Sequence[Run]] = {}

    def look(kind: Literal["branch", "queue", "pulls"], branch: str) -> Sequence[Run]:
        pool = Pool(kind, branch)
        if pool not in consulted:
            consulted[pool] = runs_in(pool)
        return consulted[pool]

    def chosen(kind: Literal["branch", "queue", "pulls"], branch: str, baseline: Sequence[Run]) -> History:
        others = look("pulls", branch)
        if len(baseline) >= MIN_BASELINE_RUNS:  # a pull request from before the baseline began says nothing about today
            begins = min(past.started for past in baseline)
            others = [other for other in others if other.started >= begins]
        source = Source(kind, branch, instead_of=None if branch == target else target)
        return History(source, baseline, others, consulted)

    few: dict[str, Sequence[Run]] = {}
    for branch in dict.fromkeys([target, default_branch]):
        if len(pushed := look("branch", branch)) >= MIN_BASELINE_RUNS:
            return chosen("branch", branch, pushed)
        few[branch] = [*pushed, *look("queue", branch)]
        if len(few[branch]) >= MIN_BASELINE_RUNS:
            return chosen("queue", branch, few[branch])
    for branch, baseline in few.items():
        if len(baseline) + len(look("pulls", branch)) >= MIN_BASELINE_RUNS:
            return chosen("pulls", branch, baseline)
    branch = max(few, key=lambda branch: len(few[branch]))
    if not few[branch] and look("pulls", branch):
        return chosen("pulls", branch, ())
    return chosen("queue" if look("queue", branch) else "branch", branch, few[branch])


def select_runs_per_commit(runs: Iterable[Run], head: str) -> list[list[Run]]:
    """A pull request's runs by workflow: one for each commit, ending with the one to judge.

    That is the head's, if the workflow ran on it. Of several runs on a commit, one with a result beats one
    without, `pull_request` beats `push`, and the later beats the earlier, unless it ran fewer jobs: a new label may
    start only a gate.
    """
    best: dict[int, dict[str, Run]] = {}
    ranked = sorted(
        (run for run in runs if run.event in PULL_EVENTS and (run.has_result or run.sha == head)),
        key=lambda run: (run.has_result, -PULL_EVENTS.index(run.event), len(run.unskipped_jobs), run.started, run.id),
    )
    for run in ranked:
        best.setdefault(run.workflow_id, {})[run.sha] = run
    return [
        sorted(by_commit.values(), key=lambda run: (run.sha == head, run.started, run.id))[-EARLIER_PUSHES - 1 :]
        for _, by_commit in sorted(best.items())
    ]
