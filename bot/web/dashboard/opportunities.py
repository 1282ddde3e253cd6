"""Where a repository's CI loses the most time each week, with the evidence."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import mean, median, quantiles
from typing import NamedTuple, TypeVar

from bot.analysis.matrix import cells
from bot.model.options import MIN_BASELINE_RUNS
from bot.model.run import Job
from bot.web.dashboard.store import Execution
from bot.web.dashboard.waits import percentile

COMPARED_RUNS = 15  # at each end of the period
MIN_GROWTH_SECONDS, MIN_GROWTH_SHARE = 15, 0.1
# A cache is saved only after a miss. After a hit, the saving step is skipped or ends at once.
SAVES_CACHE = re.compile(r"(?=.*cache)(post |.*\bsave\b)", re.IGNORECASE)
MIN_SAVE_SECONDS, MIN_MISS_SHARE, MIN_HITS_AND_MISSES = 3, 0.2, 3
NEAR_TIMEOUT_SHARE = 0.8
TIMEOUT_GRACE_SECONDS = 60

MIN_ALONE_SECONDS = 30  # less is a gate's doing, or chance


@dataclass(frozen=True, slots=True)
class JobSample:
    """Some of a job's successful executions, oldest first. Samples that are searched together share a workflow."""

    series: int
    name: str
    executions: Sequence[Job]
    runs_per_week: float


@dataclass(frozen=True, slots=True, kw_only=True)
class WeeklyLoss:
    series: int  # the job that shows it best
    jobs: Sequence[str]  # the names of all that it is about
    weekly_seconds: float
    example_url: str


@dataclass(frozen=True, slots=True, kw_only=True)
class DecisiveJob(WeeklyLoss):
    """Its weekly seconds are time that people wait. Those of the other kinds are runner time."""

    decided: int
    out_of: int
    alone_seconds: float


@dataclass(frozen=True, slots=True, kw_only=True)
class GrownStep(WeeklyLoss):
    step: str
    before: float
    after: float
    compared_runs: int


@dataclass(frozen=True, slots=True, kw_only=True)
class MissedCache(WeeklyLoss):
    step: str
    misses: int
    out_of: int
    extra_seconds: float


@dataclass(frozen=True, slots=True, kw_only=True)
class NearTimeout(WeeklyLoss):
    limit: float
    slow_seconds: float  # the 90th percentile of its successes
    timeouts: int


@dataclass(frozen=True, slots=True, kw_only=True)
class FlakyJob(WeeklyLoss):
    cause: str
    cured_by_rerun: int


Opportunity = DecisiveJob | GrownStep | MissedCache | NearTimeout | FlakyJob
InStep = TypeVar("InStep", GrownStep, MissedCache)


def find_grown_steps(samples: Sequence[JobSample]) -> list[GrownStep]:
    """Steps whose latest runs are clearly longer than their first in the period. A matrix gives one entry a step."""
    return [
        replace(entry, before=mean(job.before for job in jobs), after=mean(job.after for job in jobs))
        for entry, jobs in _find_by_matrix(samples, _find_growth)
    ]


