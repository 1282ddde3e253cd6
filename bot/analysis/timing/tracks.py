"""Finds each job of a run in earlier runs."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import groupby
from typing import Literal, TypeVar

from bot.analysis.matrix import Cell, cells, varying
from bot.analysis.timing.shards import shard_count
from bot.model.identity import normalise_labels
from bot.model.names import stable_names
from bot.model.options import MIN_BASELINE_RUNS
from bot.model.run import Job, Run

K = TypeVar("K")
Key = tuple[str, tuple[str, ...]]  # name and runner labels
Place = tuple[str, tuple[str, ...], tuple[str, ...], int]  # family, the values that vary in it, runner labels, shards

# A constant that changed more often than this, or changed back, is the axis of a matrix that is computed for each run.
MOST_FORMER_NAMES = 2


@dataclass(frozen=True, slots=True, eq=False)
class Track:
    """A job, and what it was in each earlier run: None where the run did not have it."""

    job: Job
    cell: Cell
    basis: Literal["own", "renamed", "ambiguous"]
    baseline: Sequence[Job | None] = ()
    others: Sequence[Job | None] = ()
    previous: Job | None = None  # on the pull request's previous push
    order: Sequence[int] = ()  # of the baseline and the others together, by time

    @property
    def yardstick(self) -> list[Job]:
        """Its successes on the base branch or, where those are too few, on other pull requests as well."""
        if len(on_branch := successes(self.baseline)) >= MIN_BASELINE_RUNS:
            return on_branch
        both = [*self.baseline, *self.others]
        return successes(both[n] for n in self.order)


class Roll:
    """The jobs of one run, by each thing that can identify them. Jobs that collide are None."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._labels = {labels: normalise_labels(labels) for labels in {tuple(job.labels) for job in run.jobs}}
        self.by_name = _unique((self.key(job), job) for job in run.jobs)

    def key(self, job: Job) -> Key:
        return job.name, self._labels[tuple(job.labels)]

    @cached_property
    def stable(self) -> dict[str, str]:
        return stable_names((job.name for job in self.run.jobs), self.run)

    @cached_property
    def by_stable_name(self) -> dict[Key, Job | None]:
        return _unique(((self.stable[name], labels), job) for (name, labels), job in self.by_name.items())

    @cached_property
    def cells(self) -> dict[str, Cell]:
        return cells(job.name for job in self.run.jobs)

    @cached_property
    def places(self) -> dict[Key, Place]:
        families: dict[str, list[Key]] = defaultdict(list)
        for key in self.by_name:
            families[self.cells[key[0]].family].append(key)
        places = {}
        for family, keys in families.items():
            shards, values = _layout(tuple(self.cells[name] for name, _ in keys))
            for key, own in zip(keys, values, strict=True):
                places[key] = family, own, key[1], shards
        return places

    @cached_property
    def by_place(self) -> dict[Place, Job | None]:
        return _unique((self.places[key], job) for key, job in self.by_name.items())


def follow(run: Run, baseline: Sequence[Run], others: Sequence[Run], earlier: Sequence[Run]) -> list[Track]:
    """A track for every job of `run`, in an order that does not depend on theirs."""
    now = Roll(run)
    pools = [[Roll(past) for past in runs] for runs in (baseline, others, earlier[-1:])]
    jobs = sorted(run.jobs, key=lambda job: (now.key(job), job.seconds, job.conclusion, job.url))
    both = [*baseline, *others]
    order = sorted(range(len(both)), key=lambda n: both[n].started)
    return [_track(job, now, pools, order) for job in jobs]


def successes(jobs: Iterable[Job | None]) -> list[Job]:
    return [job for job in jobs if job and job.succeeded]


def _track(job: Job, now: Roll, pools: list[list[Roll]], order: list[int]) -> Track:
    key, cell = now.key(job), now.cells[job.name]
    if now.by_name[key] is None:
        return Track(job, cell, "ambiguous")
    baseline, others, earlier = (_namesakes(key, now, rolls) for rolls in pools)
    own = Track(job, cell, "own", baseline, others, next(iter(earlier), None), order)
    if len(own.yardstick) >= MIN_BASELINE_RUNS:
        return own
    former = _former_names(key, now, pools[0] if len(pools[0]) >= MIN_BASELINE_RUNS else pools[0] + pools[1])
    if not former:
        return own

    def formerly(roll: Roll) -> Job | None:
        return next((past for name in former if (past := roll.by_name.get((name, key[1])))), None)

    baseline, others, earlier = (
        [past or formerly(roll) for past, roll in zip(jobs, rolls, strict=True)]
        for jobs, rolls in zip((baseline, others, earlier), pools, strict=True)
    )
    return Track(job, cell, "renamed", baseline, others, next(iter(earlier), None), order)


def _namesakes(key: Key, now: Roll, rolls: list[Roll]) -> list[Job | None]:
    stable = now.stable[key[0]], key[1]
    if stable == key or now.by_stable_name[stable] is None:
        return [roll.by_name.get(key) for roll in rolls]
    return [roll.by_name[key] if key in roll.by_name else roll.by_stable_name.get(stable) for roll in rolls]


def _former_names(key: Key, now: Roll, rolls: list[Roll]) -> list[str]:
    """What the job was called before a value that its whole family shares was changed, added or dropped."""
    place = now.places[key]
    if now.by_place[place] is None:
        return []
    seen = [past.name for roll in rolls if (past := roll.by_place.get(place))]
    former = [name for name, _ in groupby(seen) if name != key[0]]
    if len(former) > MOST_FORMER_NAMES or max(Counter(former).values(), default=0) > 1:
        return []
    # A lone job has no siblings to show that it is the same one, so only its version numbers may differ.
    alone = not place[1]
    return [
        name
        for name in former
        if name not in now.cells and not (alone and re.sub(r"[\d.]+", "", name) != re.sub(r"[\d.]+", "", key[0]))
    ]


@lru_cache(maxsize=1024)  # a family looks the same in most runs of its history
def _layout(family: tuple[Cell, ...]) -> tuple[int, tuple[tuple[str, ...], ...]]:
    """Its number of shards, and the values that tell each of its cells apart."""
    return shard_count(family), tuple(tuple(value for _, value in own) for own in varying(family))


def _unique(pairs: Iterable[tuple[K, Job | None]]) -> dict[K, Job | None]:
    found: dict[K, Job | None] = {}
    for key, job in pairs:
        found[key] = None if key in found else job
    return found
