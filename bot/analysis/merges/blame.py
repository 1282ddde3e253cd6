"""Whether a merge is to blame for a slowdown. Where in doubt, nobody is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from bot.analysis.acceptance import Accepted, is_accepted
from bot.analysis.changepoints import shows_shift
from bot.model.branch_shift import Blame, BranchShift, Merge
from bot.model.identity import job_keys
from bot.model.run import Run

# A runner image is rolled out over hours, so it slows repositories at about the same time.
ROLLOUT = timedelta(hours=6)
# In a large organisation, some repository slows down on any day. So it takes this share of the active ones.
MIN_WIDESPREAD_SHARE = 1 / 3


@dataclass(frozen=True, slots=True)
class Suspect:
    """A merge within a slowdown's range of commits."""

    merge: Merge
    pushes: Sequence[Run]  # its own runs, ending with that of the commit that was merged
    others: Sequence[Run] = ()  # the latest runs of a few other pull requests, at the time of the merge


def assign_blame(found: BranchShift, suspects: Sequence[Suspect], branch_runs: Sequence[Run]) -> BranchShift:
    """The shift with its `blame`, and with the merge that is to blame if one is."""
    tested = [(one, run) for one in suspects for run in one.pushes[-1:] if _ran_its_jobs(run, found)]
    slow = [(one, run) for one, run in tested if shows_shift(found.shift, one.pushes)]
    # A pull request is tested together with its target, so it is slow too once the cause is there.
    slow = [(one, run) for one, run in slow if not any(earlier.merge.merged < run.started for earlier, _ in slow)]
    slow = [(one, run) for one, run in slow if not _branch_was_slow(found, branch_runs, run)]
    blame: Blame
    if len(slow) == 1 and not _others_were_slow(found, slow[0][0].others):
        [(culprit, run)] = slow
        return replace(found, blame="pull", suspect=culprit.merge, suspect_run_url=run.url)
    if slow:
        blame = "others-slow-too" if len(slow) == 1 else "several-pulls"
    else:
        blame = "not-slow-before" if tested else "no-runs" if suspects else "no-merge"
    return replace(found, blame=blame)


def _ran_its_jobs(run: Run, found: BranchShift) -> bool:
    passed = job_keys(run, (job for job in run.jobs if job.succeeded))
    return not {job.key for job in found.shift.jobs}.isdisjoint(passed)


def _branch_was_slow(found: BranchShift, branch_runs: Sequence[Run], run: Run) -> bool:
    before = [past for past in branch_runs if found.last_unchanged < past.started < run.started]
    return bool(before) and shows_shift(found.shift, before[-1:])


def _others_were_slow(found: BranchShift, others: Sequence[Run]) -> bool:
    """Then pull requests are always that slow, or the runners had just become so."""
    comparable = [run for run in others if _ran_its_jobs(run, found)]
    slow = {run.id for run in comparable if shows_shift(found.shift, [run])}
    since_last_fast = {run.id for run in comparable if run.started > found.last_unchanged}
    mostly = len(slow) > max(len(comparable) / 2, 1)
    return mostly or (bool(since_last_fast) and since_last_fast <= slow)


def began_together(one: BranchShift, other: BranchShift) -> bool:
    """At about the same time, and on the same kind of runner."""
    overlap = max(one.last_unchanged, other.last_unchanged) <= min(one.began, other.began) + ROLLOUT
    return overlap and not {job.key.labels for job in one.shift.jobs}.isdisjoint(
        job.key.labels for job in other.shift.jobs
    )


def is_widespread(other_repositories_slowed: int, other_repositories_active: int) -> bool:
    return other_repositories_slowed >= max(1, MIN_WIDESPREAD_SHARE * other_repositories_active)


def was_accepted(found: BranchShift, accepted: Sequence[Accepted]) -> bool:
    """Whether a maintainer called the slowdown of most of its jobs intended."""
    covered = sum(is_accepted(accepted, job.key, job.name, job.after) for job in found.shift.jobs)
    return 2 * covered >= len(found.shift.jobs)
