"""Finds the shifts of a base branch in its jobs, steps and groups, and joins those that began together."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress, pairwise
from math import exp, log, log1p
from statistics import median

import numpy as np

from bot.analysis.jobs.comparable import keep_comparable, select_like_runs, select_most_complete
from bot.analysis.jobs.matching import JobHistory, PriorRuns, index_unique, successes
from bot.analysis.jobs.renames import Name
from bot.analysis.jobs.shards import count_shards, find_resharded_jobs
from bot.analysis.matrix import cells, parse_with_numbers
from bot.analysis.timing.arrays import (
    MAX_LOSS,
    Floats,
    Indices,
    count_known,
    find_levels,
    measure_loss,
    measure_noise,
    weighted_median,
)
from bot.analysis.timing.decision import MIN_GROUP_SECONDS, share_by_length
from bot.analysis.timing.groups import MIN_JOBS, list_groups, select_long
from bot.analysis.timing.likelihood import weigh_shifted_runs
from bot.analysis.timing.series import MIN_SECONDS, Series, tabulate
from bot.analysis.timing.usual import MIN_SPREAD
from bot.model.identity import JobKey, job_keys, normalise_labels
from bot.model.options import MIN_BASELINE_RUNS, Options, matches_any
from bot.model.run import Job, Run
from bot.model.shift import Shift, ShiftedJob

# One job or step must move by this much. A group needs only `min_group_percent`.
MIN_CHANGE = 0.1
# Shorter jobs and steps drift together with the runners' set-up time, so they count only by themselves.
MIN_MEMBER_SECONDS = 120
# In standard errors: what names a job as a member of a group that moved, and what shows that a shard gave work away.
MIN_MEMBER_ERRORS, MIN_SHARD_ERRORS = 1.5, 3
NOISE_TO_SPREAD = 1.35  # the standard deviation of normal values, in units of `measure_noise`
# The baseline of pull requests follows a new level after three runs. People are told once this many have shown it.
MIN_RUNS = 5
# The log likelihood ratio that those runs must reach, in a workflow with one series.
MIN_EVIDENCE = 9.2
# The start of a shift is narrowed down to this many runs if they hold most of its probability.
NARROW_RUNS, NARROW_PROBABILITY, MIN_PROBABILITY = 3, 0.6, 0.01


@dataclass(frozen=True, slots=True, eq=False)
class Cut:
    column: int
    before: Indices  # the runs at the old level
    after: Indices
    change: float  # a log ratio
    costs: Floats  # for each run, the loss if the new level began there


@dataclass(frozen=True, slots=True)
class Movement:
    """A cut, and the series that it is about: one, or the members of a group that went along."""

    cut: Cut
    series: Sequence[Series]


def find_shifts(runs: Sequence[Run], options: Options) -> list[Shift]:
    """The lasting slowdowns and speed-ups in one branch's runs of one workflow. Both lists are oldest first."""
    runs = [run for run in runs if run.has_result]
    histories = _list_histories(runs, options) if len(runs) >= MIN_BASELINE_RUNS else []
    if not histories:
        return []
    measures, values = tabulate(histories)
    series, table = _list_series(measures, values.baseline), values.baseline
    totals = {one.history: one for one in series if not one.step}
    movements = [
        replace(movement, series=kept)
        for movement in [
            *_find_single_movements(series, table, options),
            *_find_group_movements(series, table, options),
        ]
        if (kept := [one for one in movement.series if _changes_total(one, totals[one.history], movement.cut, table)])
    ]
    shifts = (_describe_shift(together, series, table, runs) for together in _join_movements(movements))
    places = {run.id: n for n, run in enumerate(runs)}
    return sorted((shift for shift in shifts if shift.jobs), key=lambda shift: places[shift.candidates[0]])


