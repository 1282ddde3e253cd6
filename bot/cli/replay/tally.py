"""What a replay's outcomes add up to."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from bot.analysis.counts import count_judged_jobs
from bot.cli.replay.judging import SENSITIVITIES, Outcome
from bot.model.options import Sensitivity
from bot.model.report import Report
from bot.model.run import Job
from bot.model.timing import JobTiming
from bot.render.durations import short_name, varying_axes
from bot.render.provenance import workflow_name

CURRENT_RUNS = 10  # a job that none of its workflow's last runs had is gone


@dataclass(frozen=True, slots=True)
class JobProfile:
    """A job as the bot knows it at the end of the replay."""

    name: str
    timing: JobTiming
    usual: float
    usual_range: tuple[float, float]
    slower_from: float
    flagged_in: int  # pull requests

    @property
    def noise(self) -> float:
        return self.usual_range[1] / self.usual_range[0]


@dataclass(frozen=True, slots=True)
class WorkflowProfile:
    name: str
    runs: Sequence[Outcome]
    jobs: Sequence[JobProfile]  # the current ones that got a verdict, longest first


@dataclass(frozen=True, repr=False)  # `asyncio.run` takes the repr of its result, which would run to gigabytes
class ReplaySummary:
    outcomes: Sequence[Outcome]  # oldest first

    @cached_property
    def period(self) -> tuple[datetime, datetime]:
        starts = [outcome.report.run.started for outcome in self.outcomes]
        return min(starts), max(starts)

    @cached_property
    def pulls(self) -> dict[int, list[Mapping[Sensitivity, Report]]]:
        """Each pull request's runs, oldest first."""
        found = defaultdict(list)
        for outcome in self.outcomes:
            if outcome.pull:
                found[outcome.pull].append(outcome.at)
        return dict(found)

    @cached_property
    def judged_pulls(self) -> set[int]:
        """Those that had enough history for a verdict on their durations."""
        return {outcome.pull for outcome in self.outcomes if outcome.pull and count_judged_jobs(outcome.report)}

    @cached_property
    def comments(self) -> dict[Sensitivity, dict[int, Report]]:
        """By pull request, the report that would have opened its comment."""
        return {
            level: {
                pull: first
                for pull, runs in self.pulls.items()
                if (first := next((at[level] for at in runs if at[level].has_findings), None))
            }
            for level in SENSITIVITIES
        }

    @cached_property
    def workflows(self) -> list[WorkflowProfile]:
        """The busiest first."""
        found = defaultdict(list)
        for outcome in self.outcomes:
            found[outcome.report.run.workflow_id].append(outcome)
        ranked = sorted(found.values(), key=lambda runs: -sum(one.report.timing.runner_time.now for one in runs))
        return [WorkflowProfile(workflow_name(runs[-1].report.run), runs, _profiles(runs)) for runs in ranked]


def identity(job: Job) -> tuple[str, ...]:
    return job.name, *sorted(job.labels)


def _profiles(runs: Sequence[Outcome]) -> list[JobProfile]:
    flagged = defaultdict(set)
    for outcome in (outcome for outcome in runs if outcome.pull):
        for job in outcome.report.slow_jobs:
            flagged[identity(job)].add(outcome.pull)
    latest = {}
    # A job that was slow on the previous push is held to a lower bar, so first pushes have the last word.
    for outcome in sorted(runs[-CURRENT_RUNS:], key=lambda outcome: not outcome.follows_a_push):
        varying = varying_axes(outcome.report.timing.jobs)
        for timing in outcome.report.timing.jobs:
            if timing.usual and timing.usual_range and timing.slower_from:
                latest[identity(timing.job)] = JobProfile(
                    name=short_name(timing, varying),
                    timing=timing,
                    usual=timing.usual,
                    usual_range=timing.usual_range,
                    slower_from=timing.slower_from,
                    flagged_in=len(flagged[identity(timing.job)]),
                )
    return sorted(latest.values(), key=lambda job: -job.usual)
