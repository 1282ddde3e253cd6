"""The sets of jobs that may move together, and which of them explain a run best."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from math import copysign
from statistics import median
from typing import Literal

import numpy as np

from bot.analysis.jobs.matching import JobHistory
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
# A member that came less than half way is named only if it is this far outside its own noise.
CLEAR_SPREADS = 2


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
    list_slices = cache(_list_slices)  # most steps are in the same jobs
    for same_step in by_step.values():
        for family, value, positions in list_slices(tuple(one.history for one in same_step)):
            members = [same_step[n] for n in positions]
            if len(select_long(members)) >= MIN_JOBS:
                distinct.setdefault(frozenset(members), Group(family, value, members))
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
    along = sum(_went_along(one, log_ratio) for one in members)
    moved = [one for one in members if _has_moved(one, log_ratio, 1)]
    if along < MIN_SHARE * len(members) or len(moved) < max(MIN_JOBS, len(members) / 2):
        return []
    if group.family or group.step:
        return moved
    matrices = [family for family in split_by_family(members).values() if len(family) >= MIN_JOBS]
    return moved if all(_is_alike(each, log_ratio) for each in matrices) else []


def drop_bystanders(
    group: Group, moved: Sequence[Series], log_ratio: float, steps: Mapping[JobHistory, Sequence[Series]]
) -> list[Series]:
    """Without the members that only their own noise took along. `steps` has the series of each job's steps.

    Where one step explains a group of totals, a job that did not gain there has no part in it, unless the jobs of
    that kind moved as a group too.
    """
    clear = [one for one in moved if _has_moved(one, log_ratio, CLEAR_SPREADS)]
    if group.step:
        return clear
    by_step: dict[str | None, dict[Series, float]] = defaultdict(dict)
    for total in clear:
        for one in steps.get(total.history, ()):
            if _has_moved(one, log_ratio, CLEAR_SPREADS):
                by_step[one.step][total] = abs(one.gain)
    gains = max(by_step.values(), key=lambda gains: sum(gains.values()), default={})
    if len(gains) < max(MIN_JOBS, len(clear) / 2) or 2 * sum(gains.values()) < abs(sum(one.gain for one in clear)):
        return clear
    rest = [one for one in select_long(group.members) if one not in gains]
    if find_moved(group, rest, log_ratio) and _is_alike(rest, log_ratio):
        return clear
    return [one for one in clear if one in gains]


def measure_fit(group: Group) -> float:
    """The squared change that one ratio for the whole group would account for. Bystanders dilute it."""
    members = select_long(group.members)
    explained = sum(one.log_ratio / one.spread**2 for one in members) ** 2 / sum(one.spread**-2 for one in members)
    return explained * (1 if group.family else SPANNING_HANDICAP)


def _went_along(one: Series, log_ratio: float) -> bool:
    """It came half of the way, or its noise may hide the move. Noise does not excuse a move the other way."""
    own, whole = one.log_ratio * copysign(1, log_ratio), abs(log_ratio)
    return own >= min(whole / 2, max(whole - 2 * one.spread, -one.spread))


def _has_moved(one: Series, log_ratio: float, spreads: float) -> bool:
    """It came half of the way or, if it is steady, a tenth of it and that many spreads."""
    return one.log_ratio / log_ratio >= min(max(spreads * one.spread / abs(log_ratio), 0.1), 0.5)


def _is_alike(members: Sequence[Series], log_ratio: float) -> bool:
    return 1 / ALIKE < median(one.log_ratio for one in members) / log_ratio < ALIKE


def _list_slices(jobs: Sequence[JobHistory]) -> list[tuple[str | None, str | None, Collection[int]]]:
    """The family, the value and the positions in `jobs` of each possible group."""
    families = defaultdict(list)
    for n, job in enumerate(jobs):
        families[job.cell.family].append(n)
    found: list[tuple[str | None, str | None, Collection[int]]] = []
    everywhere: dict[str, dict[int, None]] = defaultdict(dict)
    for family, members in families.items():
        slices = defaultdict(list)
        for n, places in zip(members, varying([jobs[n].cell for n in members]), strict=True):
            for axis, value in places:
                slices[axis, value].append(n)
                everywhere[value][n] = None
        found += [(family, None, members), *((family, value, sharing) for (_, value), sharing in slices.items())]
    return [*found, (None, None, range(len(jobs))), *((None, value, sharing) for value, sharing in everywhere.items())]
