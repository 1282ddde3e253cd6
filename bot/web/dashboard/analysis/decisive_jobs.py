"""The jobs and matrices that decide how long a run takes."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from statistics import median
from typing import NamedTuple

from bot.analysis.matrix import cells
from bot.model.options import MIN_BASELINE_RUNS
from bot.model.run import Job
from bot.web.dashboard.analysis.opportunities import DecisiveJob

MIN_ALONE_SECONDS = 30  # less is a gate's doing, or chance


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
