"""Each test's totals over a period, and its history run by run."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import isnan
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from bot.model.period import Period
from bot.model.run import RunSummary
from bot.store import runs
from bot.store.database import Connection
from bot.store.repositories import workflow_names
from bot.store.schema import Scope
from bot.test_reports import store
from bot.test_reports.encoding import Indices, NameList, decode_tests, pack, unpack
from bot.test_reports.report import FLAKY, PASSED, Origin
from bot.test_reports.slower import median_of_columns

USUAL_RUNS, HISTORY_RUNS = 15, 100

Order = Literal["slowest", "flakiest", "failures"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Totals:
    """Of one test. A run counts once, however many of its jobs and attempts ran the test."""

    workflow_id: int
    workflow: str
    name: str
    runs: int
    failures: int
    flaky_runs: int
    usual_seconds: float | None


@dataclass(frozen=True, slots=True)
class Execution:
    run: RunSummary
    origin: Origin
    outcome: int
    seconds: float | None
    message: str


@dataclass
class Sums:
    """Over a list of names."""

    counts: NDArray[np.uint32]  # three rows: runs, those with a failure, and those in which it was flaky
    seconds: NDArray[np.float32]  # when it last passed

    @classmethod
    def zero(cls, size: int) -> Self:
        return cls(np.zeros((3, size), np.uint32), np.full(size, np.nan, np.float32))

    @classmethod
    def of_run(cls, reports: Sequence[store.StoredReport]) -> Self:
        """Where several jobs ran a test, its seconds are the slowest one's."""
        decoded = [decode_tests(report.tests) for report in reports if report.generation]
        sums = cls.zero(max((int(indices[-1]) + 1 for indices, _, _ in decoded), default=0))
        for indices, outcomes, seconds in decoded:
            for row, happened in enumerate([outcomes >= PASSED, outcomes >= FLAKY, outcomes == FLAKY]):
                sums.counts[row, indices[happened]] = 1
            sums.seconds[indices] = np.fmax(sums.seconds[indices], np.where(outcomes == PASSED, seconds, np.nan))
        return sums

    @classmethod
    def decode(cls, encoded: bytes) -> Self:
        *counts, seconds = unpack(encoded, "<u4", "<u4", "<u4", "<f2")
        return cls(np.array(counts), seconds.astype(np.float32))

    def encode(self) -> bytes:
        return pack(*self.counts.astype("<u4"), self.seconds.astype("<f2"))

    def add(self, later: "Sums") -> None:
        size = len(later.seconds)
        if (more := size - len(self.seconds)) > 0:
            self.counts = np.pad(self.counts, ((0, 0), (0, more)))
            self.seconds = np.pad(self.seconds, (0, more), constant_values=np.nan)
        self.counts[:, :size] += later.counts
        np.copyto(self.seconds[:size], later.seconds, where=np.isfinite(later.seconds))

    def moved(self, places: Indices | None, size: int) -> "Sums":
        """Over another list, in which its names are at these places, or at the same ones."""
        moved, count = Sums.zero(size), min(len(self.seconds), size if places is None else len(places))
        target = slice(count) if places is None else places[:count]
        moved.counts[:, target], moved.seconds[target] = self.counts[:, :count], self.seconds[:count]
        return moved


def sum_day(connection: Connection, scope: Scope, day: store.Day) -> Sums:
    if stored := store.load_totals(connection, scope, day):
        return Sums.decode(stored)
    sums = Sums.zero(0)
    for run in store.runs_of_day(connection, scope, day):
        sums.add(Sums.of_run([one for one in store.of_run(connection, scope, run) if one.generation == day.generation]))
    return sums


