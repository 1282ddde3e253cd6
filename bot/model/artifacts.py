"""What a comparison found about artifacts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from bot.model.run import Artifact

ArtifactProblem = Literal[
    "expired",  # before the run was collected
    "lapsed",  # it expired since then, which is routine
    "missing",
    "grown",
    "shrunk",
    "large",  # and new
    "oversized",  # over its limit in the settings
    "required",  # by the settings, and absent. Its name is their pattern
]

# Why an artifact's size, or its absence, could not be judged.
ArtifactDoubt = Literal[
    "too-few-copies",
    "not-always",  # a few runs of the baseline lack it too
    "uploader-idle",  # a job that may upload it did not do its usual work
    "renamed",  # another artifact may be this one
    "unlisted",  # GitHub's listing is incomplete, or would hide it as expired
    "leftover",  # a failed attempt uploaded it
    "run-failed",
    "running",  # a workflow that has not finished may yet upload it
]


@dataclass(frozen=True, slots=True, kw_only=True)
class ArtifactState:
    artifact: Artifact  # for an absent one, the baseline's latest copy
    key: str = ""  # its stable name, under which it is accepted: `packages-#` for `packages-512`
    problem: ArtifactProblem | None = None
    doubt: ArtifactDoubt | None = None
    absent: bool = False  # the baseline has it, and this run does not
    new: bool = False  # the other way round
    usual_size: int | None = None
    history: Sequence[int] = ()  # sizes, oldest first
    out_of: int = 0  # how many runs could have added to the history
    limit: int | None = None  # that an oversized one is over
    # The problem that it would have, but for other runs that have the same.
    excused: ArtifactProblem | None = None
    shared_with: Literal["others", "baseline", "stacked_on"] | None = None  # whose, if it may once have been a finding
    digest: Literal["same", "changed"] | None = None  # "changed" only where the baseline's is stable
    identical_to: str | None = None  # another of the run's artifacts
    baseline_expired: bool = False

    @property
    def differs(self) -> bool:
        """Whether it is gone, new, or of a size beyond those of its history."""
        in_range = not self.history or min(self.history) <= self.artifact.size <= max(self.history)
        return self.absent or self.new or not in_range
