"""A repository's matrices as heat maps."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from bot.analysis.matrix import cells
from bot.model.usage import JobUsage
from bot.web.dashboard.layout import HeatMap, HeatMaps, Link, Location
from bot.web.dashboard.tables import Cell, Tone, change_cell, duration_cell, failure_rate_cell, hours_cell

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


@dataclass(frozen=True, slots=True)
class Measure:
    label: str
    cell: Callable[[JobUsage], Cell]
    # For a measure that is good or bad: the least value that gets the deepest colour, so that noise stays pale.
    full_scale: float | None = None


MEASURES = {
    "": Measure("Usually", lambda job: duration_cell(job.usual_seconds)),
    "change": Measure("Change", lambda job: change_cell(job.usual_seconds, job.previous_usual_seconds), 30),
    "failures": Measure("Failed", lambda job: failure_rate_cell(job.usage), 20),
    "time": Measure("Runner time", lambda job: hours_cell(job.usage.seconds)),
}


def build_heat_maps(jobs: Sequence[JobUsage], at: Location) -> list[HeatMaps]:
    """One block for all matrices, or none."""
    maps = [_colour_grid(grid, MEASURES[at.heat], at) for grid in lay_out_matrices(jobs)]
    measures = [
        Link(measure.label, f"{replace(at, heat=name).url()}#matrices", is_current=name == at.heat)
        for name, measure in MEASURES.items()
    ]
    return [HeatMaps(maps, measures)] if maps else []


def _colour_grid(grid: MatrixGrid, measure: Measure, at: Location) -> HeatMap:
    sizes = [abs(value) for job in grid.jobs.values() if (value := measure.cell(job).value) is not None] or [0]
    # A difference of a few percent between the shortest and the longest job must not span the whole scale.
    low = 0 if measure.full_scale else min(min(sizes), 0.7 * max(sizes))
    high = max(*sizes, measure.full_scale or 1)

    def colour(job: JobUsage) -> Cell:
        cell = measure.cell(job)
        value = cell.value or 0
        tone: Tone = "" if not measure.full_scale else "bad" if value > 0 else "good"
        depth = max(abs(value) - low, 0) / (high - low)
        return Cell(cell.text or "–", url=at.job_url(job.series), tone=tone, full_text=job.name, bar=depth)

    rows = [
        (row, [colour(grid.jobs[row, column]) if (row, column) in grid.jobs else None for column in grid.columns])
        for row in grid.rows
    ]
    return HeatMap(f"{grid.workflow} / {grid.family}, {len(grid.jobs):,} jobs", grid.columns, rows)
