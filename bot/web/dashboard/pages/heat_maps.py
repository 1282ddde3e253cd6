"""A repository's matrices as heat maps."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from itertools import pairwise

from bot.analysis.matrix import cells
from bot.model.usage import JobUsage
from bot.render.text import join_with_dots
from bot.web.dashboard.layout import HeatMap, HeatMaps, Link, Location
from bot.web.dashboard.tables import Cell, Tone, change_cell, duration_cell, failure_rate_cell, hours_cell

MIN_JOBS, MAX_COLUMNS = 4, 12


@dataclass(frozen=True, slots=True)
class MatrixGrid:
    workflow_id: int
    workflow: str
    family: str
    rows: Sequence[tuple[str, ...]]
    columns: Sequence[str]
    jobs: Mapping[tuple[tuple[str, ...], str], JobUsage]  # by row and column


def find_dropped_jobs(jobs: Sequence[JobUsage], days: Iterable[tuple[int, date, bool]]) -> dict[int, date]:
    """By series, the last day of each job that its workflow no longer runs.

    `days` holds each series, each day on which it ran, and whether on the default branch. That branch decides where
    it can, since an old pull request still runs the old matrix.
    """
    workflows = {job.series: job.workflow_id for job in jobs}
    of_job: dict[tuple[int, bool], set[date]] = defaultdict(set)
    of_workflow: dict[tuple[int | None, bool], set[date]] = defaultdict(set)
    for series, day, on_default in days:
        for only_default in {False, on_default}:
            of_job[series, only_default].add(day)
            of_workflow[workflows.get(series), only_default].add(day)
    return {
        series: max(of_job[series, False])
        for series, workflow in workflows.items()
        for only_default in [(series, True) in of_job]
        if _has_stopped(of_job[series, only_default], of_workflow[workflow, only_default])
    }


def _has_stopped(own: set[date], of_workflow: set[date]) -> bool:
    """A nightly or weekly job sits out runs too, so it must have missed over twice as many days as it ever did."""
    if not own or own == of_workflow:
        return False
    ran = [index for index, day in enumerate(sorted(of_workflow)) if day in own]
    longest_pause = max((later - earlier - 1 for earlier, later in pairwise(ran)), default=0)
    due = max(own) + timedelta(days=1)  # which may not be over
    return sum(day > due for day in of_workflow) > 2 * longest_pause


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
    return MatrixGrid(
        jobs[0].workflow_id,
        jobs[0].workflow,
        family,
        rows,
        sorted({column for _, column in grid}, key=_natural_order),
        grid,
    )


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


def build_heat_maps(jobs: Sequence[JobUsage], dropped: Mapping[int, date], at: Location) -> list[HeatMaps]:
    """One block for all matrices as they are today, or none."""
    current = [job for job in jobs if job.series not in dropped]
    maps = [_colour_grid(grid, MEASURES[at.heat], at) for grid in lay_out_matrices(current)]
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
        (
            join_with_dots(*row),
            [colour(grid.jobs[row, column]) if (row, column) in grid.jobs else None for column in grid.columns],
        )
        for row in grid.rows
    ]
    return HeatMap(
        f"{grid.workflow_id}/{grid.family}",
        f"{grid.workflow} / {grid.family}, {len(grid.jobs):,} jobs",
        grid.columns,
        rows,
    )
