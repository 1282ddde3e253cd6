"""Lays the jobs of a matrix out on a grid, by its axes."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bot.analysis.matrix import cells
from bot.model.usage import JobUsage

MIN_JOBS, MAX_COLUMNS = 4, 12


@dataclass(frozen=True, slots=True)
class MatrixGrid:
    workflow: str
    family: str
    rows: Sequence[tuple[str, ...]]
    columns: Sequence[str]
    jobs: Mapping[tuple[tuple[str, ...], str], JobUsage]  # by row and column


def lay_out_matrices(jobs: Sequence[JobUsage]) -> list[MatrixGrid]:
    """In the order of their first jobs."""
    places = cells(job.name for job in jobs)
    families = defaultdict(list)
    for job in jobs:
        if places[job.name].values:
            families[job.workflow_id, places[job.name].family].append(job)
    return [
        _lay_out(family, members, [places[job.name].values for job in members])
        for (_, family), members in families.items()
        if len(members) >= MIN_JOBS
    ]


def _lay_out(family: str, jobs: Sequence[JobUsage], values: Sequence[tuple[str, ...]]) -> MatrixGrid:
    longest = max(map(len, values))
    places = [(*own, *[""] * (longest - len(own))) for own in values]  # GitHub leaves empty values out of a name
    if len(set(places)) < len(places):  # namesakes differ in their runners
        places = [(*place, ", ".join(job.labels)) for place, job in zip(places, jobs, strict=True)]

    sizes = [len(set(axis)) for axis in zip(*places, strict=True)]
    varying = [axis for axis, size in enumerate(sizes) if size > 1]
    across = max((axis for axis in varying if sizes[axis] <= MAX_COLUMNS), key=sizes.__getitem__, default=None)
    grid = {
        (tuple(place[axis] for axis in varying if axis != across), "" if across is None else place[across]): job
        for place, job in zip(places, jobs, strict=True)
    }
    rows = sorted({row for row, _ in grid}, key=lambda row: list(map(_natural_order, row)))
    return MatrixGrid(jobs[0].workflow, family, rows, sorted({column for _, column in grid}, key=_natural_order), grid)


def _natural_order(value: str) -> str:
    """So that 3.9 comes before 3.10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(12), value)
