"""Finds each job of a run in earlier runs."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import groupby
from typing import Generic, Literal, NamedTuple, TypeVar

from bot.analysis.jobs.renames import CUT, Name, agree, agree_but_for_versions, pair_renamed, read_cell
from bot.analysis.matrix import MatrixCell, cells
from bot.model.identity import JobKey, job_keys, normalise_labels
from bot.model.options import MIN_BASELINE_RUNS
from bot.model.run import Job, Run

T = TypeVar("T")

# A value that changed more often than this, or changed back, is the axis of a matrix that is computed for each run.
MAX_FORMER_NAMES = 2


class PriorRuns(NamedTuple, Generic[T]):
    """Something about each kind of earlier run, oldest first."""

    baseline: T
    others: T  # the latest run of each other pull request
    stacked_on: T  # the runs of the pull request below this one
    earlier: T  # this pull request's earlier pushes


@dataclass(frozen=True, slots=True, eq=False)
class JobHistory:
    """A job, and what it was in each earlier run: None where the run did not have it."""

    job: Job
    key: JobKey
    cell: MatrixCell
    basis: Literal["own", "renamed", "ambiguous"]
    past: PriorRuns[Sequence[Job | None]]
    former_names: Sequence[str] = ()
    freed_seconds: float = 0  # of steps that it skipped, whose work its other steps may have taken over


class JobsOfRun:
    """The jobs of one run, by each thing that can identify them. Jobs that collide are None."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.names: list[Name] = [_identify(job.name, *job.labels) for job in run.jobs]
        self.by_name = index_unique(zip(self.names, run.jobs, strict=True))
        self._renamed: dict[str, dict[Name, Name]] = {}

    @cached_property
    def keys(self) -> dict[Name, JobKey]:
        return dict(zip(self.names, job_keys(self.run), strict=True))

    @cached_property
    def by_stable_name(self) -> dict[Name, Job | None]:
        return index_unique(((key.name, key.labels), self.by_name[name]) for name, key in self.keys.items())

    @cached_property
    def cells(self) -> dict[str, MatrixCell]:
        return cells(job.name for job in self.run.jobs)

    @cached_property
    def families(self) -> dict[str, list[Name]]:
        families = defaultdict(list)
        for name in self.by_name:
            families[read_cell(name[0]).family].append(name)
        return families

    def find_renamed(self, name: Name, now: "JobsOfRun") -> Job | None:
        """The job of this run that has become `name` in the run `now`."""
        family = read_cell(name[0]).family
        if family not in self._renamed:
            self._renamed[family] = pair_renamed(tuple(self.families.get(family, ())), tuple(now.families[family]))
        return self.by_name[old] if (old := self._renamed[family].get(name)) else None

    def find_by_stable_name(self, stable: Name) -> Job | None:
        """A number that gains a digit also moves the place where a long name is cut."""
        if stable in self.by_stable_name or CUT not in stable[0]:
            return self.by_stable_name.get(stable)
        alike = [job for old, job in self.by_stable_name.items() if old[1] == stable[1] and agree(old[0], stable[0])]
        return alike[0] if len(alike) == 1 else None


def match_jobs(run: Run, runs: PriorRuns[Sequence[Run]]) -> list[JobHistory]:
    """A history for every job of `run`, in an order that does not depend on theirs."""
    now, pools = JobsOfRun(run), PriorRuns(*([JobsOfRun(past) for past in pool] for pool in runs))
    seen = {name for index in [*pools.baseline, *pools.others] for name in index.by_name}
    keys = job_keys(run, known={JobKey(run.workflow_id, *name) for name in seen})
    histories = [_match_job(*each, now, pools) for each in zip(run.jobs, now.names, keys, strict=True)]
    return sorted(histories, key=lambda one: (one.job.name, one.key, one.job.seconds, one.job.conclusion, one.job.url))


def successes(jobs: Iterable[Job | None]) -> list[Job]:
    return [job for job in jobs if job and job.succeeded]


def index_unique(pairs: Iterable[tuple[T, Job | None]]) -> dict[T, Job | None]:
    found: dict[T, Job | None] = {}
    for key, job in pairs:
        found[key] = None if key in found else job
    return found


@lru_cache(maxsize=8192)  # all runs then share one tuple for a job, which spares the garbage collector
def _identify(name: str, *labels: str) -> Name:
    return name, normalise_labels(labels)


def _match_job(job: Job, name: Name, key: JobKey, now: JobsOfRun, pools: PriorRuns[list[JobsOfRun]]) -> JobHistory:
    cell = now.cells[job.name]
    if now.by_name[name] is None:
        return JobHistory(job, key, cell, "ambiguous", PriorRuns(*([None] * len(pool) for pool in pools)))
    past: PriorRuns[Sequence[Job | None]] = PriorRuns(*(_find_namesakes(name, now, pool) for pool in pools))
    # An acceptance may be from before a rename, even where the new name has enough history by now.
    lately = _find_former_names(name, now, [*pools.baseline[:1], *pools.earlier])
    is_short = len(successes([*past.baseline, *past.others])) < MIN_BASELINE_RUNS
    sources = pools.baseline if len(pools.baseline) >= MIN_BASELINE_RUNS else pools.baseline + pools.others
    if not (is_short and (former := _find_former_names(name, now, sources))):
        return JobHistory(job, key, cell, "own", past, lately)

    def find_formerly(index: JobsOfRun) -> Job | None:
        return next((found for old in former if (found := index.by_name.get((old, key.labels)))), None)

    bridged = (
        [found or find_formerly(index) for found, index in zip(jobs, pool, strict=True)]
        for jobs, pool in zip(past, pools, strict=True)
    )
    return JobHistory(job, key, cell, "renamed", PriorRuns(*bridged), sorted({*former, *lately}))


def _find_namesakes(name: Name, now: JobsOfRun, pool: list[JobsOfRun]) -> list[Job | None]:
    stable = now.keys[name].name, name[1]
    if stable == name or now.by_stable_name[stable] is None:
        return [index.by_name.get(name) for index in pool]
    return [index.by_name[name] if name in index.by_name else index.find_by_stable_name(stable) for index in pool]


def _find_former_names(name: Name, now: JobsOfRun, pool: list[JobsOfRun]) -> list[str]:
    """What the job was called before its matrix was edited."""
    if all(name in index.by_name for index in pool):
        return []
    seen = [past.name for index in pool if (past := index.by_name.get(name) or index.find_renamed(name, now))]
    former = [old for old, _ in groupby(seen) if old != name[0]]
    if len(former) > MAX_FORMER_NAMES or max(Counter(former).values(), default=0) > 1:
        return []
    # A lone job has no siblings to show that it is the same one, so only its version numbers may differ.
    has_siblings = any(other != name[0] for other, _ in now.families[read_cell(name[0]).family])
    return [old for old in former if old not in now.cells and (has_siblings or agree_but_for_versions(old, name[0]))]
