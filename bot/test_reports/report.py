"""The tests of one artifact. They are held in columns, since a suite can have a million."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from bot.model.run import RunSummary
from bot.model.tests import Unread

# Outcomes, from best to worst. A flaky test failed, and then passed on the same commit. These numbers are stored.
SKIPPED, PASSED, FLAKY, FAILED = range(4)


@dataclass(frozen=True, slots=True)
class Origin:
    """The artifact that held a report, and the job that uploaded it, if that could be told."""

    artifact: str = ""
    attempt: int = 1
    job: str = ""
    labels: tuple[str, ...] = ()
    url: str = ""

    @property
    def place(self) -> tuple[str, tuple[str, ...]]:
        """What stays the same from attempt to attempt, and from run to run."""
        return self.job or self.artifact, self.labels


@dataclass(frozen=True, eq=False)
class Report:
    names: NDArray[np.object_]  # each once
    outcomes: NDArray[np.uint8]
    seconds: NDArray[np.float32]  # NaN where the report gives none
    messages: Mapping[str, str] = field(default_factory=dict)  # by name, of failed and flaky tests; redacted
    unread: Sequence[Unread] = ()
    origin: Origin = field(default_factory=Origin)
    repeated: Sequence[str] = ()  # those that are flaky only by their name coming again. It is not stored

    @classmethod
    def empty(cls, *unread: Unread) -> Self:
        return cls(np.empty(0, object), np.empty(0, np.uint8), np.empty(0, np.float32), unread=unread)

    @cached_property
    def positions(self) -> dict[str, int]:
        return dict(zip(self.names.tolist(), range(len(self.names)), strict=True))

    @property
    def is_whole(self) -> bool:
        return all(one.reason == "no-report" for one in self.unread)

    def outcome_of(self, name: str) -> int:
        return int(self.outcomes[self.positions[name]]) if name in self.positions else SKIPPED

    def with_outcome(self, outcome: int) -> list[str]:
        return list(self.names[self.outcomes == outcome].tolist())

    def only(self, wanted: NDArray[np.bool_]) -> Self:
        return replace(self, names=self.names[wanted], outcomes=self.outcomes[wanted], seconds=self.seconds[wanted])


@dataclass(frozen=True, slots=True)
class RunReports:
    run: RunSummary
    reports: Sequence[Report]

    @property
    def latest(self) -> list[Report]:
        """Without those that a re-run has replaced."""
        attempts = {
            one.origin.place: one.origin.attempt for one in sorted(self.reports, key=lambda it: it.origin.attempt)
        }
        return [one for one in self.reports if one.origin.attempt == attempts[one.origin.place]]
