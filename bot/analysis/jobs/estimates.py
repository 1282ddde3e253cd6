"""What a new cell of a matrix should take, going by its nearest siblings."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from statistics import median
from typing import NamedTuple

from bot.analysis.jobs.shards import SHARD, count_shards
from bot.analysis.matrix import MatrixCell, cells
from bot.model.identity import normalise_labels
from bot.model.run import Job
from bot.model.timing import JobTiming

Kind = tuple[str, tuple[str, ...]]  # family and runner labels


class Sibling(NamedTuple):
    cell: MatrixCell
    seconds: float


def add_estimates(timings: Sequence[JobTiming], removed: Sequence[Job]) -> list[JobTiming]:
    """An estimate is no verdict: a new platform may simply be slower. The job can still move with its group."""
    kept: dict[Kind, list[Sibling]] = defaultdict(list)
    gone: dict[Kind, list[Sibling]] = defaultdict(list)
    new: dict[Kind, dict[int, MatrixCell]] = defaultdict(dict)
    for n, timing in enumerate(timings):
        cell, kind = MatrixCell(timing.family, tuple(timing.values)), (timing.family, timing.key.labels)
        if cell.values and timing.usual is not None:
            kept[kind].append(Sibling(cell, timing.usual))
        elif cell.values and timing.reason == "new-job":
            new[kind][n] = cell
    named = cells(past.name for past in removed)
    for past in removed:
        gone[named[past.name].family, normalise_labels(past.labels)].append(Sibling(named[past.name], past.seconds))

    estimated = list(timings)
    for kind, members in new.items():
        shards = count_shards(members.values())
        for n, cell in members.items():
            if (usual := _estimate(cell, shards, kept[kind], gone[kind])) is not None:
                estimated[n] = replace(timings[n], basis="estimate", usual=usual)
    return estimated


def _estimate(cell: MatrixCell, shards: int, kept: Sequence[Sibling], gone: Sequence[Sibling]) -> float | None:
    """Siblings that the edit removed count only where they are nearer than any that it kept."""
    values = set(cell.values)
    if gone and (former_shards := count_shards(sibling.cell for sibling in gone)) != shards:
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
