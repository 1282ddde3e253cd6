"""The series that are judged: each job's total, and each of its steps that takes a noticeable time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress, groupby
from math import exp, log1p, nan

import numpy as np

from bot.analysis.jobs.matching import JobHistory, PriorRuns, successes
from bot.analysis.timing.arrays import Floats, count_known, log_seconds
from bot.analysis.timing.usual import Fit
from bot.model.options import MIN_BASELINE_RUNS

# Shorter jobs and steps are mostly set-up.
MIN_SECONDS = 30


@dataclass(frozen=True, slots=True, eq=False)
class Series:
    history: JobHistory
    step: str | None  # None for the job's total
    column: int  # in the table of durations, and in its fit
    usual: float  # seconds
    spread: float
    log_ratio: float  # of this run to usual

    @property
    def now(self) -> float:
        return self.usual * exp(self.log_ratio)

    @property
    def gain(self) -> float:
        return self.now - self.usual


def tabulate(histories: Sequence[JobHistory]) -> tuple[list[tuple[JobHistory, str | None]], PriorRuns[Floats]]:
    """Each job and step that has enough runs, and their log durations. The earlier pushes end with this one."""
    measures: list[tuple[JobHistory, str | None]] = []
    blocks = []
    for history in histories:
        jobs, steps = [*chain(*history.past), history.job], _select_steps(history)
        measures += [(history, step) for step in (None, *steps)]
        seconds: list[float] = []
        missing = [nan] * (len(steps) + 1)
        for job in jobs:
            seconds += (job.seconds, *map(job.steps.get, steps, missing)) if job else missing
        blocks.append(np.array(seconds, dtype=float).reshape(len(jobs), -1).T)
    table, ends = log_seconds(np.vstack(blocks)).T, np.cumsum([len(pool) for pool in histories[0].past])
    enough = count_known(table[: ends[1]]) >= MIN_BASELINE_RUNS
    return list(compress(measures, enough)), PriorRuns(*np.split(table[:, enough], ends[:3]))


def build_series(measures: Sequence[tuple[JobHistory, str | None]], fit: Fit) -> list[Series]:
    """A step's gain counts net of what the job's other steps clearly lost: that work has only moved."""
    figures = zip(measures, np.exp(fit.usual).tolist(), fit.spread.tolist(), fit.pushes[-1].tolist(), strict=True)
    series = [Series(*measure, column, *rest) for column, (measure, *rest) in enumerate(figures)]
    for history, own in groupby(series.copy(), key=lambda one: one.history):
        if steps := [one for one in own if one.step]:
            lost = _measure_lost_steps(history) - sum(one.gain for one in steps if one.log_ratio < -2 * one.spread)
            for one in (one for one in steps if lost and one.log_ratio > 0):
                series[one.column] = replace(one, log_ratio=log1p(max(one.gain - lost, 0) / one.usual))
    return series


def _measure_lost_steps(history: JobHistory) -> float:
    """The seconds of steps that are gone, beyond those of new ones, which may be the same under another name."""
    now, latest = history.job.steps, successes(history.past.baseline or history.past.others)[-MIN_BASELINE_RUNS:]
    if not latest or latest[-1].steps.keys() <= now.keys():
        return 0
    lost = (
        sum(past.steps[step] for step in past.steps.keys() - now.keys())
        - sum(now[step] for step in now.keys() - past.steps.keys())
        for past in latest
    )
    return max(min(lost), 0)


def _select_steps(history: JobHistory) -> list[str]:
    """Those that are long now or were lately. A job's only step is the job."""
    steps = history.job.steps
    if len(steps) < 2 or not history.job.succeeded:
        return []
    lately = [history.job, *successes(history.past.baseline or history.past.others)[-2:]]
    return sorted(
        steps.keys() & {step for job in lately for step, seconds in job.steps.items() if seconds >= MIN_SECONDS}
    )