class Suites:
    """A repository's tests that ran in a period, and whose names hold `search` in any case."""

    def __init__(self, connection: Connection, scope: Scope, period: Period, search: str = "") -> None:
        by_workflow = defaultdict(list)
        for day in store.list_days(connection, scope, period):
            by_workflow[day.workflow_id].append(day)
        parts = [_sum_workflow(connection, scope, days, period) for days in by_workflow.values()]
        self._workflows = workflow_names(connection, scope)
        self._ids = np.repeat(list(by_workflow), [len(names) for names, _ in parts])
        self._names = np.concatenate([np.empty(0, object), *(names for names, _ in parts)])
        self._counts = np.hstack([np.empty((3, 0), np.int64), *(sums.counts for _, sums in parts)])
        self._usual = np.concatenate([np.empty(0), *(sums.seconds for _, sums in parts)])
        self._found = np.flatnonzero(self._counts[0])
        if wanted := search.strip().casefold():
            self._found = self._found[np.array([wanted in name.casefold() for name in self._names[self._found]], bool)]

    def __len__(self) -> int:
        return len(self._found)

    def rank(self, order: Order) -> Indices:
        (_, failures, flaky), usual = self._counts, np.nan_to_num(self._usual, nan=-1)
        keys = {"slowest": [usual], "flakiest": [usual, failures, flaky], "failures": [usual, failures]}[order]
        return self._found[np.lexsort([-key[self._found] for key in keys])]

    def describe(self, indices: Indices) -> list[Totals]:
        return [
            Totals(
                workflow_id=int(self._ids[index]),
                workflow=self._workflows.get(int(self._ids[index]), ""),
                name=self._names[index],
                runs=int(self._counts[0, index]),
                failures=int(self._counts[1, index]),
                flaky_runs=int(self._counts[2, index]),
                usual_seconds=_rounded(self._usual[index]),
            )
            for index in indices
        ]


def _sum_workflow(
    connection: Connection, scope: Scope, days: Sequence[store.Day], period: Period
) -> tuple[NDArray[np.object_], Sums]:
    """Its seconds are the median of the latest runs, or for a test that those lack, when it last passed."""
    workflow, (*older, newest) = days[0].workflow_id, sorted({day.generation for day in days})
    names = _load_names(connection, scope, workflow, newest)
    places: dict[int, Indices | None] = {newest: np.arange(len(names)) if older else None}
    for generation in older:
        places[generation] = names.extend(_load_names(connection, scope, workflow, generation).names.tolist())[0]
    sums = Sums.zero(len(names))
    for day in days:
        sums.add(sum_day(connection, scope, day).moved(places[day.generation], len(names)))
    latest = []
    for run in store.latest_runs(connection, scope, workflow, period, USUAL_RUNS):
        reports = store.of_run(connection, scope, run)
        if (generation := max((report.generation for report in reports), default=0)) in places:
            of_run = Sums.of_run([report for report in reports if report.generation == generation])
            latest.append(of_run.moved(places[generation], len(names)).seconds)
    usual = median_of_columns(np.array(latest).reshape(len(latest), len(names)))
    np.copyto(sums.seconds, usual, where=np.isfinite(usual))
    return names.names, sums


def find_history(
    connection: Connection, scope: Scope, workflow: int, is_named: Callable[[str], bool], period: Period
) -> tuple[str, list[Execution]]:
    """The test's name, and its executions in the workflow's latest runs, newest first."""
    ids = store.latest_runs(connection, scope, workflow, period, HISTORY_RUNS)
    summaries, name, executions = runs.load_summaries(connection, scope, ids), "", []
    lists: dict[int, tuple[NameList, int]] = {}
    for run in (summaries[id] for id in ids if id in summaries):
        for stored in (one for one in store.of_run(connection, scope, run.id) if one.generation):
            if stored.generation not in lists:
                names = _load_names(connection, scope, workflow, stored.generation)
                lists[stored.generation] = names, next((at for at, one in enumerate(names.names) if is_named(one)), -1)
            names, place = lists[stored.generation]
            name = name if place < 0 else names.names[place]
            report = stored.decode(names, lambda _names, indices, _seconds, at=place: indices == at)  # type: ignore[misc]
            executions += [
                Execution(run, report.origin, int(outcome), _rounded(seconds), report.messages.get(name, ""))
                for outcome, seconds in zip(report.outcomes, report.seconds, strict=True)
            ]
    return name, executions


def _load_names(connection: Connection, scope: Scope, workflow: int, generation: int) -> NameList:
    return NameList(generation, store.load_name_parts(connection, scope, workflow, generation))


def _rounded(seconds: float) -> float | None:
    """To the four digits that are stored."""
    return None if isnan(seconds) else float(f"{seconds:.4g}")
