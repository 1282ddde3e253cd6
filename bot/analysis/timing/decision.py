"""Which jobs, steps and groups are slower, within one budget of false alarms for the whole run."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import exp, expm1, log1p
from statistics import median
from typing import NamedTuple

import numpy as np

from bot.analysis.jobs.matching import PriorRuns
from bot.analysis.timing.arrays import Floats, count_known
from bot.analysis.timing.groups import Group, drop_bystanders, find_moved, list_groups, measure_fit, select_long
from bot.analysis.timing.likelihood import GROUP_PRIOR, JOB_PRIOR, find_limits
from bot.analysis.timing.series import MIN_SECONDS, Series, list_steps
from bot.analysis.timing.usual import Fit, fit_usual
from bot.model.options import MIN_BASELINE_RUNS, Options, Sensitivity
from bot.model.timing import Level


class Strictness(NamedTuple):
    odds: float  # how many catches one false alarm must buy, in a run with a single series
    beyond_record: float  # a doubled job is slower at this multiple of its longest run, however noisy it is


STRICTNESS: dict[Sensitivity, Strictness] = {
    "quiet": Strictness(odds=40, beyond_record=2.3),
    "normal": Strictness(odds=16, beyond_record=1.4),
    "eager": Strictness(odds=5, beyond_record=1.2),
}
# The odds grow with the number of series to this power. It is below 1 because their false alarms come together.
BUDGET_EXPONENT = 0.7
# A series gets less of the budget if it is shorter than this, or is the total of a job with steps. So do most groups.
FULL_SHARE_SECONDS, TOTAL_SHARE = 400, 0.1
GROUP_SHARES = {"step": 1.4, "matrix": 0.7, "other": 0.01}
# A workflow has spikes if some job's longest run is this far beyond its next longest, as a log ratio.
MIN_SPIKE = 0.2
NEARLY_DOUBLED = 1.8
TYPICAL_THRESHOLD_SPREADS = 7
# No run is called slower for less than this, nor a group that gained less than a minute in all.
MIN_LOG_RATIO, MIN_GROUP_SECONDS = 0.05, 60


class Thresholds(NamedTuple):
    """In seconds."""

    low: float
    high: float
    slower: float


@dataclass(frozen=True, slots=True)
class GroupVerdict:
    group: Group
    level: Level | None
    log_ratio: float
    moved: Sequence[Series]


def find_thresholds(series: Sequence[Series], fit: Fit, tests: float, options: Options) -> dict[Series, Thresholds]:
    """For each total, and each step that gained enough to matter or is its job's most sensitive.

    `tests` series share the budget.
    """
    with_steps = list_steps(series)
    nearest = {min(steps, key=_estimate_margin) for steps in with_steps.values()}
    chosen = [one for one in series if not one.step or one.gain >= options.min_job_seconds or one in nearest]
    usual = np.array([one.usual for one in chosen])
    shares = share_by_length(usual)
    shares *= [TOTAL_SHARE if not one.step and one.history in with_steps else 1 for one in chosen]
    strictness = STRICTNESS[options.sensitivity]
    columns = np.array([one.column for one in chosen])
    limits = find_limits(fit, columns, JOB_PRIOR, strictness.odds * tests**BUDGET_EXPONENT / shares, usual)

    slower = usual * np.exp(np.maximum(limits.slower, MIN_LOG_RATIO))
    ceilings = _find_ceilings(series, fit, options)
    slower = np.maximum(np.minimum(slower, ceilings[columns]), usual + options.min_job_seconds)
    rows = np.transpose([usual * np.exp(limits.low), np.minimum(usual * np.exp(limits.high), slower), slower])
    return {one: Thresholds(*row) for one, row in zip(chosen, rows.tolist(), strict=True)}


def judge_groups(series: Sequence[Series], values: PriorRuns[Floats], options: Options) -> list[GroupVerdict]:
    """Each group is held against its own history, so thirty siblings on a bad day count as one observation."""
    groups = list_groups(series)
    counts = Counter(group.kind for group in groups)
    table, ends = np.vstack(values), np.cumsum([len(pool) for pool in values])
    combined = {group: group.combine(table) for group in _select_promising(groups)}
    groups = [group for group, own in combined.items() if count_known(own[: ends[1], None]) >= MIN_BASELINE_RUNS]
    if not groups:
        return []
    pools = PriorRuns(*np.split(np.transpose([combined[group] for group in groups]), ends[:3]))
    fit = fit_usual(pools)
    lengths = np.array([median(one.usual for one in group.members) for group in groups])
    tests = np.array([counts[group.kind] for group in groups])
    shares = share_by_length(lengths) * [GROUP_SHARES[group.kind] for group in groups]
    odds = STRICTNESS[options.sensitivity].odds * tests**BUDGET_EXPONENT / shares
    limits = find_limits(fit, np.arange(len(groups)), GROUP_PRIOR, odds, lengths * [len(one.members) for one in groups])
    lately = np.vstack([pools.others, pools.baseline])[-MIN_BASELINE_RUNS:] - fit.usual
    low = np.fmin(limits.low, np.fmin.reduce(lately))
    log_ratios = fit.pushes[-1]
    levels = np.select(
        [log_ratios >= limits.slower, log_ratios > limits.high, log_ratios < low], ["slower", "above", "faster"], ""
    )
    by_step = defaultdict(list)
    for group, level, log_ratio in zip(groups, levels.tolist(), log_ratios.tolist(), strict=True):
        if log_ratio and (moved := find_moved(group, group.members, log_ratio)):
            by_step[group.step].append(GroupVerdict(group, level or None, log_ratio, moved))
    steps = list_steps(series)
    verdicts = (
        replace(verdict, moved=drop_bystanders(verdict.group, verdict.moved, verdict.log_ratio, steps))
        for candidates in by_step.values()
        for verdict in _choose_explanations(candidates)
        if (verdict.level == "slower" or (verdict.level and not verdict.group.step))
        and abs(verdict.log_ratio) >= log1p(options.min_group_percent / 100)
    )
    return [verdict for verdict in verdicts if abs(sum(one.gain for one in verdict.moved)) >= MIN_GROUP_SECONDS]


def share_by_length(seconds: Floats) -> Floats:
    return np.minimum(seconds / FULL_SHARE_SECONDS, 1)


def _estimate_margin(step: Series) -> float:
    """About how many seconds it is short of its threshold, which is too costly to work out for every step."""
    return step.usual * expm1(TYPICAL_THRESHOLD_SPREADS * step.spread) - step.gain


def _find_ceilings(series: Sequence[Series], fit: Fit, options: Options) -> Floats:
    """The duration from which each job is slower however noisy it is: doubled, and well beyond its longest run.

    "Well beyond" is much further in a workflow that has spikes. Steps have no ceiling.
    """
    usual, is_total = np.exp(fit.usual), np.array([not one.step for one in series])
    second, first = np.sort(np.nan_to_num(fit.residuals), axis=0)[-2:]
    spike = (first - second).max(where=is_total & (usual >= 2 * MIN_SECONDS), initial=0)
    margin = STRICTNESS[options.sensitivity].beyond_record * (max(3, exp(2 * spike)) if spike > MIN_SPIKE else 1)
    records = usual * np.exp(first + np.maximum(fit.shared, 0))
    worst_steps: dict[object, float] = defaultdict(float)
    for one in series:
        worst_steps[one.history] += records[one.column] if one.step else 0
    records = np.maximum(records, [worst_steps[one.history] for one in series])
    doubled = np.maximum(np.maximum(NEARLY_DOUBLED * usual, usual + 2 * options.min_job_seconds), margin * records)
    return np.where(is_total, np.minimum(doubled, (options.always_factor or np.inf) * usual), np.inf)


def _select_promising(groups: Sequence[Group]) -> list[Group]:
    """Spares the model the groups that hardly moved, and the axis values of a step that moved everywhere."""
    log_ratios = {group: median(one.log_ratio for one in select_long(group.members)) for group in groups}
    moved = [
        group
        for group, log_ratio in log_ratios.items()
        if (log_ratio if group.step else abs(log_ratio)) > (0.04 if group.kind == "other" else 0.01)
    ]
    whole_steps = {
        group.step: measure_fit(group)
        for group in moved
        if group.kind == "step" and not group.family and find_moved(group, group.members, log_ratios[group])
    }
    return [
        group
        for group in moved
        if not (group.value and group.step in whole_steps) or measure_fit(group) > whole_steps[group.step]
    ]


def _choose_explanations(candidates: Sequence[GroupVerdict]) -> Iterator[GroupVerdict]:
    """The group that fits best takes its jobs first, and one that overlaps it must hold for the rest.

    The choice depends on no setting, so that a stricter one can only take findings away.
    """
    ranked = sorted(candidates, key=lambda verdict: -measure_fit(verdict.group))
    members = {verdict.group: set(verdict.group.members) for verdict in ranked}
    chosen: list[GroupVerdict] = []
    for n, verdict in enumerate(ranked):
        group = verdict.group
        # A whole matrix or step is judged by itself, even on a day when the whole run is slow.
        rivals = (one for one in chosen if group.kind == "other" or not members[group] <= members[one.group])
        taken = {series for rival in rivals for series in rival.moved}
        if moved := find_moved(group, [one for one in group.members if one not in taken], verdict.log_ratio):
            # If a wider group is slower and this part of it is the better explanation, the finding is this part's.
            wider = (one for one in ranked[n + 1 :] if members[group] <= members[one.group])
            is_slower = verdict.log_ratio > 0 and any(one.level == "slower" for one in wider)
            chosen.append(GroupVerdict(group, "slower" if is_slower else verdict.level, verdict.log_ratio, moved))
    yield from chosen
