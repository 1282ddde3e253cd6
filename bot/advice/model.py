"""A piece of advice with its evidence, and the wait along the critical path."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from hashlib import blake2b
from typing import Literal

from bot.model.run import RunSummary

Kind = Literal["superseded", "duplicate", "shards", "split", "queue", "cache", "growth", "flaky", "timeout"]

TITLES: dict[Kind, str] = {
    "superseded": "Superseded runs",
    "duplicate": "Runs twice",
    "shards": "Uneven shards",
    "split": "Long test job",
    "queue": "Long queue",
    "cache": "Cache misses",
    "growth": "Step grew",
    "flaky": "Flaky cause",
    "timeout": "Hung job",
}
IDLE = "(no job: waiting for an approval, a re-run or a late start)"


@dataclass(frozen=True, slots=True, kw_only=True)
class Saving:
    """What a change would have saved on one commit."""

    run: RunSummary  # one that it would have changed
    runner_seconds: float
    wait_seconds: float
    waited: float | None  # None if nobody waited for it to turn green


@dataclass(frozen=True, slots=True, kw_only=True)
class Advice:
    kind: Kind
    subject: str  # what tells it from other advice of its kind
    workflows: Sequence[str]
    jobs: Sequence[str]
    problem: str  # Markdown, like `change`, in which a stranger's text has gone through render/text.py
    change: str
    snippet: str = ""  # lines to add to the workflow's file. None of it is a stranger's
    evidence: Sequence[Saving]  # newest first

    @property
    def id(self) -> str:
        return f"{self.kind}-{blake2b(self.subject.encode(errors='replace'), digest_size=6).hexdigest()}"

    @property
    def fenced_snippet(self) -> str:
        return self.snippet and f"```yaml\n{self.snippet}\n```"

    @property
    def runner_seconds(self) -> float:
        return sum(saving.runner_seconds for saving in self.evidence)

    @property
    def wait_seconds(self) -> float:
        return sum(saving.wait_seconds for saving in self.evidence)

    @property
    def seconds(self) -> float:
        """What it is ranked by: an hour of waiting counts as much as one of runner time."""
        return self.runner_seconds + self.wait_seconds

    @property
    def last_seen(self) -> datetime:
        return self.evidence[0].run.started


@dataclass(frozen=True, slots=True, kw_only=True)
class PathPart:
    """One job's share of the wait. The seconds are means over all commits, so the parts add up to the mean wait."""

    workflow: str
    job: str
    running_seconds: float
    queued_seconds: float
    commits: int  # on whose critical path it was
    start: float  # its mean time from the push, on those


@dataclass(frozen=True, slots=True)
class Waits:
    commits: int
    path: Sequence[PathPart]  # by their starts

    @property
    def mean_seconds(self) -> float | None:
        return sum(part.running_seconds + part.queued_seconds for part in self.path) if self.commits else None
