"""Sorts the jobs that moved into changes, each job into one at most, and gives each change its step and evidence."""
# mypy: warn-return-any=False

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import expm1, log
from statistics import fmean, median

import numpy as np

from bot.analysis.jobs.matching import PriorRuns, successes
from bot.analysis.matrix import MatrixCell, varying
from bot.analysis.timing.arrays import Floats
from bot.analysis.timing.decision import GroupVerdict
from bot.analysis.timing.groups import ALIKE, MIN_JOBS
from bot.analysis.timing.series import Series
from bot.model.options import MIN_BASELINE_RUNS
from bot.model.run import ExecutionId
from bot.model.timing import Change, Evidence, JobTiming, Level

LEVELS: tuple[Level, ...] = ("slower", "above", "faster")
TYPICAL_RUNS = 7


@dataclass(frozen=True, slots=True)
class Candidate:
    level: Level
    jobs: Sequence[JobTiming]
    step: str | None = None  # if it was found in a step, rather than in the totals
    family: str | None = None
    value: str | None = None
    out_of: int = 1


def collect_candidates(
    timings: Sequence[JobTiming], slow_steps: Mapping[ExecutionId, str], verdicts: Sequence[GroupVerdict]
) -> list[Candidate]:
    """Level by level: the widest groups first, then the jobs that moved by themselves.

    `slow_steps` names the step that is slower by itself.
    """
    groups = sorted(
        (_describe_group(one, timings) for one in verdicts), key=lambda one: (-len(one.jobs), bool(one.step))
    )
    candidates: list[Candidate] = []
    taken: set[ExecutionId] = set()

    def add(candidate: Candidate) -> None:
        candidates.append(
            candidate if len(candidate.jobs) > 1 else Candidate(candidate.level, candidate.jobs, candidate.step)
        )
        taken.update(timing.job.execution for timing in candidate.jobs)

    for level in LEVELS:
        for group in (group for group in groups if group.level == level):
            free = [timing for timing in group.jobs if timing.job.execution not in taken]
            if len(free) >= (1 if level == "slower" else MIN_JOBS):
                add(replace(group, jobs=free))
        alone = [timing for timing in timings if timing.level == level and timing.job.execution not in taken]
        for candidate in _cluster_jobs(level, alone, slow_steps, timings):
            add(candidate)
    return candidates


def _describe_group(verdict: GroupVerdict, timings: Sequence[JobTiming]) -> Candidate:
    group, moved = verdict.group, {one.history.job.execution: one for one in verdict.moved}
    fitting = [
        timing
        for timing in timings
        if group.family in (None, timing.family)
        and (not group.value or group.value in timing.values)
        and (not group.step or group.step in timing.job.steps)
    ]

    def belongs(timing: JobTiming) -> bool:
        """A new cell may move with its siblings. A job that is far slower than its group stands alone."""
        now, usual = max(timing.job.seconds, 1), max(timing.usual or 0, 1)
        if not (series := moved.get(timing.job.execution)):
            is_new_cell = timing.basis == "estimate" and timing.job.succeeded and not group.step
            return is_new_cell and 0.5 <= log(now / usual) / verdict.log_ratio <= 2
        expected = usual + series.usual * expm1(verdict.log_ratio)
        return timing.reason != "job-slower" or log(now / max(expected, 1)) <= log(ALIKE) + 2 * series.spread

    jobs = list(filter(belongs, fitting))
    return Candidate(verdict.level or "above", jobs, group.step, group.family, group.value, len(fitting))


def _cluster_jobs(
    level: Level, alone: Sequence[JobTiming], slow_steps: Mapping[ExecutionId, str], timings: Sequence[JobTiming]
) -> Iterator[Candidate]:
    """Several jobs share a candidate if the same step is slower in them, or else if they are of one family."""
    by_step, by_family = defaultdict(list), defaultdict(list)
    for timing in alone:
        by_step[slow_steps.get(timing.job.execution)].append(timing)
    for step, jobs in by_step.items():
        if step and len(jobs) >= MIN_JOBS:
            yield _name_cluster(Candidate(level, jobs, step), [one for one in timings if step in one.job.steps])
            continue
        for timing in jobs:
            if timing.reason == "step-slower":
                yield Candidate(level, [timing], step)
            else:
                by_family[timing.family].append(timing)
    for jobs in by_family.values():
        if len(jobs) >= MIN_JOBS:
            yield _name_cluster(Candidate(level, jobs), timings)
        else:
            yield from (Candidate(level, [timing]) for timing in jobs)


def _name_cluster(candidate: Candidate, timings: Sequence[JobTiming]) -> Candidate:
    """By the family and the matrix values that its jobs have in common."""
    if len(families := {timing.family for timing in candidate.jobs}) > 1:
        return replace(candidate, out_of=len(timings))
    family = [timing for timing in timings if timing.family in families]
    places = dict(
        zip(
            (one.job.execution for one in family),
            varying([MatrixCell(one.family, tuple(one.values)) for one in family]),
            strict=True,
        )
    )
    common = [
        place
        for place in places[candidate.jobs[0].job.execution]
        if all(place in places[one.job.execution] for one in candidate.jobs)
    ]
    fitting = sum(all(place in own for place in common) for own in places.values())
    return replace(
        candidate, family=families.pop(), value=", ".join(value for _, value in common) or None, out_of=fitting
    )


