"""A repository's matrices as heat maps."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from bot.model.usage import JobUsage
from bot.render.html.cells import change_cell, duration_cell, failure_rate_cell, hours_cell
from bot.render.html.layout import HeatMap, HeatMaps, Link
from bot.render.html.location import Location
from bot.render.html.tables import Cell, Tone
from bot.web.dashboard.analysis.heat_map import MatrixGrid, lay_out_matrices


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
