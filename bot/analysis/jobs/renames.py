"""Which cell of an edited matrix is which, although a value in its name has changed."""

import re
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from bot.analysis.jobs.shards import count_shards
from bot.analysis.matrix import MatrixCell, parse, varying

# A JobKey without its workflow: the baseline of a workflow whose file was moved has another id.
Name = tuple[str, tuple[str, ...]]
AxisValue = tuple[int, str]

# GitHub cuts a longer name to this length, with these dots at its end.
MAX_NAME_LENGTH, CUT = 100, "..."
VERSION = re.compile(r"\d+(?:\.\d+)*(?:[-.]?(?:a|b|rc|dev|alpha|beta)[.\d]*\b)?")


class Layout(NamedTuple):
    shards: int
    places: list[tuple[AxisValue, ...]]  # for each job, the values before any cut that tell it from its siblings
    tails: list[str]  # and the rest of its values


@lru_cache(maxsize=8192)
def read_cell(name: str) -> MatrixCell:
    """Without brackets, a name's numbers are its values. Long ones have no family that would survive a cut."""
    if (cell := parse(name)).values:
        return cell
    if len(name) > 0.9 * MAX_NAME_LENGTH:
        return MatrixCell(CUT, (name,))
    return MatrixCell(VERSION.sub("*", cell.family), tuple(VERSION.findall(cell.family)))


@lru_cache(maxsize=1024)  # a family looks the same in most runs of its history
def pair_renamed(old: tuple[Name, ...], new: tuple[Name, ...]) -> dict[Name, Name]:
    """The old name for each new one of a family, where that is unambiguous.

    A value that the whole family shares may have been changed, added or dropped, and a version on an axis bumped.
    """
    long = (read_cell(name).values for name, _ in (*old, *new) if len(name) >= MAX_NAME_LENGTH)
    cut = min((axis for values in long for axis, value in enumerate(values) if value.endswith(CUT)), default=None)
    before, after = _read_layout(old, cut), _read_layout(new, cut)
    if before.shards != after.shards:
        return {}
    bumps = _find_bumps(set(chain(*before.places)), set(chain(*after.places)))
    by_place: dict[tuple[tuple[str, ...], tuple[str, ...]], dict[Name, str]] = defaultdict(dict)
    for name, place, tail in zip(old, before.places, before.tails, strict=True):
        by_place[tuple(bumps.get(one, one[1]) for one in place), name[1]][name] = tail

    pairs = {}
    for name, place, tail in zip(new, after.places, after.tails, strict=True):
        tails = by_place[tuple(value for _, value in place), name[1]]
        fitting = [one for one in tails if agree(tails[one], tail)]
        fitting = fitting or [one for one in tails if agree_but_for_versions(tails[one], tail)]
        if len(fitting) == 1:
            pairs[name] = fitting[0]
    heirs = Counter(pairs.values())
    return {name: former for name, former in pairs.items() if heirs[former] == 1}


def agree(one: str, other: str) -> bool:
    """Whether two texts are the same as far as both can be read, before a cut and after it."""
    if CUT not in one and CUT not in other:
        return one == other
    starts = sorted((text.partition(CUT)[0].rstrip(" ,/:") for text in (one, other)), key=len)
    ends = sorted((text.rpartition(CUT)[2] for text in (one, other)), key=len)
    return starts[1].startswith(starts[0]) and ends[1].endswith(ends[0])


def agree_but_for_versions(one: str, other: str) -> bool:
    return agree(VERSION.sub("", one), VERSION.sub("", other))


def _read_layout(names: Sequence[Name], cut: int | None) -> Layout:
    """`cut` is the first axis on which any name is cut."""
    cells = [read_cell(name) for name, _ in names]
    heads = [MatrixCell(cell.family, cell.values[:cut]) for cell in cells]
    tails = [", ".join(cell.values[len(head.values) :]) for cell, head in zip(cells, heads, strict=True)]
    return Layout(count_shards(heads), varying(heads), tails)


def _find_bumps(old: set[AxisValue], new: set[AxisValue]) -> dict[AxisValue, str]:
    """The new value for each that was bumped: only its numbers changed, and it kept its rank on the axis.

    So where the oldest of several versions is dropped and a newest one added, that is a new cell.
    """
    kept, gone, added = (_list_versions(values) for values in (old & new, old - new, new - old))
    bumps: dict[AxisValue, str] = {}
    for (axis, shape), before in gone.items():
        after, stayed = added[axis, shape], list(map(_read_numbers, kept[axis, shape]))
        for rank in range(len(stayed) + 1):
            was, became = (
                [one for one in side if bisect(stayed, _read_numbers(one)) == rank] for side in (before, after)
            )
            if len(was) == len(became):
                bumps |= {(axis, value): bumped for value, bumped in zip(was, became, strict=True)}
    return bumps


def _list_versions(values: Iterable[AxisValue]) -> dict[AxisValue, list[str]]:
    """In ascending order, by axis and by the text around their numbers."""
    versions = defaultdict(list)
    for axis, value in sorted(values, key=lambda one: (_read_numbers(one[1]), one)):
        versions[axis, VERSION.sub("", value)].append(value)
    return versions


def _read_numbers(value: str) -> list[float]:
    return [float(digits) for digits in re.findall(r"\d+", value)]