def _list_histories(runs: Sequence[Run], options: Options) -> list[JobHistory]:
    """Each job's executions that are comparable with what it does on a push."""
    executions: dict[JobKey, list[Job | None]] = defaultdict(lambda: [None] * len(runs))
    for n, keys in enumerate(_list_keys(runs)):
        # A job that is run again, perhaps days later, says nothing about the time of its run.
        first = {(job.name, tuple(job.labels)): job for job in successes(runs[n].superseded_jobs)[::-1]}
        for key, job in index_unique(zip(keys, runs[n].jobs, strict=True)).items():
            executions[key][n] = job and first.get((job.name, tuple(job.labels)), job)
    on_push = select_like_runs(replace(runs[-1], event="push"), runs)[-1]
    latest = {
        key: _select_reference(passed)
        for key, jobs in sorted(executions.items())
        if len(passed := successes(jobs)) >= MIN_BASELINE_RUNS and not matches_any(passed[-1].name, options.ignore_jobs)
    }
    named = cells(job.name for job in latest.values())
    histories = (
        JobHistory(job, key, named[job.name], "own", PriorRuns(executions[key], (), (), ()))
        for key, job in latest.items()
    )
    comparable = (keep_comparable(history, on_push, PriorRuns(runs, (), (), ())) for history in histories)
    return [history for history in comparable if len(successes(history.past.baseline)) >= MIN_BASELINE_RUNS]


def _select_reference(passed: Sequence[Job]) -> Job:
    """The execution that the others must be like.

    A step that all the latest skipped is gone for good. Earlier runs keep its time, since its work may have moved.
    """
    job = select_most_complete(passed[-MIN_BASELINE_RUNS:])
    return replace(job, unsuccessful_steps=[step for step in job.unsuccessful_steps if step.conclusion != "skipped"])


def _list_keys(runs: Sequence[Run]) -> Iterator[list[JobKey]]:
    """The keys of each run's jobs. A name that one run has shown to be constant is not looked at again."""
    constant: dict[Name, JobKey] = {}
    for run in runs:
        names = [(job.name, normalise_labels(job.labels)) for job in run.jobs]
        unknown = {name: job for name, job in zip(names, run.jobs, strict=True) if name not in constant}
        keys = dict(zip(unknown, job_keys(run, unknown.values()) if unknown else (), strict=True))
        constant |= {name: key for name, key in keys.items() if key.name == name[0]}
        yield [constant.get(name) or keys[name] for name in names]


def _list_series(measures: Sequence[tuple[JobHistory, str | None]], table: Floats) -> list[Series]:
    middle = weighted_median(table)
    spreads = np.maximum(np.sqrt(np.pi / 2) * np.nanmean(np.abs(table - middle), axis=0), MIN_SPREAD)
    return [Series(*measure, n, exp(middle[n]), float(spreads[n]), 0) for n, measure in enumerate(measures)]


def _count_tests(series: Sequence[Series]) -> int:
    return max(sum(one.usual >= 2 * MIN_SECONDS for one in series), 1)


def _find_single_movements(series: Sequence[Series], table: Floats, options: Options) -> Iterator[Movement]:
    for cut in _find_cuts(table, _count_tests(series) / share_by_length(np.array([one.usual for one in series]))):
        before, after = _measure_sides(series[cut.column], cut, table)
        if abs(cut.change) >= MIN_CHANGE and abs(after - before) >= options.min_job_seconds:
            yield Movement(cut, [series[cut.column]])


def _find_group_movements(series: Sequence[Series], table: Floats, options: Options) -> Iterator[Movement]:
    long = [one for one in series if one.usual >= MIN_MEMBER_SECONDS]
    groups = [group for group in list_groups(long) if not group.value]
    if not groups:
        return
    lengths = np.array([median(one.usual for one in group.members) for group in groups])
    odds = _count_tests(series) / share_by_length(lengths)
    for cut in _find_cuts(np.transpose([group.combine(table) for group in groups]), odds):
        if abs(cut.change) < max(log1p(options.min_group_percent / 100), 1e-9):
            continue
        members = select_long(groups[cut.column].members)
        before, after, error = _measure_levels(members, cut, table)
        moved = (after - before) * np.sign(cut.change)
        went_along = moved >= abs(cut.change) / 2
        if went_along.any():  # steady jobs that stayed flat can hide how far the others moved
            went_along &= moved >= np.median(moved[went_along]) / 3
        gain = np.sum(np.exp(after) - np.exp(before), where=went_along)
        if went_along.sum() >= max(MIN_JOBS, len(members) / 2) and abs(gain) >= MIN_GROUP_SECONDS:
            yield Movement(cut, list(compress(members, went_along & (moved >= MIN_MEMBER_ERRORS * error))))


