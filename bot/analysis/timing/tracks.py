"""Finds each job of a run in earlier runs."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Literal, TypeVar

from bot.analysis.matrix import Cell, cells, varying
from bot.analysis.model import Job, Run
from bot.analysis.names import stable_names
from bot.analysis.options import LEAST_RUNS

K = TypeVar("K")
Key = tuple[str, tuple[str, ...]]  # name and runner labels
Place = tuple[str, tuple[str, ...], tuple[str, ...]]  # family, the values that vary within it, runner labels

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
    earlier: Sequence[Job | None] = ()


class Roll:
    """The jobs of one run, by each thing that can identify them. Jobs that collide are None."""

    def __init__(self, run: Run) -> None:
        self.run = run
        # Some runner providers put the run's id in a label.
        wanted = {tuple(job.labels) for job in run.jobs}
        stable = {label: label.replace(str(run.id), "#") if run.id > 9999 else label for ls in wanted for label in ls}
        self._labels = {labels: tuple(sorted(stable[label] for label in labels)) for labels in wanted}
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
        return {
            key: (family, tuple(value for _, value in own), key[1])
            for family, keys in families.items()
            for key, own in zip(keys, varying([self.cells[name] for name, _ in keys]), strict=True)
        }

    @cached_property
    def by_place(self) -> dict[Place, Job | None]:
        return _unique((self.places[key], job) for key, job in self.by_name.items())


def follow(run: Run, baseline: Sequence[Run], others: Sequence[Run], earlier: Sequence[Run]) -> list[Track]:
    """A track for every job of `run`, in an order that does not depend on theirs."""
    now = Roll(run)
    pools = [[Roll(past) for past in runs] for runs in (baseline, others, earlier)]
    jobs = sorted(run.jobs, key=lambda job: (now.key(job), job.seconds, job.conclusion, job.url))
    return [_track(job, now, *pools) for job in jobs]


def successes(jobs: Iterable[Job | None]) -> list[Job]:
    return [job for job in jobs if job and job.succeeded]


def _track(job: Job, now: Roll, baseline: list[Roll], others: list[Roll], earlier: list[Roll]) -> Track:
    key, cell = now.key(job), now.cells[job.name]
    if now.by_name[key] is None:
        return Track(job, cell, "ambiguous")
    found = [_namesakes(key, now, rolls) for rolls in (baseline, others, earlier)]
    yardstick, own = (baseline, found[0]) if len(baseline) >= LEAST_RUNS else (baseline + others, found[0] + found[1])
    if len(successes(own)) >= LEAST_RUNS or not (former := _former_names(key, now, yardstick)):
        return Track(job, cell, "own", *found)

    def formerly(roll: Roll) -> Job | None:
        return next((past for name in former if (past := roll.by_name.get((name, key[1])))), None)

    bridged = [
        [past or formerly(roll) for past, roll in zip(jobs, rolls, strict=True)]
        for jobs, rolls in zip(found, (baseline, others, earlier), strict=True)
    ]
    return Track(job, cell, "renamed", *bridged)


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


def _unique(pairs: Iterable[tuple[K, Job | None]]) -> dict[K, Job | None]:
    found: dict[K, Job | None] = {}
    for key, job in pairs:
        found[key] = None if key in found else job
    return found