def _find_growth(sample: JobSample) -> Iterator[GrownStep]:
    executions = [job for job in sample.executions if job.steps]
    count = min(COMPARED_RUNS, len(executions) // 2)
    if count < MIN_BASELINE_RUNS:
        return
    first, last = executions[:count], executions[-count:]
    job_growth = median(job.seconds for job in last) - median(job.seconds for job in first)
    for step in last[-1].steps:
        early, late = ([job.steps.get(step, 0) for job in jobs] for jobs in (first, last))
        before, after = median(early), median(late)
        is_large = after - before >= max(MIN_GROWTH_SECONDS, MIN_GROWTH_SHARE * before)
        # A step that was renamed, or that took over another's work, leaves its job as long as it was.
        if is_large and job_growth >= (after - before) / 2 and quantiles(late)[0] > quantiles(early)[-1]:
            yield GrownStep(
                series=sample.series,
                jobs=[sample.name],
                weekly_seconds=(after - before) * sample.runs_per_week,
                example_url=last[-1].url,
                step=step,
                before=before,
                after=after,
                compared_runs=count,
            )


def find_missed_caches(samples: Sequence[JobSample]) -> list[MissedCache]:
    """Caches that miss often, and whose jobs take longer when they do. A matrix gives one entry a cache."""
    return [
        replace(
            entry,
            misses=sum(job.misses for job in jobs),
            out_of=sum(job.out_of for job in jobs),
            extra_seconds=mean(job.extra_seconds for job in jobs),
        )
        for entry, jobs in _find_by_matrix(samples, _find_misses)
    ]


def _find_misses(sample: JobSample) -> Iterator[MissedCache]:
    for step in filter(SAVES_CACHE.match, sorted({step for job in sample.executions for step in job.steps})):
        runs = [job for job in sample.executions if step in job.steps]
        misses = [job for job in runs if job.steps[step] >= MIN_SAVE_SECONDS]
        hits = [job for job in runs if job.steps[step] < MIN_SAVE_SECONDS]
        if min(len(hits), len(misses)) < MIN_HITS_AND_MISSES or len(misses) < MIN_MISS_SHARE * len(runs):
            continue
        extra = median(job.seconds for job in misses) - median(job.seconds for job in hits)
        if extra >= MIN_GROWTH_SECONDS:
            yield MissedCache(
                series=sample.series,
                jobs=[sample.name],
                weekly_seconds=extra * len(misses) / len(runs) * sample.runs_per_week,
                example_url=misses[-1].url,
                step=step,
                misses=len(misses),
                out_of=len(runs),
                extra_seconds=extra,
            )


def find_jobs_near_timeout(
    samples: Sequence[JobSample], timeouts: Mapping[int, Sequence[Execution]], weeks: float
) -> list[NearTimeout]:
    """GitHub does not tell a job's limit, so it is known only for a job that has hit it. Timeouts are oldest first."""
    found = []
    for sample in samples:
        timed_out, recent = timeouts.get(sample.series), [job.seconds for job in sample.executions[-COMPARED_RUNS:]]
        if not timed_out or not recent:
            continue
        limit, slow = timed_out[-1].seconds, percentile(recent, 90)
        limit_was_raised = max(recent) > limit + TIMEOUT_GRACE_SECONDS
        if slow >= NEAR_TIMEOUT_SHARE * limit and not limit_was_raised:
            found.append(
                NearTimeout(
                    series=sample.series,
                    jobs=[sample.name],
                    weekly_seconds=sum(job.seconds for job in timed_out) / weeks,
                    example_url=timed_out[-1].url,
                    limit=limit,
                    slow_seconds=slow,
                    timeouts=len(timed_out),
                )
            )
    return found


def _find_by_matrix(
    samples: Sequence[JobSample], find: Callable[[JobSample], Iterator[InStep]]
) -> Iterator[tuple[InStep, list[InStep]]]:
    """For each matrix and step: one entry that stands for all its jobs, and the jobs' own entries."""
    places = cells(sample.name for sample in samples)
    groups = defaultdict(list)
    for sample in samples:
        for found in find(sample):
            groups[places[sample.name].family, found.step].append(found)
    for jobs in groups.values():
        largest, weekly = max(jobs, key=lambda job: job.weekly_seconds), sum(job.weekly_seconds for job in jobs)
        yield replace(largest, jobs=[name for job in jobs for name in job.jobs], weekly_seconds=weekly), jobs


class _Wait(NamedTuple):
    seconds: float
    series: int  # of the job that ended last
    job: Job


def find_decisive_jobs(runs: Sequence[Mapping[int, Job]], runs_per_week: float) -> list[DecisiveJob]:
    """A job decides the wait for as long as nothing else is queued or running. A matrix counts as one job.

    The last job to end would not do: it is often a gate that takes seconds, and an earlier stage is never last.
    """
    if len(runs) < MIN_BASELINE_RUNS:
        return []
    waits = defaultdict(list)
    for jobs in runs:
        for family, wait in _measure_time_alone(jobs).items():
            if wait.seconds >= MIN_ALONE_SECONDS:
                waits[family].append(wait)
    return [_summarise(own, len(runs), runs_per_week) for own in waits.values() if len(own) > 1]


def _summarise(waits: Sequence[_Wait], runs: int, runs_per_week: float) -> DecisiveJob:
    latest = {wait.series: wait.job for wait in waits}
    ranked = [series for series, _ in Counter(wait.series for wait in waits).most_common()]
    return DecisiveJob(
        series=ranked[0],
        jobs=[latest[series].name for series in ranked],
        weekly_seconds=sum(wait.seconds for wait in waits) / runs * runs_per_week,
        example_url=latest[ranked[0]].url,
        decided=len(waits),
        out_of=runs,
        alone_seconds=median(wait.seconds for wait in waits),
    )


def _measure_time_alone(jobs: Mapping[int, Job]) -> dict[str, _Wait]:
    """By matrix, or by job for those that are in none."""
    places = cells(job.name for job in jobs.values())
    events = []
    for series, job in jobs.items():
        if job.started:
            start = job.started.timestamp()
            events += [(start - job.queued, 1, series), (start + job.seconds, -1, series)]

    alone: dict[str, float] = defaultdict(float)
    active: Counter[str] = Counter()
    last: dict[str, int] = {}
    previous = 0.0
    for time, change, series in sorted(events):
        if len(at_work := +active) == 1:
            alone[next(iter(at_work))] += time - previous
        family = places[jobs[series].name].family
        active[family] += change
        last[family], previous = series, time
    return {family: _Wait(seconds, last[family], jobs[last[family]]) for family, seconds in alone.items()}
