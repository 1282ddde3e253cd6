"""Which of a run's jobs waited for which, and when the run would have ended had some of them taken another time.

GitHub's API does not say what a job needs. But it creates a job when the last one that it needs ends.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import accumulate
from operator import or_

from bot.model.run import ExecutionId, Job, Run

CLOCK_SLACK = 2  # a job can be listed as created this many seconds before the end that released it
LONGEST_HANDOVER = 60  # after a longer gap, the job waited for a person or a timer too

Changes = Mapping[ExecutionId, Job]  # executions with other `seconds`, or `queued` for another time


@dataclass(frozen=True, slots=True)
class Span:
    """One execution, in seconds since the epoch."""

    job: Job
    created: float
    started: float
    finished: float


@dataclass(frozen=True, slots=True)
class Segment:
    """A part of the critical path: the chain of jobs that decided when a run ended."""

    job: Job | None  # None while no job was queued or running, as before an approval or a re-run
    start: float
    queued: float
    running: float = 0


class Schedule:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.spans = sorted(_place([*_list_replaced(run), *run.jobs]), key=lambda span: (span.finished, span.job.name))
        ends = [span.finished for span in self.spans]
        # For each span, how many of the first spans had ended when it was created.
        self.ended_before = [bisect_right(ends, one.created + CLOCK_SLACK, hi=n) for n, one in enumerate(self.spans)]
        self.start = run.started.timestamp()
        self.end = max([self.start, *ends[-1:]])

    def find_critical_path(self, start: float) -> list[Segment]:
        """Its segments add up to the time from `start` to the run's end."""
        chain, index = [], len(self.spans) - 1
        while index >= 0:
            chain.append(self.spans[index])
            index = self.ended_before[index] - 1
        segments, clock = [], start
        for span in reversed(chain):
            if span.created - clock > LONGEST_HANDOVER:
                segments.append(Segment(None, clock, span.created - clock))
                clock = span.created
            started, finished = max(span.started, clock), max(span.finished, clock)
            segments.append(Segment(span.job, clock, started - clock, finished - started))
            clock = finished
        return segments

    def replay(self, changes: Changes, order: "JobOrder | None" = None) -> float:
        """When it would have ended. A job needs all that had ended before it, unless `order` knows better."""
        ends: list[float] = []
        releases: dict[tuple[int, int], float] = {}  # the jobs of a matrix share one
        for span, count in zip(self.spans, self.ended_before, strict=True):
            created = span.created
            if count:
                unneeded = order.overtaken[span.job.name] if order else 0
                if (count, unneeded) not in releases:
                    earlier = range(count - 1)
                    needed = (n for n in earlier if not (order and order.bits[self.spans[n].job.name] & unneeded))
                    releases[count, unneeded] = max(ends[n] for n in (*needed, count - 1))
                created += releases[count, unneeded] - self.spans[count - 1].finished
            job = changes.get(span.job.execution, span.job)
            ends.append(created + job.queued + job.seconds)
        return max([self.start, *ends])


class JobOrder:
    """What a workflow's runs show together: a job that was once created before another ended does not need it."""

    def __init__(self, schedules: Collection[Schedule]) -> None:
        names = {span.job.name for schedule in schedules for span in schedule.spans}
        self.bits = {name: 1 << n for n, name in enumerate(names)}  # sets of jobs are bit masks, for large matrices
        self.overtaken: dict[str, int] = defaultdict(int)
        for schedule in (one for one in schedules if one.run.attempt == 1):
            unfinished = list(accumulate((self.bits[span.job.name] for span in reversed(schedule.spans)), or_))[::-1]
            for span, count in zip(schedule.spans, schedule.ended_before, strict=True):
                self.overtaken[span.job.name] |= unfinished[count]


def as_first_try(run: Run) -> Run:
    """The run as if its last outcome had been its first: each re-run moves to the place of what it repeats."""
    if not run.superseded_jobs:
        return run
    first = {span.job.name: span for span in _place(reversed(_list_replaced(run)))}
    delays: dict[int, float] = {}
    for span in _place(run.jobs):
        if span.job.name in first:
            delay = span.created - first[span.job.name].created
            delays[span.job.attempt] = min(delay, delays.get(span.job.attempt, delay))
    jobs = [
        replace(job, started=job.started and job.started - timedelta(seconds=delays.get(job.attempt, 0)))
        for job in run.jobs
    ]
    return replace(run, jobs=jobs, superseded_jobs=())


def _list_replaced(run: Run) -> list[Job]:
    """Not the jobs of a later re-run that was cancelled."""
    latest = run.result_attempt
    return [job for job in run.superseded_jobs if job.attempt <= latest]


def _place(jobs: Iterable[Job]) -> list[Span]:
    starts = ((job, job.started.timestamp()) for job in jobs if job.started and job.conclusion != "skipped")
    return [Span(job, started - job.queued, started, started + job.seconds) for job, started in starts]