def _measure_levels(series: Sequence[Series], cut: Cut, table: Floats) -> tuple[Floats, Floats, Floats]:
    """For each series, its log duration before and after the cut, and the standard error of their difference."""
    values = table[:, [one.column for one in series]]
    noise, levels, variance = measure_noise(values), [], np.zeros(len(series))
    for side in (values[cut.before], values[cut.after]):
        middle, count = weighted_median(side), np.maximum(count_known(side), 1)
        # A mean with its outliers clipped wastes less of a few runs than their median does.
        levels.append(middle + np.nansum(np.clip(side - middle, -2 * noise, 2 * noise), axis=0) / count)
        variance += (NOISE_TO_SPREAD * noise) ** 2 / count
    return levels[0], levels[1], np.sqrt(variance)


def _measure_sides(series: Series, cut: Cut, table: Floats) -> tuple[float, float]:
    """Its median seconds before and after the cut; NaN where it never ran."""
    before, after = (exp(weighted_median(table[side, series.column, None]).item()) for side in (cut.before, cut.after))
    return before, after


def _changes_total(series: Series, total: Series, cut: Cut, table: Floats) -> bool:
    """False for a step whose change the job's total clearly lacks: that work only moved between steps."""
    if not series.step:
        return True
    (old, new), (old_total, new_total) = _measure_sides(series, cut, table), _measure_sides(total, cut, table)
    doubt = (
        3 * measure_noise(table[:, [total.column]]).item() * old_total / np.sqrt(min(len(cut.before), len(cut.after)))
    )
    return bool((new_total - old_total) * np.sign(new - old) + doubt >= abs(new - old) / 2)


def _join_movements(movements: Sequence[Movement]) -> list[list[Movement]]:
    """Those in one direction that fit a common first run, or that are about the same job at about the same time."""
    joined: list[list[Movement]] = []
    for movement in sorted(movements, key=lambda one: (len(_find_candidates(one.cut.costs)), -len(one.series))):
        own = {one.history for one in movement.series}
        for together in joined:
            first = together[0].cut
            is_near = abs(int(first.after[0]) - int(movement.cut.after[0])) <= 2
            same_job = any(one.history in own for other in together for one in other.series)
            overlap = set(_find_candidates(first.costs)).intersection(_find_candidates(movement.cut.costs))
            if first.change * movement.cut.change > 0 and (overlap or (is_near and same_job)):
                together.append(movement)
                break
        else:
            joined.append([movement])
    return joined


def _describe_shift(
    together: Sequence[Movement], series: Sequence[Series], table: Floats, runs: Sequence[Run]
) -> Shift:
    # Series of the same jobs tell the same story, so their costs are averaged rather than added up.
    candidates = _find_candidates(np.mean([movement.cut.costs for movement in together], axis=0))
    first = together[0].cut
    resharded = find_resharded_jobs(runs[first.after[0]], [runs[first.before[-1]]])
    found: dict[JobHistory, dict[str | None, Cut]] = defaultdict(dict)
    for movement in together:
        for one in movement.series:
            found[one.history].setdefault(one.step, movement.cut)
    own_series = defaultdict(list)
    for one in series:
        own_series[one.history].append(one)
    described = (_describe_job(own_series[history], cuts, table) for history, cuts in found.items())
    jobs = [job for job in described if job.name not in resharded and (job.after - job.before) * first.change > 0]
    rebalanced = _find_rebalanced_shards(jobs, [one for one in series if not one.step], first, table)
    jobs = [job for job in jobs if job.key not in rebalanced]
    return Shift(
        jobs=sorted(jobs, key=lambda job: (-abs(job.after - job.before), job.key)),
        candidates=[runs[n].id for n in candidates],
        runs_before=len(first.before),
        runs_after=len(first.after),
    )


def _find_rebalanced_shards(
    jobs: Sequence[ShiftedJob], totals: Sequence[Series], cut: Cut, table: Floats
) -> set[JobKey]:
    """The shards of each family in which `jobs` only took work over from other shards, or handed it to them."""
    families = defaultdict(list)
    for one in totals:
        families[parse_with_numbers(one.history.job.name).family].append(one)
    rebalanced: set[JobKey] = set()
    for family in {parse_with_numbers(job.name).family for job in jobs}:
        shards = families[family]
        if count_shards(parse_with_numbers(one.history.job.name) for one in shards) == 1:
            continue
        keys = {one.history.key for one in shards}
        before, after, error = _measure_levels(shards, cut, table)
        opposed = (before - after) * np.sign(cut.change) >= MIN_SHARD_ERRORS * error
        offset = np.sum(np.abs(np.exp(after) - np.exp(before)), where=opposed)
        change = abs(sum(job.after - job.before for job in jobs if job.key in keys))
        if change - offset < min(change / 2, MIN_CHANGE * np.nansum(np.exp(before))):
            rebalanced |= keys
    return rebalanced


