"""Which commits and merges reached a branch between two of its runs. The bot reads no code, so it goes by runs."""

from collections.abc import Iterable, Sequence
from datetime import timedelta

from bot.model.branch_shift import BranchShift, Merge
from bot.model.run import RunSummary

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
