"""Which runs a run is compared with. Runs are chosen by their summaries, so their jobs can be loaded afterwards."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal

from bot.analysis import merge_queue
from bot.model.finding import Source
from bot.model.options import MIN_BASELINE_RUNS
from bot.model.run import Run, RunSummary

# Events whose run can be a pull request's, in order of preference.
PULL_EVENTS = ("pull_request", "push", "pull_request_target")
BRANCH_EVENTS = ("push", "schedule")
QUEUE_BRANCH = re.compile(r"gh-readonly-queue/(?P<target>.+)/pr-\d+-\w+")
CANCELLED_RUNS = 5
MAX_SCHEDULED_SHARE = 1 / 3  # of a baseline, where there are pushes to fill the rest


@dataclass(frozen=True, slots=True)
class Pool:
    """A workflow's runs on a branch, in the branch's merge queue, or for pull requests that aim at it."""

    kind: Literal["branch", "queue", "pulls"]
    branch: str

    def holds(self, run: RunSummary) -> bool:
        if not run.has_result:
            return False
        if self.kind == "pulls":
            return run.target == self.branch and run.event in PULL_EVENTS
        # What fails in the merge queue never reaches the branch.
        return self == pool_of(run) and (self.kind == "branch" or run.conclusion == "success")


def pool_of(run: RunSummary) -> Pool | None:
    """Where a run of the repository itself belongs. A fork's `main` is nobody's baseline."""
    if run.fork:
        return None
    if queued := QUEUE_BRANCH.fullmatch(run.branch):
        return Pool("queue", queued["target"]) if run.event == "merge_group" else None
    return Pool("branch", run.branch) if run.event in BRANCH_EVENTS else None


@dataclass(frozen=True, slots=True)
class History:
    source: Source
    baseline: Sequence[RunSummary]
    others: Sequence[RunSummary] = ()
    # In order, with what each held: more runs in any of these could change the choice.
    consulted: Mapping[Pool, Sequence[RunSummary]] = field(default_factory=dict)
    stacked_on: Sequence[RunSummary] = ()  # the runs of the pull request that the target branch belongs to
    cancelled: Sequence[RunSummary] = ()  # the branch's latest runs without a result, in which jobs may have failed


@dataclass(frozen=True, slots=True)
class Branches:
    """Those whose runs may serve as the baseline, in order of preference."""

    target: str
    default: str
    former_default: str | None = None  # runs keep the name that their branch had


@dataclass(frozen=True, slots=True)
class RunQuery:
    """Asks for a workflow's runs that started by a time."""

    workflow_id: int
    until: datetime
    other_than: int | None = None  # a run's id
    own_branch: tuple[int, str] | None = None  # a fork and a branch, which is not among "other pull requests"

    @classmethod
    def before(cls, run: RunSummary) -> "RunQuery":
        return cls(run.workflow_id, run.started, run.id, (run.fork, run.branch))


def select_pool_runs(
    pool: Pool, candidates: Iterable[RunSummary], query: RunQuery, *, count: int, days: float
) -> list[RunSummary]:
    """The newest `count` runs of the pool that the query asks for, newest first."""
    oldest = query.until - timedelta(days=days)
    eligible = (
        past
        for past in candidates
        if past.id != query.other_than
        and past.workflow_id == query.workflow_id
        and oldest <= past.started <= query.until
    )
    found = sorted(filter(pool.holds, eligible), key=lambda past: (past.started, past.id), reverse=True)
    return _latest_of_each_pull(found, query)[:count] if pool.kind == "pulls" else _with_room_for_pushes(found, count)


def select_cancelled_runs(
    pool: Pool, candidates: Iterable[RunSummary], baseline: Sequence[RunSummary]
) -> list[RunSummary]:
    """The pool's newest cancelled runs since its last whole one. On a busy branch, each push cancels the one before."""
    found = [past for past in candidates if past.conclusion == "cancelled" and pool_of(past) == pool]
    since = [past for past in found if all(past.started > whole.started for whole in baseline)]
    return sorted(since, key=lambda past: past.started, reverse=True)[:CANCELLED_RUNS]


def _latest_of_each_pull(newest_first: Sequence[RunSummary], query: RunQuery) -> list[RunSummary]:
    latest: dict[tuple[int, str], RunSummary] = {}
    for past in newest_first:
        if (past.fork, past.branch) != query.own_branch and past.ended <= query.until:
            latest.setdefault((past.fork, past.branch), past)
    return list(latest.values())


def _with_room_for_pushes(newest_first: Sequence[RunSummary], count: int) -> list[RunSummary]:
    """Scheduled runs may do other work under the same job names, so an hourly schedule must not crowd out pushes."""
    scheduled = [past.id for past in newest_first if past.event == "schedule"]
    room = max(int(count * MAX_SCHEDULED_SHARE), count - (len(newest_first) - len(scheduled)))
    surplus = set(scheduled[room:])
    return [past for past in newest_first if past.id not in surplus][:count]


def choose_baseline(
    run: Run, branches: Branches, runs_in: Callable[[Pool], Sequence[RunSummary]], load: merge_queue.Loader
) -> History:
    """Take the first branch with enough runs, in its merge queue if that is where the work is done.

    Failing that, other pull requests make up the number. `load` gives the jobs of a few summaries.
    """
    consulted: dict[Pool, Sequence[RunSummary]] = {}

    def look(kind: Literal["branch", "queue", "pulls"], branch: str) -> Sequence[RunSummary]:
        pool = Pool(kind, branch)
        if pool not in consulted:
            consulted[pool] = runs_in(pool)
        return consulted[pool]

    def chosen(kind: Literal["branch", "queue", "pulls"], branch: str, baseline: Sequence[RunSummary]) -> History:
        others = look("pulls", branch)
        if branch == branches.former_default:
            others = [*look("pulls", branches.default), *others]
        if len(baseline) >= MIN_BASELINE_RUNS:  # a pull request from before the baseline began says nothing about today
            begins = min(past.started for past in baseline)
            others = [other for other in others if other.started >= begins]
        source = Source(kind, branch, instead_of=None if branch == branches.target else branches.target)
        return History(source, baseline, others, consulted)

    few: dict[str, Sequence[RunSummary]] = {}
    for branch in dict.fromkeys(filter(None, [branches.target, branches.default, branches.former_default])):
        since_renamed = few.get(branches.default, ()) if branch == branches.former_default else ()
        pushed = [*since_renamed, *look("branch", branch)]
        enough = len(pushed) >= MIN_BASELINE_RUNS
        if enough and merge_queue.pushes_suffice(run, pushed, load):
            return chosen("branch", branch, pushed)
        queued = look("queue", branch)
        if merge_queue.queue_is_better(run, pushed, queued, load):
            if len(queued) >= MIN_BASELINE_RUNS:
                return chosen("queue", branch, queued)
        elif enough:
            return chosen("branch", branch, pushed)
        few[branch] = [*pushed, *queued]
        if len(few[branch]) >= MIN_BASELINE_RUNS:
            return chosen("queue", branch, few[branch])
    for branch, baseline in few.items():
        if len(baseline) + len(look("pulls", branch)) >= MIN_BASELINE_RUNS:
            return chosen("pulls", branch, baseline)
    branch = max(few, key=lambda branch: len(few[branch]))
    if not few[branch] and look("pulls", branch):
        return chosen("pulls", branch, ())
    return chosen("queue" if look("queue", branch) else "branch", branch, few[branch])
