"""Whether a merge is to blame for a change on its base branch. Where in doubt, nobody is.

The bot reads no code, so it goes by runs: which of them show the change, and when they started.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Protocol, TypeVar

from bot.model.branch_shift import BranchChange, BranchShift, Merge
from bot.model.run import Run, RunSummary

C = TypeVar("C", bound=BranchChange)

# GitHub may date a merge a little after the run that its push started.
MAX_MERGE_LAG = timedelta(minutes=1)
# A runner image is rolled out over hours, so it slows repositories at about the same time.
ROLLOUT = timedelta(hours=6)
# In a large organisation, some repository slows down on any day. So it takes this share of the active ones.
MIN_WIDESPREAD_SHARE = 1 / 3


class Symptom(Protocol):
    """How a change shows in a run."""

    def could_show_in(self, run: Run) -> bool:
        """Whether the run did the work that the change is about."""

    def shows_in(self, pushes: Sequence[Run]) -> bool:
        """Whether the last of these runs of one branch has the change."""


@dataclass(frozen=True, slots=True)
class Suspect:
    """A merge within a change's range of commits."""

    merge: Merge
    pushes: Sequence[Run]  # its own runs, ending with that of the commit that was merged
    others: Sequence[Run] = ()  # the latest runs of a few other pull requests, at the time of the merge


@dataclass(frozen=True, slots=True)
class CommitRange:
    """What reached the branch while a change began."""

    suspects: Sequence[Suspect]
    branch_runs: Sequence[Run]  # all those in which the change was found, oldest first
    direct_pushes: Sequence[datetime] = ()  # when commits arrived that are no merges


def assign_blame(found: C, symptom: Symptom, commits: CommitRange) -> C:
    """The change with its `blame`, and with the merge that is to blame if one is."""
    tested = [one for one in commits.suspects if one.pushes and symptom.could_show_in(one.pushes[-1])]
    showing = [one for one in tested if symptom.shows_in(one.pushes)]
    if not showing:
        return replace(found, blame="not-slow-before" if tested else "no-runs" if commits.suspects else "no-merge")

    cleared = {one.merge for one in tested} - {one.merge for one in showing}
    landed = [*commits.direct_pushes, *(one.merge.merged for one in commits.suspects if one.merge not in cleared)]
    branch_runs = [run for run in commits.branch_runs if found.last_unchanged < run.started]
    showing = [one for one in showing if not _may_have_inherited(found, symptom, one.pushes[-1], branch_runs, landed)]
    if len(showing) != 1:
        return replace(found, blame="several-pulls" if showing else "earlier-commit")
    [culprit] = showing
    blamed = replace(found, blame="pull", suspect=culprit.merge, suspect_run_url=culprit.pushes[-1].url)
    return reconsider(blamed, symptom, commits.branch_runs, culprit.others)


def blame_only_commit(found: C, commits: CommitRange) -> C:
    """For a change that no pull request's run showed: a merge is blamed if no other commit came with it."""
    if len(commits.suspects) == 1 and list(found.commits) == [commits.suspects[0].merge.sha]:
        return replace(found, blame="only-commit", suspect=commits.suspects[0].merge)
    return replace(found, blame="several-commits" if commits.suspects else "no-merge")


def reconsider(found: C, symptom: Symptom, branch_runs: Sequence[Run], other_pulls: Sequence[Run]) -> C:
    """Clears the blamed merge if code that lacks it shows the change too. Such runs can come at any time."""
    if _others_show_it(found, symptom, other_pulls):
        return replace(found, blame="others-slow-too")
    reruns = list(filter(symptom.could_show_in, list_older_reruns(found, branch_runs)))
    return replace(found, blame="older-commit-too") if reruns and symptom.shows_in(reruns[-1:]) else found


def list_older_reruns(found: BranchChange, branch_runs: Sequence[Run]) -> list[Run]:
    """Runs from before the change, with only the jobs that were run again since. The latest re-run comes last."""
    reruns = []
    for run in (run for run in branch_runs if run.attempt > 1 and run.started <= found.last_unchanged):
        if jobs := [job for job in run.jobs if job.attempt > 1 and (job.started or run.started) > found.last_unchanged]:
            reruns.append(replace(run, jobs=jobs))
    return sorted(reruns, key=lambda run: run.ended)


def _may_have_inherited(
    found: BranchChange, symptom: Symptom, run: Run, branch_runs: Sequence[Run], landed: Sequence[datetime]
) -> bool:
    """A pull request is tested together with its target, so it shows the change too once the cause is there.

    `landed` holds the times at which commits that may be the cause reached the target.
    """
    before = [past for past in branch_runs if past.started < run.started and symptom.could_show_in(past)]
    if before and symptom.shows_in(before[-1:]):
        return True
    last_unchanged = before[-1].started + MAX_MERGE_LAG if before else found.last_unchanged
    return any(last_unchanged < time < run.started for time in landed)


def _others_show_it(found: BranchChange, symptom: Symptom, others: Sequence[Run]) -> bool:
    """Then pull requests always do, or something outside the repository had just changed."""
    comparable = list(filter(symptom.could_show_in, others))
    showing = {run.id for run in comparable if symptom.shows_in([run])}
    recent = {run.id for run in comparable if run.started > found.last_unchanged}
    mostly = len(showing) > max(len(comparable) / 2, 1)
    return mostly or (bool(recent) and recent <= showing)


def began_together(one: BranchChange, other: BranchChange) -> bool:
    """For two changes of one kind: at about the same time and, if they are shifts, on the same kind of runner."""
    overlap = max(one.last_unchanged, other.last_unchanged) <= min(one.began, other.began) + ROLLOUT
    if not (overlap and isinstance(one, BranchShift) and isinstance(other, BranchShift)):
        return overlap
    return not {job.key.labels for job in one.shift.jobs}.isdisjoint(job.key.labels for job in other.shift.jobs)


def is_widespread(other_repositories_affected: int, other_repositories_active: int) -> bool:
    return other_repositories_affected >= max(1, MIN_WIDESPREAD_SHARE * other_repositories_active)


def runs_in_range(found: BranchChange, runs: Iterable[RunSummary]) -> list[RunSummary]:
    """Cancelled and failed ones too: they had no say in the shift, but their commits may have caused it."""
    return [run for run in runs if found.last_unchanged < run.started <= found.began]


def merges_in_range(found: BranchChange, runs: Sequence[RunSummary], merges: Iterable[Merge]) -> list[Merge]:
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
