"""A matrix at a glance: its change along its two main axes."""

import re
from collections import defaultdict
from collections.abc import Sequence

from bot.model.timing import JobTiming, Timing
from bot.render.figures import percent_change
from bot.render.text import code, link, paragraphs, table

MOST_GRIDS, MOST_COLUMNS, MOST_ROWS = 4, 10, 32


def grids(timing: Timing, most_cells: int) -> str:
    """A grid for each of the families that gained the most time."""
    families: dict[tuple[str, int], list[JobTiming]] = defaultdict(list)
    for one in timing.jobs:
        if one.usual and len(one.values) >= 2:
            families[one.family, len(one.values)].append(one)
    culprits = {change.value for change in timing.changes if change.value}
    ranked = sorted(families.values(), key=lambda jobs: (-sum(map(_extra, jobs)), jobs[0].family))
    drawn = [grid for jobs in ranked if (grid := _grid(jobs, culprits, most_cells))]
    legend = "<sub>Bold is slower. A cell sums up its jobs, and links to the one that gained most.</sub>"
    return paragraphs(*drawn[:MOST_GRIDS], legend) if drawn else ""


def _grid(jobs: Sequence[JobTiming], culprits: set[str], most_cells: int) -> str:
    axes = _main_axes(jobs, culprits)
    if axes is None:
        return ""
    down, across = axes
    cells = defaultdict(list)
    for one in jobs:
        cells[one.values[down], one.values[across]].append(one)
    rows, columns = (sorted({cell[side] for cell in cells}, key=_natural) for side in (0, 1))
    if len(columns) > MOST_COLUMNS or len(rows) > MOST_ROWS or len(cells) > most_cells:
        return ""
    titles = [code(column, 24) for column in columns]
    body = ([code(row, 40), *(_cell(cells.get((row, column), ())) for column in columns)] for row in rows)
    return table([code(jobs[0].family, 60), *titles], body, figures=titles)


def _main_axes(jobs: Sequence[JobTiming], culprits: set[str]) -> tuple[int, int] | None:
    """The axis that a finding names, or else the longest, with the one that splits it most. The longer runs down."""
    values = [set(axis) for axis in zip(*(one.values for one in jobs), strict=True)]
    varying = [axis for axis in range(len(values)) if len(values[axis]) > 1]
    if len(varying) < 2:
        return None
    first = max(varying, key=lambda axis: (bool(values[axis] & culprits), len(values[axis])))
    varying.remove(first)
    second = max(varying, key=lambda axis: len({(one.values[first], one.values[axis]) for one in jobs}))
    return (first, second) if len(values[first]) >= len(values[second]) else (second, first)


def _cell(jobs: Sequence[JobTiming]) -> str:
    if not jobs:
        return ""
    change = percent_change(sum(one.job.seconds for one in jobs), sum(one.usual or 0 for one in jobs))
    slower = any(one.level == "slower" for one in jobs)
    return link(f"**{change}**" if slower else change, max(jobs, key=_extra).job.url)


def _extra(timing: JobTiming) -> float:
    return timing.job.seconds - (timing.usual or 0)


def _natural(value: str) -> tuple[str, str]:
    """Sorts 3.9 before 3.10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(12), value), value
