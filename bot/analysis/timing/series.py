"""The series that are judged: each job's total, and each of its steps that takes a noticeable time."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress, groupby
from math import exp, log1p, nan
from operator import itemgetter
from struct import Struct

import numpy as np

from bot.analysis.jobs.matching import JobHistory, PriorRuns, successes
from bot.analysis.jobs.shards import find_shard_sets
from bot.analysis.timing.arrays import Floats, Mask, count_known, log_seconds
from bot.analysis.timing.usual import Fit
from bot.model.options import MIN_BASELINE_RUNS
from bot.model.run import Job, Run

# Shorter jobs and steps are mostly set-up.
MIN_SECONDS = 30
MATCHING_SHARE = 0.75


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
        blocks.append(_read_seconds(jobs, steps))
    table, ends = log_seconds(np.vstack(blocks)).T, np.cumsum([len(pool) for pool in histories[0].past])
    enough = count_known(table[: ends[1]]) >= MIN_BASELINE_RUNS
    return list(compress(measures, enough)), PriorRuns(*np.split(table[:, enough], ends[:3]))


def rebalance_shards(measures: Sequence[tuple[JobHistory, str | None]], fit: Fit, run: Run) -> Fit:
    """Work that some shards lost and others gained has only moved, so it is usual where it is now."""
    sets = find_shard_sets(job.name for job in run.jobs)
    numbers: dict[object, int] = {}
    keys = ((sets.get(history.job.name) or history, step) for history, step in measures)
    set_of = np.array([numbers.setdefault(key, len(numbers)) for key in keys])

    def add_up(values: Floats, chosen: Mask) -> Floats:
        return np.asarray(np.bincount(set_of, np.where(chosen, values, 0))[set_of])

    usual, log_ratios = np.exp(fit.usual), fit.pushes[-1]
    gains, takes, gives = usual * np.expm1(log_ratios), log_ratios > 2 * fit.spread, log_ratios < -2 * fit.spread
    taken, noise = add_up(gains, takes), np.sqrt(add_up((usual * fit.spread) ** 2, ~takes))
    # Many small losses count only where they match the gain: they may also be a good day.
    gives |= (gains < 0) & (-add_up(gains, ~takes) > np.maximum(MATCHING_SHARE * taken, 2 * noise))
    given = -add_up(gains, gives)
    shares = np.minimum(taken, given) / np.maximum(np.select([takes, gives], [taken, given], np.inf), 1)
    change = np.log1p(shares * gains / usual)
    return replace(fit, usual=fit.usual + change, pushes=fit.pushes - change)


def build_series(measures: Sequence[tuple[JobHistory, str | None]], fit: Fit) -> list[Series]:
    """A step's gain counts net of what the rest of its job clearly lost: that work has only moved."""
    figures = zip(measures, np.exp(fit.usual).tolist(), fit.spread.tolist(), fit.pushes[-1].tolist(), strict=True)
    series = [Series(*measure, column, *rest) for column, (measure, *rest) in enumerate(figures)]
    for history, (total, *steps) in groupby(series.copy(), key=lambda one: one.history):
        lost = history.freed_seconds + _measure_lost_steps(history)
        lost -= sum(one.gain for one in steps if one.log_ratio < -2 * one.spread)
        most = total.gain + 3 * total.spread * total.usual
        for one in (one for one in steps if one.log_ratio > 0 and (lost or one.gain > most)):
            series[one.column] = replace(one, log_ratio=log1p(max(min(one.gain - lost, most), 0) / one.usual))
    return series


def list_steps(series: Sequence[Series]) -> dict[JobHistory, list[Series]]:
    steps = (one for one in series if one.step)
    return {history: list(own) for history, own in groupby(steps, key=lambda one: one.history)}


def _read_seconds(jobs: Sequence[Job | None], steps: Sequence[str]) -> Floats:
    """A row for the total and one for each step, and a column for each job."""
    totals = [job.seconds if job else nan for job in jobs]
    if not steps:
        return np.array([totals], dtype=float)
    # This is the hottest loop of a comparison. One step is named twice, or `itemgetter` might not return a tuple.
    select, row = itemgetter(*steps, steps[0]), Struct(f"{len(steps) + 1}d")

    def pack(known: Mapping[str, float]) -> bytes:
        try:
            return row.pack(*select(known))
        except KeyError:
            return row.pack(*select(defaultdict(lambda: nan, known)))

    table = np.frombuffer(b"".join([pack(job.steps if job else {}) for job in jobs])).reshape(len(jobs), -1)
    return np.vstack([totals, table.T[:-1]])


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