def explain_change(
    candidate: Candidate,
    series: Mapping[tuple[ExecutionId, str | None], Series],
    values: PriorRuns[Floats],
    by_time: Sequence[int],
) -> Change:
    """`series` are by job and step. `by_time` orders the baseline and the others together."""

    def select(step: str | None) -> list[Series]:
        return [one for timing in candidate.jobs if (one := series.get((timing.job.execution, step)))]

    def list_history(means: PriorRuns[Floats]) -> list[float]:
        on_branch, both = _drop_missing(means.baseline), np.append(means.baseline, means.others)[by_time]
        return on_branch if len(on_branch) >= MIN_BASELINE_RUNS else _drop_missing(both)

    def measure_gain(timing: JobTiming) -> float:
        own = series.get((timing.job.execution, candidate.step))
        return own.gain if own else timing.job.seconds - (timing.usual or 0)

    def describe(timing: JobTiming) -> JobTiming:
        own = series.get((timing.job.execution, candidate.step))
        step, seconds = (own.step, own.gain) if own and own.step else _find_step([own] if own else [], step_changes)
        return replace(_with_level(timing, candidate), step=step, step_seconds=seconds)

    totals, measured = select(None), select(candidate.step)
    step_changes = {} if candidate.step else {total: _compare_steps(total) for total in totals}
    jobs = [describe(timing) for timing in sorted(candidate.jobs, key=lambda one: -abs(measure_gain(one)))]
    change = Change(
        level=candidate.level, jobs=jobs, family=candidate.family, value=candidate.value, out_of=candidate.out_of
    )
    if not measured:
        return change
    usual = fmean(one.usual for one in measured)
    means = _average_runs(measured, values, usual)
    past, pushes = _drop_missing(np.append(means.baseline, means.others)), _drop_missing(means.earlier)
    shown = (np.log(means.earlier / usual) * np.sign(pushes[-1] - usual) > abs(np.log(pushes[-1] / usual)) / 2).tolist()
    step, step_seconds = (
        (candidate.step, fmean(one.gain for one in measured)) if candidate.step else _find_step(totals, step_changes)
    )
    return replace(
        change,
        history=jobs[0].history if len(jobs) == 1 else list_history(_average_runs(totals, values, change.usual)),
        step=step,
        step_seconds=step_seconds,
        step_usual=usual if candidate.step else None,
        step_history=list_history(means) if candidate.step else (),
        seen_before=any(shown[-2:-1]),
        evidence=Evidence(
            pushes=len(pushes),
            slow_pushes=sum(shown),
            runs=len(past),
            longer_runs=sum(seconds >= pushes[-1] for seconds in past),
        ),
    )


def _with_level(timing: JobTiming, candidate: Candidate) -> JobTiming:
    if timing.level == candidate.level:
        return timing
    if candidate.level == "slower":
        return replace(timing, level="slower", reason="group-slower")
    return replace(timing, level=candidate.level, reason="above-range" if candidate.level == "above" else "faster")


def _drop_missing(values: Floats) -> list[float]:
    return values[~np.isnan(values)].round(3).tolist()


def _average_runs(series: Sequence[Series], values: PriorRuns[Floats], usual: float) -> PriorRuns[Floats]:
    """Mean seconds per job in each run. Where a run lacks some jobs, the rest stand in for them, in proportion."""
    columns, norms = [one.column for one in series], np.array([one.usual for one in series])

    def average(pool: Floats) -> Floats:
        known = ~np.isnan(pool[:, columns])
        expected = np.where(2 * known.sum(1) >= len(columns), known @ norms, np.nan)
        return usual * np.nansum(np.exp(pool[:, columns]), axis=1) / expected

    return PriorRuns(*map(average, values))


def _find_step(
    totals: Sequence[Series], step_changes: Mapping[Series, Mapping[str, float]]
) -> tuple[str | None, float]:
    """The step that accounts for most of the jobs' change, if one does, and its change per job."""
    known = [(total, changes) for total in totals if (changes := step_changes[total])]
    whole = sum(total.gain for total, _ in known)
    if not whole:
        return None, 0
    sums: dict[str, float] = defaultdict(float)
    for _, changes in known:
        for step, change in changes.items():
            sums[step] += change
    step = max(sorted(sums), key=lambda step: sums[step] / whole)
    return (step, sums[step] / len(known)) if sums[step] / whole > 0.5 else (None, 0)


def _compare_steps(total: Series) -> dict[str, float]:
    now, pools = total.history.job.steps, total.history.past
    history = [past for past in successes([*pools.others, *pools.baseline, *pools.stacked_on]) if past.steps]
    # The runs nearest to the usual duration, so that a level which the branch has left behind plays no part.
    typical = sorted(history, key=lambda past: abs(past.seconds - total.usual))[:TYPICAL_RUNS]
    typical = [past for past in typical if abs(past.seconds - total.usual) <= 0.2 * total.usual] or typical[:1]
    if not now or not typical:
        return {}
    names = sorted({step for past in typical for step in past.steps})
    before = {step: median(past.steps.get(step, 0) for past in typical) for step in names}
    new, gone = [step for step in now if step not in before], [step for step in before if step not in now]
    if new and gone:  # renamed, most likely: the new name must not be charged with the old one's time
        before[max(sorted(new), key=now.__getitem__)] = sum(before.pop(step) for step in gone)
    return {step: now.get(step, 0) - before.get(step, 0) for step in (*now, *before)}
