"""A shift on a base branch, with the merge that it is traced to."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from bot.model.shift import Shift

ShiftKind = Literal["slowdown", "speedup", "recovery"]
Blame = Literal[
    "pull",
    "no-merge",
    "not-slow-before",
    "no-runs",
    "others-slow-too",
    "earlier-commit",
    "several-pulls",
    "several-causes",
    "widespread",
]

BLAME_SENTENCES: dict[Blame, str] = {
    "pull": "The merged pull request's own runs already showed this slowdown.",
    "no-merge": "No pull request was merged when it began.",
    "not-slow-before": "The pull requests that merged then were not slow before they merged.",
    "no-runs": "The pull requests that merged then have no runs of these jobs to go by.",
    "others-slow-too": "Other pull requests were already as slow, so the cause lies outside the merge.",
    "several-pulls": "Several pull requests that merged then were slow, and nothing tells them apart.",
    "earlier-commit": "A pull request that was slow may have had that from an earlier commit on the branch.",
    "several-causes": "A pull request that merged then was slow in some of these jobs, but not in the others.",
    "widespread": "Other repositories slowed at the same time, as when a runner image changes.",
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Merge:
    """A pull request that was merged."""

    pull: int
    sha: str  # the target's tip right after it: the merge commit, the squashed one, or the last that was rebased
    target: str
    merged: datetime
    opened: datetime
    fork: int  # these four are about the branch that it came from
    owner: str
    branch: str
    head: str


@dataclass(frozen=True, slots=True, kw_only=True)
class BranchShift:
    """It is stored, so a new field needs a default."""

    id: str
    workflow_id: int
    workflow: str
    branch: str
    kind: ShiftKind  # a recovery is a speed-up that undid a slowdown
    shift: Shift
    last_unchanged: datetime  # the start of the last run that was surely at the old level
    began: datetime  # the start of the first run that was surely at the new level
    confirmed: datetime  # the start of the newest run at the time when it was first found
    run_url: str  # of the run at `began`
    commits: Sequence[str] = ()  # those that could be the first at the new level, oldest first
    weekly_seconds: float = 0  # runner time gained in a week, at the present rate of runs
    blame: Blame | None = None  # for a slowdown
    suspect: Merge | None = None  # the merge whose own runs were slow; `blame` says if that is enough
    suspect_run_url: str = ""  # its last run before the merge
    recovered: datetime | None = None
    is_fading: bool = False  # the latest runs are back at the old level, but too few to prove a recovery
    announced: bool = False  # the suspect's report is to tell of it

    @property
    def pull(self) -> int | None:
        """The pull request that is to blame."""
        return self.suspect.pull if self.suspect and self.blame == "pull" else None
