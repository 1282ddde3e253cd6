"""The sets of jobs that may move together, and which of them explain a run best."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import log
from statistics import median
from typing import Literal

import numpy as np

from bot.analysis.matrix import varying
from bot.analysis.timing.arrays import Floats
from bot.analysis.timing.series import MIN_SECONDS, Series
from bot.analysis.timing.usual import combine_series

MIN_JOBS = 3
# A group has moved only if this share of its jobs went along.
MIN_SHARE = 0.8
# Log ratios within this factor of each other may have one cause.
ALIKE = 1.5
# A group that spans families must explain the run clearly better than a family does.
SPANNING_HANDICAP = 0.85


@dataclass(frozen=True, slots=True, eq=False)
class Group:
    """The totals of several jobs, or one step in each of them."""

    family: str | None
    value: str | None  # the axis value that singles it out
    members: Sequence[Series]

    @property
    def step(self) -> str | None:
        return self.members[0].step

    @property
    def kind(self) -> Literal["step", "matrix", "other"]:
        """Most slowdowns of several jobs hit a matrix or a step. Most bad days hit a whole run or one platform."""
        return "other" if self.value else "step" if self.step else "matrix" if self.family else "other"

    def combine(self, table: Floats) -> Floats:
        """The group's own series, as log ratios to its members' usual durations."""
        members = select_long(self.members)
        residuals = table[:, [one.column for one in members]] - np.log([one.usual for one in members])
        return combine_series(residuals, np.array([one.spread for one in members]))


def list_groups(series: Sequence[Series]) -> list[Group]:
    """For totals and for each step: each family, each axis value within or across families, and the whole run."""
    by_step = defaultdict(list)
    for one in series:
        if one.history.job.succeeded:
            by_step[one.step].append(one)
    distinct: dict[frozenset[Series], Group] = {}
    for group in (group for same_step in by_step.values() for group in _list_candidates(same_step)):
        if len(select_long(group.members)) >= MIN_JOBS:
            distinct.setdefault(frozenset(group.members), group)
    return list(distinct.values())


def split_by_family(series: Sequence[Series]) -> dict[str, list[Series]]:
    families = defaultdict(list)
    for one in series:
        families[one.history.cell.family].append(one)
    return families


def select_long(members: Sequence[Series]) -> Sequence[Series]:
    """Short ones count only in a group of short ones, once most of those are short no more."""
    long = [one for one in members if one.usual >= MIN_SECONDS]
    if not members[0].step and 2 * len(long) < len(members) < 2 * sum(one.now >= MIN_SECONDS for one in members):
        return members
    return long


def find_moved(group: Group, members: Sequence[Series], log_ratio: float) -> list[Series]:
    """Those of `members` that moved with the group; none unless nearly all of them went along."""
    members = select_long(members) if members else []
    along = [
        one for one in members if one.log_ratio / log_ratio >= 0.5 or abs(log_ratio - one.log_ratio) <= 2 * one.spread
    ]
    # A steady member counts even if it moved much less. A noisy one must have come half way.
    moved = [one for one in members if one.log_ratio / log_ratio >= min(max(one.spread / abs(log_ratio), 0.1), 0.5)]
    if len(along) < MIN_SHARE * len(members) or len(moved) < max(MIN_JOBS, len(members) / 2):
        return []
    matrices = [family for family in split_by_family(members).values() if len(family) >= MIN_JOBS]
    if not (
        group.family
        or group.step
        or all(_is_alike(median(one.log_ratio for one in each), log_ratio) for each in matrices)
    ):
        return []
    return moved


def measure_fit(group: Group) -> float:
    """The squared change that one ratio for the whole group would account for. Bystanders dilute it."""
    members = select_long(group.members)
    explained = sum(one.log_ratio / one.spread**2 for one in members) ** 2 / sum(one.spread**-2 for one in members)
    return explained * (1 if group.family else SPANNING_HANDICAP)


def _is_alike(log_ratio: float, other: float) -> bool:
    return log_ratio / other > 0 and abs(log(log_ratio / other)) < log(ALIKE)


def _list_candidates(series: Sequence[Series]) -> Iterator[Group]:
    everywhere: dict[str, dict[Series, None]] = defaultdict(dict)
    for family, members in split_by_family(series).items():
        yield Group(family, None, members)
        slices = defaultdict(list)
        for one, places in zip(members, varying([one.history.cell for one in members]), strict=True):
            for axis, value in places:
                slices[axis, value].append(one)
                everywhere[value][one] = None
        yield from (Group(family, value, sharing) for (_, value), sharing in slices.items())
    yield Group(None, None, series)
    yield from (Group(None, value, list(sharing)) for value, sharing in everywhere.items())