def _describe_job(series: Sequence[Series], cuts: dict[str | None, Cut], table: Floats) -> ShiftedJob:
    """`series` are the job's total and then its steps. `cuts` has those that showed the shift, by step."""
    total, cut = series[0], cuts.get(None) or next(iter(cuts.values()))
    before, after = _measure_sides(total, cut, table)
    job = ShiftedJob(
        key=total.history.key,
        name=total.history.job.name,
        before=before,
        after=after,
        spread=_measure_spread(total, cut, table),
    )
    # A step that was added took no time before.
    steps = {one: np.nan_to_num(_measure_sides(one, cut, table)).tolist() for one in series[1:]}
    changes = {one: new - old for one, (old, new) in steps.items() if None in cuts or one.step in cuts}
    step = max(changes, key=lambda one: changes[one] * cut.change, default=None)
    if step is None or (None in cuts and changes[step] * cut.change <= (after - before) * cut.change / 2):
        return job
    return replace(
        job,
        after=after if None in cuts else max(before + sum(changes.values()), 0),
        step=step.step,
        step_before=steps[step][0],
        step_after=steps[step][1],
        step_spread=_measure_spread(step, cut, table),
    )


def _measure_spread(series: Series, cut: Cut, table: Floats) -> float:
    """The standard deviation of its log durations at the old level, as their mean deviation gives it."""
    values = table[cut.before, series.column]
    values = values[~np.isnan(values)]
    return float(np.sqrt(np.pi / 2) * np.abs(values - np.median(values)).mean()) if len(values) else 0


def _find_cuts(values: Floats, odds: Floats) -> Iterator[Cut]:
    """`values` are log durations, with a row for each run and a column for each series.

    `odds` says for each series how many times more evidence it needs than a workflow's only one would.
    """
    levels, noise = find_levels(values), measure_noise(values)
    for column in np.flatnonzero((levels != levels[-1]).any(0)).tolist():
        series, known = values[:, column], np.flatnonzero(~np.isnan(values[:, column]))
        stretches = np.split(known, np.flatnonzero(np.diff(levels[known, column])) + 1)
        since = 0
        for before, after in pairwise(stretch for stretch in stretches if len(stretch) >= MIN_RUNS):
            old, new = np.median(series[before]), np.median(series[after])
            earlier = known[known < after[0]]
            # A slowdown must stand out from bad spells since the last shift too. A speed-up need not.
            history = series[earlier[earlier >= since] if new > old else before]
            if len(earlier) >= MIN_BASELINE_RUNS and _measure_evidence(history, series[after], old, new) > (
                MIN_EVIDENCE + log(odds[column])
            ):
                losses = measure_loss((series - old) / noise[column]) - measure_loss((series - new) / noise[column])
                costs = np.append(0, losses.cumsum()[:-1])
                costs[: before[0] + 1] = costs[after[-1] + 1 :] = MAX_LOSS * len(series)
                since = after[0]
                yield Cut(column, before, after, float(new - old), costs)


def _find_candidates(costs: Floats) -> range:
    """The runs that could be the first at the new level. One that lacks the series is as likely as the next."""
    probability = np.exp((costs.min() - costs) / 2)
    probability /= probability.sum()
    windows = np.convolve(probability, np.ones(NARROW_RUNS), "valid")
    if windows.max() > NARROW_PROBABILITY:
        # Ties stay in: nothing tells them apart.
        inside = np.arange(windows.argmax(), windows.argmax() + NARROW_RUNS)
        probability *= np.isin(probability, probability[inside])
    likely = np.flatnonzero(probability > min(MIN_PROBABILITY, probability.max() / 2))
    return range(likely[0], likely[-1] + 1)


def _measure_evidence(history: Floats, after: Floats, old: float, new: float) -> float:
    """The most that it came to once enough runs were at the new level, so that a later stray run does not undo it."""
    is_new = np.abs(after - new) < np.abs(after - old)
    evidence = weigh_shifted_runs(history, after, new - old).cumsum()
    return float(evidence.max(where=is_new & (is_new.cumsum() >= MIN_RUNS), initial=0))
