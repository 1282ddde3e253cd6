"""A lasting change on a base branch, with the merge that it is traced to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal, Self

from bot.model.explanation import Explanation
from bot.model.shift import Shift, ShiftedJob

ShiftKind = Literal["slowdown", "speedup", "recovery"]
Blame = Literal[
    "pull",
    "only-commit",
    "no-merge",
    "not-slow-before",
    "no-runs",
    "others-slow-too",
    "earlier-commit",
    "several-pulls",
    "several-causes",
    "widespread",
    "older-commit-too",
    "new-image",
    "other-merge",
    "several-commits",
    "same-commit",
    "outside",
    "no-history",
]

BLAME_SENTENCES: dict[Blame, str] = {
    "pull": "The merged pull request's own runs already showed it.",
    "only-commit": "That merge was the only commit that reached the branch when it began.",
    "no-merge": "No pull request was merged when it began.",
    "not-slow-before": "The pull requests that merged then did not show it in their own runs.",
    "no-runs": "The pull requests that merged then have no runs that could show it.",
    "others-slow-too": "Other pull requests already showed it, so the cause lies outside the merge.",
    "several-pulls": "Several pull requests that merged then showed it, and nothing tells them apart.",
    "earlier-commit": "A pull request that showed it may have had that from an earlier commit on the branch.",
    "several-causes": "A pull request that merged then was slow in some of these jobs, but not in the others.",
    "widespread": "Other repositories showed the same at that time, as when a runner image or an action changes.",
    "older-commit-too": "A commit from before the merge was run again and showed it too, so the code is not the cause.",
    "new-image": "The runner image changed at the same time, and only runs on the new image were slow.",
    "other-merge": "Later runs traced it to another merge.",
    "several-commits": "Several commits reached the branch when it began, and nothing tells them apart.",
    "same-commit": "The same commit also passed, so the code is not the cause.",
    "outside": "The failure names something outside the repository, such as a registry or a runner.",
    "no-history": "No earlier run of these jobs is known, so it is not known when it began.",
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
class BranchChange:
    """When a change began, who is to blame, and who was told. It is stored, so a new field needs a default."""

    id: str
    workflow_id: int
    workflow: str
    branch: str
    last_unchanged: datetime  # the start of the last run that surely lacked the change
    began: datetime  # the start of the first run that surely had it
    confirmed: datetime  # the start of the newest run at the time when it was first found
    run_url: str  # of the run at `began`
    commits: Sequence[str] = ()  # those that could be the first to have it, oldest first
    blame: Blame | None = None  # none for a change for the better
    suspect: Merge | None = None  # `blame` says whether the suspicion stands
    suspect_run_url: str = ""  # its last run before the merge, if that showed the change
    recovered: datetime | None = None
    announced: bool = False  # the suspect's comment is to tell of it
    cleared: Sequence[Merge] = ()  # merges that were told of it, and that later evidence cleared

    @property
    def pull(self) -> int | None:
        """The pull request that is to blame."""
        return self.suspect.pull if self.suspect and self.blame in ("pull", "only-commit") else None

    @property
    def reason(self) -> str | None:
        return BLAME_SENTENCES[self.blame] if self.blame else None

    @property
    def told(self) -> list[Merge]:
        """The merges whose comments speak of it."""
        return [*self.cleared, *([self.suspect] if self.suspect and self.announced else [])]

    @property
    def is_open(self) -> bool:
        """Whether a merge is to blame for something that still lasts."""
        return bool(self.pull) and not self.recovered

    def as_told_to(self, merge: Merge) -> Self:
        """For the comment of one of the merges that were `told`. Without a `pull`, it takes the notice back."""
        if merge == self.suspect:
            return self
        return replace(self, suspect=merge, blame="other-merge" if self.pull else self.blame)


@dataclass(frozen=True, slots=True, kw_only=True)
class BranchShift(BranchChange):
    """Jobs of a base branch that became slower or faster."""

    kind: ShiftKind  # a recovery is a speed-up that undid a slowdown
    shift: Shift
    weekly_seconds: float = 0  # runner time gained in a week, at the present rate of runs
    is_fading: bool = False  # the latest runs are back at the old level, but too few to prove a recovery
    explanation: Explanation | None = None  # of the job that gained most

    @property
    def runs_after(self) -> int:
        return self.shift.runs_after

    def with_jobs(self, jobs: Sequence[ShiftedJob]) -> "BranchShift":
        return replace(self, shift=replace(self.shift, jobs=jobs))


@dataclass(frozen=True, slots=True, kw_only=True)
class LostArtifact(BranchChange):
    """An artifact that a base branch's runs always uploaded, and then no longer did."""

    kind: Literal["lost-artifact"] = "lost-artifact"
    name: str  # as it was last uploaded
    key: str  # that name without the parts that change from run to run
    usual_size: int
    runs_before: int
    runs_after: int


AnyChange = BranchShift | LostArtifact
