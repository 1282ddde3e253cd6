"""Explains a candidate: the step that took the time, the history, and how unusual it is."""
# mypy: warn-return-any=False

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean, median

import numpy as np

from bot.analysis.jobs.matching import PriorRuns, successes
from bot.analysis.timing.arrays import Floats
from bot.analysis.timing.findings import Candidate
from bot.analysis.timing.series import Series
from bot.model.options import MIN_BASELINE_RUNS
from bot.model.timing import Change, Evidence, JobTiming

TYPICAL_RUNS = 7


def explain_finding(
    candidate: Candidate,
    series: Mapping[tuple[int, str | None], Series],
    values: PriorRuns[Floats],
    by_time: Sequence[int],
) -> Change:
    """`series` are by the `id` of their job and their step. `by_time` orders the baseline and the others together."""

    def select(step: str | None) -> list[Series]:
        return [one for timing in candidate.jobs if (one := series.get((id(timing.job), step)))]

    def list_history(means: PriorRuns[Floats]) -> list[float]:
        on_branch, both = _drop_missing(means.baseline), np.append(means.baseline, means.others)[by_time]
        return on_branch if len(on_branch) >= MIN_BASELINE_RUNS else _drop_missing(both)

    def measure_gain(timing: JobTiming) -> float:
        own = series.get((id(timing.job), candidate.step))
        return own.gain if own else timing.job.seconds - (timing.usual or 0)

    jobs = [
        _with_level(timing, candidate) for timing in sorted(candidate.jobs, key=lambda one: -abs(measure_gain(one)))
    ]
    totals, measured = select(None), select(candidate.step)
    change = Change(
        level=candidate.level, jobs=jobs, family=candidate.family, value=candidate.value, out_of=candidate.out_of
    )
    if not measured:
        return change
    usual = fmean(one.usual for one in measured)
    means = _average_runs(measured, values, usual)
    past, pushes = _drop_missing(np.append(means.baseline, means.others)), _drop_missing(means.earlier)
    shown = (np.log(means.earlier / usual) * np.sign(pushes[-1] - usual) > abs(np.log(pushes[-1] / usual)) / 2).tolist()
    step, step_seconds = (candidate.step, fmean(one.gain for one in measured)) if candidate.step else _find_step(totals)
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


def _find_step(totals: Sequence[Series]) -> tuple[str | None, float]:
    """The step that accounts for most of the jobs' change, if one does, and its change per job."""
    known = [(total, changes) for total in totals if (changes := _compare_steps(total))]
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
