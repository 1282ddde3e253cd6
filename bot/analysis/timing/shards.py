"""Matrices that split one piece of work. With another number of shards, no job does what it did before."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from math import fsum, log
from typing import NamedTuple

from bot.analysis.matrix import Cell, cells
from bot.analysis.timing.noise import ln
from bot.model.run import Run

# `2`, `part2`, `2/8` or `shard 2 of 8`
SHARD = re.compile(r"\D*(\d{1,4})(?:\W*(?:/|of)\W*\d+)?\D*")


class Split(NamedTuple):
    shards: int
    jobs: int
    seconds: float


def shard_count(family: Iterable[Cell]) -> int:
    """The length of the longest axis that counts up from 0 or 1."""
    axes = defaultdict(set)
    for cell in family:
        for axis, value in enumerate(cell.values):
            axes[axis].add(value)
    return max((len(values) for values in axes.values() if _counts_up(values)), default=1)


def resharded(run: Run, latest: Sequence[Run]) -> set[str]:
    """Families whose work is split in another way than in one of the `latest` runs."""
    now = _splits(run)
    return {
        family
        for past in latest
        for family, then in _splits(past).items()
        if family in now and _same_work_split_anew(now[family], then)
    }


def _counts_up(values: set[str]) -> bool:
    numbers = sorted(int(match[1]) for value in values if (match := SHARD.fullmatch(value)))
    return any(numbers == list(range(first, first + len(values))) for first in (0, 1))


def _same_work_split_anew(now: Split, then: Split) -> bool:
    """The numbers may be no shards at all, so the total must have stayed put rather than follow the count of jobs."""
    return now.shards != then.shards and abs(ln(now.seconds) - ln(then.seconds)) < abs(log(now.jobs / then.jobs)) / 2


def _splits(run: Run) -> dict[str, Split]:
    named, families = cells(job.name for job in run.jobs), defaultdict(list)
    for job in run.jobs:
        families[named[job.name].family].append(job)
    return {
        family: Split(shard_count(named[job.name] for job in jobs), len(jobs), fsum(job.seconds for job in jobs))
        for family, jobs in families.items()
    }
