"""Matrices that split one piece of work into shards, between which the work can move."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from math import fsum, log
from string import ascii_lowercase
from typing import NamedTuple

from bot.analysis.matrix import MatrixCell, parse_with_numbers
from bot.model.run import Run

# `2`, `part2`, `2/8` or `shard 2 of 8`
SHARD = re.compile(r"\D*(\d{1,4})(?:\W*(?:/|of)\W*\d+)?\D*")
# `b` or `group-B`
LETTERED_SHARD = re.compile(r"(?:.*[\W_])?([A-Za-z])")
# Shards that are not counted: `shard (frontend)`, or a range of the alphabet such as `a-f`
SPLIT = re.compile(r"shard|split|chunk|partition|\b[a-z]-[a-z]\b", re.IGNORECASE)


class Split(NamedTuple):
    shards: int
    names: list[str]
    seconds: float


def count_shards(family: Iterable[MatrixCell]) -> int:
    """The length of the longest axis that counts up from 0, 1 or A."""
    return max((len(values) for values in _list_axes(family).values() if _counts_up(values)), default=1)


def find_shard_sets(names: Iterable[str]) -> dict[str, MatrixCell]:
    """For the name of each shard, the cell that it shares with the other parts of the same work."""
    families: dict[str, dict[str, MatrixCell]] = defaultdict(dict)
    for name in names:
        cell = parse_with_numbers(name)
        families[cell.family][name] = cell
    sets = {}
    for family, members in families.items():
        axes = {axis: values for axis, values in _list_axes(members.values()).items() if len(values) > 1}
        splits = [axis for axis, values in axes.items() if _counts_up(values) or all(map(SPLIT.search, values))]
        if splits or SPLIT.search(family):
            split = max(splits or axes, key=lambda axis: (len(axes[axis]), axis), default=0)
            for name, cell in members.items():
                sets[name] = MatrixCell(family, cell.values[:split] + cell.values[split + 1 :])
    return sets


def find_resharded_jobs(run: Run, earlier: Sequence[Run]) -> set[str]:
    """The names of jobs whose family's work is split in another way than in one of the `earlier` runs."""
    names = {job.name for job in run.jobs}
    different = [past for past in earlier if {job.name for job in past.jobs} != names]
    now = _read_splits(run) if different else {}
    return {
        name
        for past in different
        for family, then in _read_splits(past).items()
        if family in now and _is_split_anew(now[family], then)
        for name in now[family].names
    }


def _list_axes(family: Iterable[MatrixCell]) -> dict[int, set[str]]:
    axes = defaultdict(set)
    for cell in family:
        for axis, value in enumerate(cell.values):
            axes[axis].add(value)
    return axes


def _counts_up(values: set[str]) -> bool:
    numbers = sorted(int(match[1]) for value in values if (match := SHARD.fullmatch(value)))
    letters = "".join(sorted(match[1].lower() for value in values if (match := LETTERED_SHARD.fullmatch(value))))
    is_lettered = len(letters) == len(values) and ascii_lowercase.startswith(letters)
    return is_lettered or any(numbers == list(range(first, first + len(values))) for first in (0, 1))


def _is_split_anew(now: Split, then: Split) -> bool:
    """The numbers may be no shards at all. Then each job takes as long as before, and the total follows their count."""
    count, total = log(len(now.names) / len(then.names)), log(max(now.seconds, 1) / max(then.seconds, 1))
    same_work = abs(total) < abs(count) / 2
    less_work_in_longer_shards = count + log(1.1) < total < 0
    return now.shards != then.shards and (same_work or less_work_in_longer_shards)


def _read_splits(run: Run) -> dict[str, Split]:
    families = defaultdict(list)
    for job in run.unskipped_jobs:
        families[parse_with_numbers(job.name).family].append(job)
    return {
        family: Split(
            count_shards(parse_with_numbers(job.name) for job in jobs),
            [job.name for job in jobs],
            fsum(job.seconds for job in jobs),
        )
        for family, jobs in families.items()
    }
