"""What the runs of a backtest add up to."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import get_args

from bot.advice.model import Advice
from bot.analysis.overview import count_judged_jobs
from bot.analysis.shifts.detection import find_shifts
from bot.model.identity import JobKey, job_keys
from bot.model.options import Options, Sensitivity
from bot.model.result import Result
from bot.model.run import Run
from bot.model.shift import Shift
from bot.model.timing import JobTiming

SENSITIVITIES: tuple[Sensitivity, ...] = get_args(Sensitivity)
CURRENT_RUNS = 10  # a job that none of its workflow's last runs had is gone


@dataclass(frozen=True, slots=True)
class ReplayedRun:
    """What the bot would have made of one run."""

    result: Result  # at the repository's own sensitivity
    pull: int | None = None
    by_sensitivity: Mapping[Sensitivity, Result] = field(default_factory=dict)  # for a pull request's run
    follows_a_push: bool = False


@dataclass(frozen=True, slots=True)
class JobProfile:
    """A job as the bot knows it at the end of the backtest."""

    key: JobKey
    timing: JobTiming
    usual: float
    usual_range: tuple[float, float]
    slower_from: float
    executions: Sequence[tuple[ReplayedRun, JobTiming]]

    @property
    def noise(self) -> float:
        return self.usual_range[1] / self.usual_range[0]

    @property
    def flagged_pulls(self) -> int:
        return len({run.pull for run, timing in self.executions if run.pull and timing.level == "slower"})


@dataclass(frozen=True, slots=True)
class ReplayedShift:
    shift: Shift
    candidates: Sequence[Run]  # those that could be the first at the new level, oldest first

    @property
    def began(self) -> datetime:
        return self.candidates[-1].started


@dataclass(frozen=True, slots=True)
class WorkflowProfile:
    runs: Sequence[ReplayedRun]
    jobs: Sequence[JobProfile]  # the current ones that got a verdict, longest first
    shifts: Sequence[ReplayedShift]  # on the default branch, oldest first


@dataclass(frozen=True, repr=False)  # `asyncio.run` takes the repr of its result, which would run to gigabytes
class Backtest:
    runs: Sequence[ReplayedRun]  # oldest first
    options: Options
    advice: Sequence[Advice] = ()

    @cached_property
    def period(self) -> tuple[datetime, datetime]:
        starts = [run.result.run.started for run in self.runs]
        return min(starts), max(starts)

    @cached_property
    def pulls(self) -> dict[int, list[Mapping[Sensitivity, Result]]]:
        """Each pull request's runs, oldest first."""
        found = defaultdict(list)
        for run in self.runs:
            if run.pull:
                found[run.pull].append(run.by_sensitivity)
        return dict(found)

    @cached_property
    def judged_pulls(self) -> set[int]:
        """Those that had enough history for a verdict on their durations."""
        return {run.pull for run in self.runs if run.pull and count_judged_jobs(run.result)}

    @cached_property
    def comments(self) -> dict[Sensitivity, dict[int, Result]]:
        """By pull request, the result that would have opened its comment."""
        return {
            level: {
                pull: first
                for pull, runs in self.pulls.items()
                if (first := next((results[level] for results in runs if results[level].has_findings), None))
            }
            for level in SENSITIVITIES
        }

    @cached_property
    def workflows(self) -> list[WorkflowProfile]:
        """The busiest first."""
        found = defaultdict(list)
        for run in self.runs:
            found[run.result.run.workflow_id].append(run)
        ranked = sorted(found.values(), key=lambda runs: -sum(run.result.timing.runner_time.now for run in runs))
        return [WorkflowProfile(runs, _profile_jobs(runs), _list_shifts(runs, self.options)) for runs in ranked]


def _list_shifts(runs: Sequence[ReplayedRun], options: Options) -> list[ReplayedShift]:
    on_branch = sorted((run.result.run for run in runs if not run.pull), key=lambda run: (run.started, run.id))
    by_id = {run.id: run for run in on_branch}
    return [ReplayedShift(shift, [by_id[id] for id in shift.candidates]) for shift in find_shifts(on_branch, options)]


def _profile_jobs(runs: Sequence[ReplayedRun]) -> list[JobProfile]:
    executions: dict[JobKey, list[tuple[ReplayedRun, JobTiming]]] = defaultdict(list)
    for run in runs:
        timings = run.result.timing.jobs
        keys = job_keys(run.result.run, [timing.job for timing in timings], known=executions)
        for key, timing in zip(keys, timings, strict=True):
            executions[key].append((run, timing))

    current = {run.result.run.id for run in runs[-CURRENT_RUNS:]}
    profiles = {}
    for key, own in executions.items():
        # A job that was slow on the previous push is held to a lower threshold, so first pushes have the last word.
        for run, timing in sorted(own, key=lambda execution: not execution[0].follows_a_push):
            if run.result.run.id in current and timing.usual and timing.usual_range and timing.slower_from:
                profiles[key] = JobProfile(key, timing, timing.usual, timing.usual_range, timing.slower_from, own)
    return sorted(profiles.values(), key=lambda job: -job.usual)
