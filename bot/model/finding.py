"""The one record of something to tell, whatever its kind, and what is remembered when a maintainer accepts it."""

from collections.abc import Hashable, Sequence
from dataclasses import KW_ONLY, dataclass
from math import inf
from typing import Any, Generic, Literal, TypeVar

from bot.model.run import RunSummary

E = TypeVar("E", covariant=True)

# Whose it is: the author's, there without the pull request too, or a matter of chance.
Owner = Literal["author", "inherited", "flaky"]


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
class Subject:
    """A job, an error or an artifact that a finding is about, and how large it is now."""

    kind: str  # "job", "added", "test", "error", or "artifact-" and the artifact's problem
    name: str  # a stable name, or an error's message: fingerprints are free to change, and this gets stored
    amount: float  # seconds, times or bytes
    _: KW_ONLY
    # The rest is about a job. Entries stored without labels fit a job on any runner.
    labels: tuple[str, ...] | None = None
    former_names: tuple[str, ...] = ()
    step: str | None = None  # the step that took the time, and its seconds
    step_amount: float = 0


@dataclass(frozen=True, slots=True)
class Accepted(Subject):
    """It is stored for good, so a new field needs a default."""

    by: str
    reason: str = ""  # in that person's words
    finding: str = ""  # the key of the finding that it was a subject of


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding(Generic[E]):
    kind: str  # such as "failure" or "slowdown"
    key: str  # what it is about, the same from push to push
    size: float  # seconds, jobs, times or bytes. It ranks the findings of one kind
    owner: Owner = "author"
    reason: str
    evidence: E  # the kind's own record, with its links
    run: RunSummary | None = None  # None if it is about the whole commit
    source: Source | None = None  # what that run was compared with

    counts_as: str = ""  # the marker's key
    counted: Sequence[Hashable] = ()  # what it adds there. What two findings share counts once
    opens_comment: bool = True
    part_of: str | None = None  # the key of a failure that says the same, so that this is not told twice

    subjects: Sequence[Subject] = ()  # what `accept` remembers. Without any, it cannot be accepted
    tolerance: float = inf  # it returns at this multiple of the accepted amount
    accepted: Accepted | None = None

    @property
    def is_open(self) -> bool:
        return self.owner == "author" and not self.accepted

    @property
    def workflow_id(self) -> int:
        return self.run.workflow_id if self.run else 0


AnyFinding = Finding[Any]
