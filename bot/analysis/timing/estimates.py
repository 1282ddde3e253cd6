"""What a new cell of a matrix should take, going by its nearest siblings."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from statistics import median
from typing import NamedTuple

from bot.analysis.matrix import Cell, cells
from bot.analysis.timing.jobs import Judged
from bot.analysis.timing.shards import SHARD, shard_count
from bot.model.identity import normalise_labels
from bot.model.run import Job

Kind = tuple[str, tuple[str, ...]]  # family and runner labels


class Sibling(NamedTuple):
    cell: Cell
    seconds: float


def with_estimates(jobs: Sequence[Judged], removed: Sequence[Job]) -> list[Judged]:
    """An estimate is no verdict: a new platform may simply be slower. The job can still move with its group."""
    kept: dict[Kind, list[Sibling]] = defaultdict(list)
    gone: dict[Kind, list[Sibling]] = defaultdict(list)
    new: dict[Kind, list[Judged]] = defaultdict(list)
    for job in jobs:
        cell = job.track.cell
        if cell.values and job.timing.usual is not None:
            kept[cell.family, normalise_labels(job.track.job.labels)].append(Sibling(cell, job.timing.usual))
        elif cell.values and job.timing.basis == "none":
            new[cell.family, normalise_labels(job.track.job.labels)].append(job)
    named = cells(past.name for past in removed)
    for past in removed:
        gone[named[past.name].family, normalise_labels(past.labels)].append(Sibling(named[past.name], past.seconds))

    estimated = {}
    for kind, members in new.items():
        shards = shard_count(job.track.cell for job in members)
        for job in members:
            if (usual := _estimate(job.track.cell, shards, kept[kind], gone[kind])) is not None:
                estimated[job] = replace(job, timing=replace(job.timing, basis="estimate", usual=usual))
    return [estimated.get(job, job) for job in jobs]


def _estimate(cell: Cell, shards: int, kept: Sequence[Sibling], gone: Sequence[Sibling]) -> float | None:
    """Siblings that the edit removed count only where they are nearer than any that it kept."""
    values = set(cell.values)
    if gone and (former_shards := shard_count(sibling.cell for sibling in gone)) != shards:
        _, seconds = _nearest({value for value in values if not SHARD.fullmatch(value)}, gone)
        return seconds * former_shards / shards
    related = [sibling for sibling in gone if values.intersection(sibling.cell.values) or not sibling.cell.values]
    found = [_nearest(values, siblings) for siblings in (kept, related) if siblings]
    return max(found, key=lambda nearest: nearest[0])[1] if found else None


def _nearest(values: set[str], siblings: Sequence[Sibling]) -> tuple[int, float]:
    """How many of the values the nearest siblings have, and what those siblings take."""
    shared = [len(values.intersection(sibling.cell.values)) for sibling in siblings]
    most = max(shared)
    return most, median(sibling.seconds for sibling, count in zip(siblings, shared, strict=True) if count == most)
