"""A run's slowdowns and failures in a form that can be looked for in other runs, and what those runs showed."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from bot.model.identity import JobKey
from bot.model.run import ExecutionId


@dataclass(frozen=True, slots=True, kw_only=True)
class AffectedJob:
    key: JobKey
    execution: ExecutionId
    # For a slowdown: the seconds of this step, or of the whole job.
    step: str | None = None
    usual: float = 0
    now: float = 0
    is_slower_alone: bool = False  # and not only as a member of a group


@dataclass(frozen=True, slots=True, kw_only=True)
class Symptom:
    """Jobs that are slower together, or that failed with the same faults. It is stored as JSON."""

    key: str  # shared by the symptoms of one incident
    text: str
    seen: datetime
    jobs: Sequence[AffectedJob]
    faults: Sequence[str] = ()  # fingerprints; none for a slowdown
    is_external: bool = False  # the failure names something outside the repository, such as a package registry
    is_about_pull: bool = False  # it names what each author supplies, such as a title or a changelog entry


@dataclass(frozen=True, slots=True, kw_only=True)
class Elsewhere:
    """Runs without this pull request's change that had the same symptom at about the same time."""

    on_branch: bool = False  # one is of the base branch
    pulls: int = 0  # other pull requests in this repository
    in_other_repositories: int = 0  # pull requests too. Only counted, since they may be private
    url: str = ""  # of one such job in this repository
    runs: Sequence[int] = ()  # the ids of those in this repository


@dataclass(frozen=True, slots=True, kw_only=True)
class Assessment:
    """What the runs around a symptom say about it."""

    symptom: Symptom
    elsewhere: Elsewhere | None = None  # None if it stays the author's
    excused: Sequence[ExecutionId] = ()
    cleared: datetime | None = None  # when a later run first ran the jobs without it


@dataclass(frozen=True, slots=True, kw_only=True)
class StoredSymptom(Assessment):
    repository: int
    pull: int
    author: str
    run: int
    attempt: int
    position: int  # among that attempt's symptoms


@dataclass(frozen=True, slots=True, kw_only=True)
class Incident:
    """One symptom that several authors had at the same time."""

    id: str
    cause: str
    pulls: int
    repositories: Sequence[int]
    began: datetime
    ended: datetime | None
