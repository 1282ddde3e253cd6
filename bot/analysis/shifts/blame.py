"""Whether a merge is to blame for a slowdown. Where in doubt, nobody is."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from math import log, sqrt
from statistics import fmean, median
from typing import NamedTuple

from bot.analysis.acceptance import is_accepted
from bot.analysis.timing.arrays import MIN_NOISE
from bot.model.branch_shift import BranchShift, Merge
from bot.model.finding import Accepted
from bot.model.identity import job_keys
from bot.model.run import Job, Run, RunSummary
from bot.model.shift import Shift, ShiftedJob

# A runner image is rolled out over hours, so it slows repositories at about the same time.
ROLLOUT = timedelta(hours=6)
# In a large organisation, some repository slows down on any day. So it takes this share of the active ones.
MIN_WIDESPREAD_SHARE = 1 / 3
MAX_UNEXPLAINED_SHARE = 1 / 4


@dataclass(frozen=True, slots=True)
class Suspect:
    """A merge within a slowdown's range of commits."""

    merge: Merge
    pushes: Sequence[Run]  # its own runs, ending with that of the commit that was merged
    others: Sequence[Run] = ()  # the latest runs of a few other pull requests, at the time of the merge


def assign_blame(
    found: BranchShift, suspects: Sequence[Suspect], branch_runs: Sequence[Run], direct_pushes: Sequence[datetime] = ()
) -> BranchShift:
    """The shift with its `blame`, and with the merge that is to blame if one is."""
    tested = [one for one in suspects if one.pushes and _ran_its_jobs(one.pushes[-1], found)]
    slow = [one for one in tested if shows_shift(found.shift, one.pushes)]
    if not slow:
        return replace(found, blame="not-slow-before" if tested else "no-runs" if suspects else "no-merge")

    cleared = {one.merge for one in tested} - {one.merge for one in slow}
    landed = [*direct_pushes, *(one.merge.merged for one in suspects if one.merge not in cleared)]
    slow = [one for one in slow if not _may_have_inherited(found, one.pushes[-1], branch_runs, landed)]
    if len(slow) != 1:
        return replace(found, blame="several-pulls" if slow else "earlier-commit")
    [culprit] = slow
    if _others_were_slow(found, culprit.others):
        return replace(found, blame="others-slow-too")
    if not _accounts_for_all(found.shift, culprit):
        return replace(found, blame="several-causes")
    return replace(found, blame="pull", suspect=culprit.merge, suspect_run_url=culprit.pushes[-1].url)


def _may_have_inherited(found: BranchShift, run: Run, branch_runs: Sequence[Run], landed: Sequence[datetime]) -> bool:
    """A pull request is tested together with its target, so it is slow too once the cause is there.

    `landed` holds the times at which commits that may be the cause reached the target.
    """
    before = [
        past for past in branch_runs if found.last_unchanged < past.started < run.started and _ran_its_jobs(past, found)
    ]
    if before and shows_shift(found.shift, before[-1:]):
        return True
    last_fast = before[-1].started + MAX_MERGE_LAG if before else found.last_unchanged
    return any(last_fast < time < run.started for time in landed)


def _accounts_for_all(shift: Shift, suspect: Suspect) -> bool:
    """Jobs can slow at once for different reasons. Those that its runs do not show singly must show together."""
    rest = replace(
        shift, jobs=[job for job in shift.jobs if not shows_shift(replace(shift, jobs=[job]), suspect.pushes)]
    )
    return rest.extra <= MAX_UNEXPLAINED_SHARE * shift.extra or shows_shift(rest, suspect.pushes)


def _ran_its_jobs(run: Run, found: BranchShift) -> bool:
    passed = job_keys(run, (job for job in run.jobs if job.succeeded))
    return not {job.key for job in found.shift.jobs}.isdisjoint(passed)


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


# GitHub may date a merge a little after the run that its push started.
MAX_MERGE_LAG = timedelta(minutes=1)


def runs_in_range(found: BranchShift, runs: Iterable[RunSummary]) -> list[RunSummary]:
    """Cancelled and failed ones too: they had no say in the shift, but their commits may have caused it."""
    return [run for run in runs if found.last_unchanged < run.started <= found.began]


def merges_in_range(found: BranchShift, runs: Sequence[RunSummary], merges: Iterable[Merge]) -> list[Merge]:
    """A merge is placed by the first run of its commit or, if it was pushed along with a later one, by its time."""
    first_built = {run.sha: run.started for run in sorted(runs, key=lambda run: run.started, reverse=True)}

    def is_in_range(merge: Merge) -> bool:
        if merge.sha in first_built:
            return found.last_unchanged < first_built[merge.sha] <= found.began
        return found.last_unchanged < merge.merged <= found.began + MAX_MERGE_LAG

    return sorted(filter(is_in_range, merges), key=lambda merge: (merge.merged, merge.pull))


def commits_in_range(runs: Iterable[RunSummary], merges: Iterable[Merge]) -> list[str]:
    """Oldest first."""
    dated = {merge.sha: merge.merged - MAX_MERGE_LAG for merge in merges if merge.sha}
    dated |= {run.sha: run.started for run in sorted(runs, key=lambda run: run.started, reverse=True)}
    return sorted(dated, key=dated.__getitem__)


# The runs must be this many standard errors from the old level, or one in ten would show a small shift by chance.
MIN_STANDARD_ERRORS = 2.5
LATEST_PUSHES = 3


class Position(NamedTuple):
    progress: float  # 0 at the old level, and 1 at the new
    score: float  # standard errors from the old level, towards the new


def shows_shift(shift: Shift, runs: Sequence[Run]) -> bool:
    """Whether a pull request's runs were at the shift's new level and clearly not at the old. False without evidence.

    Its last push is what was merged. That one must show it: alone, or along with those just before it.
    """
    ordered = sorted(runs, key=lambda run: (run.started, run.id))
    pushes = [position for run in ordered if (position := _locate_run(shift, run))][-LATEST_PUSHES:]
    if not pushes or pushes[-1].progress <= 0.5:
        return False
    return any(
        fmean(one.progress for one in latest) > 0.5
        and sum(one.score for one in latest) / sqrt(len(latest)) >= MIN_STANDARD_ERRORS
        for latest in (pushes[-1:], pushes)
    )


def _locate_run(shift: Shift, run: Run) -> Position | None:
    shifted = {replace(one.key, workflow_id=run.workflow_id): one for one in shift.jobs}
    pairs = zip(job_keys(run, known=shifted), run.jobs, strict=True)
    jobs = [_locate_job(shifted[key], job) for key, job in pairs if key in shifted and job.succeeded]
    if not jobs:
        return None
    # The jobs of one run share their luck, so any number of them is worth no more than two.
    return Position(median(one.progress for one in jobs), median(one.score for one in jobs) * sqrt(min(len(jobs), 2)))


def _locate_job(shifted: ShiftedJob, job: Job) -> Position:
    figures, spread = (shifted.before, shifted.after, job.seconds), shifted.spread
    if shifted.step and shifted.step_before and shifted.step in job.steps:
        figures, spread = (shifted.step_before, shifted.step_after, job.steps[shifted.step]), shifted.step_spread
    before, after, now = (log(max(seconds, 1)) for seconds in figures)
    progress = (now - before) / (after - before) if after != before else 0
    return Position(progress, progress * abs(after - before) / max(spread, MIN_NOISE))
