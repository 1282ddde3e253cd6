"""The sets of jobs that may move together, and that a row of the comment can name."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bot.analysis.matrix import varying
from bot.analysis.timing.jobs import Judged

LEAST_JOBS = 3


@dataclass(frozen=True, slots=True, eq=False)
class Group:
    family: str | None
    value: str | None
    members: Sequence[Judged]

    @property
    def kind(self) -> str:
        return "spanning" if not self.family else "slice" if self.value else "family"


def families(jobs: Sequence[Judged]) -> dict[str, list[Judged]]:
    found = defaultdict(list)
    for job in jobs:
        found[job.timing.family].append(job)
    return found


def groups(jobs: Sequence[Judged]) -> list[Group]:
    """Each family, each value on an axis of one, each value that several share, and the whole run."""
    distinct: dict[frozenset[Judged], Group] = {}
    for group in _candidates(jobs):
        if len(group.members) >= LEAST_JOBS:
            distinct.setdefault(frozenset(group.members), group)
    return list(distinct.values())


def _candidates(jobs: Sequence[Judged]) -> Iterator[Group]:
    everywhere: dict[str, dict[Judged, None]] = defaultdict(dict)
    for family, members in families(jobs).items():
        yield Group(family, None, members)
        slices = defaultdict(list)
        for job, places in zip(members, varying([job.track.cell for job in members]), strict=True):
            for axis, value in places:
                slices[axis, value].append(job)
                everywhere[value][job] = None
        yield from (Group(family, value, sharing) for (_, value), sharing in slices.items())
    yield Group(None, None, jobs)
    yield from (Group(None, value, list(sharing)) for value, sharing in everywhere.items())
