"""How long a commit waits for all its workflows, and how much of that its findings add."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from statistics import quantiles
from typing import Protocol, TypeVar

from bot.analysis.schedule import LONGEST_HANDOVER, Changes, Schedule, as_first_try
from bot.model.finding import AnyFinding
from bot.model.result import Result


class Interval(Protocol):
    @property
    def start(self) -> float: ...
    @property
    def end(self) -> float: ...


T = TypeVar("T", bound=Interval)


@dataclass(frozen=True, slots=True)
class GreenWait:
    """How long a commit waited until all its workflows had succeeded."""

    started: datetime
    seconds: float
    run_ids: Sequence[int]


@dataclass(frozen=True, slots=True, kw_only=True)
class AttemptOutcome:
    run_id: int
    workflow_id: int
    branch: str
    sha: str
    conclusion: str
    run_started: datetime  # of the run's first attempt
    finished: datetime

    @property
    def start(self) -> float:
        return self.run_started.timestamp()

    @property
    def end(self) -> float:
        return max(self.finished.timestamp(), self.start)


def measure_length(runs: Sequence[Interval]) -> float:
    return max(run.end for run in runs) - min(run.start for run in runs)


def select_waited_for(runs: Iterable[T]) -> list[T]:
    """The longest stretch of a commit's runs without a break, since a label can start a run days after the push."""
    stretches: list[list[T]] = []
    for run in sorted(runs, key=lambda run: run.start):
        if not stretches or run.start > max(one.end for one in stretches[-1]) + LONGEST_HANDOVER:
            stretches.append([])
        stretches[-1].append(run)
    return max(stretches, key=measure_length, default=[])


def measure_green_waits(attempts: Iterable[AttemptOutcome]) -> list[GreenWait]:
    """For each commit on which every run succeeded, re-runs included. Attempts are oldest first."""
    commits: dict[tuple[str, str], dict[int, AttemptOutcome]] = defaultdict(dict)
    for attempt in attempts:
        runs = commits[attempt.branch, attempt.sha]
        if attempt.run_id not in runs or runs[attempt.run_id].conclusion != "success":
            runs[attempt.run_id] = attempt

    waits = []
    for runs in commits.values():
        green = [run for run in runs.values() if run.conclusion == "success"]
        if green and not any(_keeps_commit_red(run, green) for run in runs.values()):
            waited = select_waited_for(green)
            waits.append(GreenWait(waited[0].run_started, measure_length(waited), [run.run_id for run in waited]))
    return waits


def _keeps_commit_red(run: AttemptOutcome, green: Sequence[AttemptOutcome]) -> bool:
    """A cancelled run is made good by a longer one of its workflow. A shorter one may have run only a gate."""
    if run.conclusion == "cancelled":
        others = (other for other in green if other.workflow_id == run.workflow_id)
        return all(measure_length([other]) < measure_length([run]) for other in others)
    return run.conclusion not in ("success", "skipped")


def measure_added_wait(results: Sequence[Result], findings: Sequence[AnyFinding]) -> float | None:
    """How much later a commit's runs end for these slowdowns and added jobs. None if the jobs' times are not known."""
    schedules = {Schedule(as_first_try(result.run)): result for result in results}
    if not (schedules and all(schedule.spans for schedule in schedules)):
        return None
    # Workflows are taken to start together, as they do on a push.
    now = max(schedule.end - schedule.start for schedule in schedules)
    without = max(_replay_without(findings, result, schedule) for schedule, result in schedules.items())
    return max(now - without, 0)


def _replay_without(findings: Sequence[AnyFinding], result: Result, schedule: Schedule) -> float:
    """One run cannot show every job that was not needed. So the usual wait decides, within what this run allows."""
    changes = _undo([one for one in findings if one.workflow_id == result.run.workflow_id])
    longest = schedule.replay(changes) - schedule.start
    path = [one.job for one in schedule.find_critical_path(schedule.start) if one.job]
    on_path = sum(job.seconds - changes.get(job.execution, job).seconds for job in path)
    usual = result.timing.wait and result.timing.wait.usual
    return min(longest, max(usual or longest, schedule.end - schedule.start - on_path))


def _undo(findings: Sequence[AnyFinding]) -> Changes:
    added = (job for one in findings if one.kind == "added" for job in one.evidence.added_work)
    changes = {job.execution: replace(job, seconds=0, queued=0) for job in added}
    for change in (one.evidence for one in findings if one.kind == "slowdown"):
        for timing in change.jobs:
            job = timing.job
            extra = job.seconds - (timing.usual or 0) if change.step_usual is None else change.step_seconds
            changes[job.execution] = replace(job, seconds=max(job.seconds - max(extra, 0), 0))
    return changes


def percentile(values: Sequence[float], percent: int) -> float:
    return values[0] if len(values) == 1 else quantiles(values, n=100, method="inclusive")[percent - 1]
