"""From a run and its history to the timing part of the report."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from statistics import median

import numpy as np

from bot.analysis.jobs import totals
from bot.analysis.jobs.added import add_estimates, find_added_jobs, find_removed_jobs, judge_added_work
from bot.analysis.jobs.comparable import keep_comparable, select_like_runs, skipped_most_work
from bot.analysis.jobs.matching import JobHistory, PriorRuns, match_jobs, successes
from bot.analysis.jobs.shards import find_resharded_jobs
from bot.analysis.timing.arrays import NEW_LEVEL_RUNS, Floats
from bot.analysis.timing.changes import LEVELS, collect_candidates, explain_change
from bot.analysis.timing.decision import Thresholds, find_thresholds, judge_groups
from bot.analysis.timing.series import MIN_SECONDS, Series, build_series, rebalance_shards, tabulate
from bot.analysis.timing.usual import MAX_SLOW_PULLS, fit_usual, remove_shared_noise
from bot.model.options import MIN_BASELINE_RUNS, Options
from bot.model.run import ExecutionId, Job, Run
from bot.model.timing import Change, JobTiming, Level, Reason, Threshold, Timing

# A tiny workflow does not get to spend the whole budget of false alarms on one job.
MIN_TESTS = 4


def judge_timing(
    run: Run,
    baseline: Sequence[Run],
    others: Sequence[Run],
    earlier: Sequence[Run],
    options: Options,
    stacked_on: Sequence[Run] = (),
) -> Timing:
    """Each list is oldest first; `PriorRuns` says what each holds."""
    runs, both = PriorRuns(baseline, others, stacked_on, earlier), [*baseline, *others]
    reference = select_like_runs(run, baseline if len(baseline) >= MIN_BASELINE_RUNS else both)
    by_time = sorted(range(len(both)), key=lambda n: both[n].started)
    matched = match_jobs(run, runs)
    added, removed = find_added_jobs(run, matched, runs), find_removed_jobs(run, matched, runs)

    finished = [one for one in matched if one.job.succeeded or one.job.timed_out]
    histories = [keep_comparable(one, run, runs) for one in finished]
    # Once the branch has had the new shards for a few runs, they are a level like any other.
    resharded = find_resharded_jobs(run, reference[-NEW_LEVEL_RUNS:])
    timings = [_describe_job(*pair, resharded, by_time) for pair in zip(finished, histories, strict=True)]
    changes: list[Change] = []
    if ready := [history for history, timing in zip(histories, timings, strict=True) if timing.reason == "usual"]:
        # The budget is the workflow's: a run in which few jobs finished must not judge those few more harshly.
        usual_size = median(len(successes(past.jobs)) for past in reference[-MIN_BASELINE_RUNS:])
        series, values, thresholds = _fit_series(run, ready, max(usual_size / len(finished), 1), options)
        lookup = {(one.history.job.execution, one.step): one for one in series}
        slow_steps, nearest = _find_slow_steps(thresholds), _find_nearest_thresholds(thresholds)
        for n, history in enumerate(finished):
            if total := lookup.get((history.job.execution, None)):
                timing = replace(timings[n], usual=round(total.usual, 3), threshold=nearest[total.history])
                timings[n] = _judge_job(
                    timing, history, thresholds[total], history.job.execution in slow_steps, options
                )
        timings = add_estimates(timings, removed)
        candidates = collect_candidates(timings, slow_steps, judge_groups(series, values, options))
        changes = [explain_change(candidate, lookup, values, by_time) for candidate in candidates]
    else:
        timings = add_estimates(timings, removed)

    changed = {timing.job.execution: timing for change in changes for timing in change.jobs}
    timings = [changed.get(timing.job.execution, timing) for timing in timings]
    result = Timing(
        jobs=timings,
        changes=sorted(changes, key=lambda change: (LEVELS.index(change.level), -abs(change.extra))),
        added=added,
        removed=removed,
        runner_time=totals.total_runner_time(run, timings, added, removed),
        wait=totals.total_wait(run, reference),
        queue_time=totals.longest_queue_time(run, reference),
    )
    return judge_added_work(result, run, matched, runs, options)


def _describe_job(
    matched: JobHistory, comparable: JobHistory, resharded: Container[str], by_time: Sequence[int]
) -> JobTiming:
    """Its figures, and the reason why it can get no verdict; or "usual", if it can."""
    both = [*comparable.past.baseline, *comparable.past.others]
    known = successes(comparable.past.baseline)
    history = [
        past.seconds for past in (known if len(known) >= MIN_BASELINE_RUNS else successes(both[n] for n in by_time))
    ]
    obstacles: dict[Reason, bool] = {
        "ambiguous-name": matched.basis == "ambiguous",
        "new-job": not successes([*matched.past.baseline, *matched.past.others]),
        "work-skipped": skipped_most_work(matched),
        "resharded": matched.job.name in resharded,
        "too-few-runs": len(history) < MIN_BASELINE_RUNS,
        "usual": True,
    }
    return JobTiming(
        job=matched.job,
        key=matched.key,
        former_names=matched.former_names,
        family=matched.cell.family,
        values=matched.cell.values,
        basis=matched.basis if history or matched.basis == "ambiguous" else "none",
        history=history,
        usual=median(history) if history else None,
        reason=next(reason for reason, applies in obstacles.items() if applies),
    )


def _fit_series(
    run: Run, histories: Sequence[JobHistory], share_missing: float, options: Options
) -> tuple[list[Series], PriorRuns[Floats], dict[Series, Thresholds]]:
    measures, values = tabulate(histories)
    fit = rebalance_shards(measures, fit_usual(values), run)
    series = build_series(measures, fit)
    is_step, is_long = np.array([bool(one.step) for one in series]), np.exp(fit.usual) >= 2 * MIN_SECONDS
    for kind in (is_step, ~is_step):
        fit = remove_shared_noise(fit, np.flatnonzero(kind & is_long))
    return series, values, find_thresholds(series, fit, max(is_long.sum() * share_missing, MIN_TESTS), options)


def _find_slow_steps(thresholds: Mapping[Series, Thresholds]) -> dict[ExecutionId, str]:
    """Of each job, the slower step that gained most."""
    slower = sorted((one for one, own in thresholds.items() if one.now >= own.slower), key=lambda one: one.gain)
    return {one.history.job.execution: one.step for one in slower if one.step}


def _find_nearest_thresholds(thresholds: Mapping[Series, Thresholds]) -> dict[JobHistory, Threshold]:
    """Of each job, the one with the fewest seconds to go. A step's is higher by the work that only moved to it."""
    nearest = {one.history: one for one in sorted(thresholds, key=lambda one: one.now - thresholds[one].slower)}

    def describe(one: Series) -> Threshold:
        job = one.history.job
        now = job.steps[one.step] if one.step else job.seconds
        slower_from = thresholds[one].slower + (max(now - one.now, 0) if one.step else 0)
        return Threshold(step=one.step, usual=round(one.usual, 3), now=now, slower_from=slower_from)

    return {history: describe(one) for history, one in nearest.items()}


def _judge_job(
    timing: JobTiming, history: JobHistory, limits: Thresholds, has_slow_step: bool, options: Options
) -> JobTiming:
    now, least = timing.job.seconds, options.min_job_seconds
    gain = now - (timing.usual or 0)
    timed_out = timing.job.timed_out and gain > 0
    outcomes: list[tuple[bool, Level | None, Reason]] = [
        (timed_out and _times_out_anyway(history), "above", "inherited"),
        (timed_out, "slower", "timed-out"),
        (timing.job.timed_out, None, "timed-out"),
        (now >= limits.slower, "slower", "job-slower"),
        (has_slow_step, "slower", "step-slower"),
        (now > limits.high and gain >= least, "above", "above-range"),
        (now < limits.low and now <= min(timing.history[-MIN_BASELINE_RUNS:]) - least, "faster", "faster"),
        (True, None, "usual"),
    ]
    _, level, reason = next(outcome for outcome in outcomes if outcome[0])
    return replace(timing, usual_range=(limits.low, limits.high), slower_from=limits.slower, level=level, reason=reason)


def _times_out_anyway(history: JobHistory) -> bool:
    def list_timeouts(jobs: Sequence[Job | None], latest: int) -> list[bool]:
        return [past.timed_out for past in jobs if past and (past.succeeded or past.timed_out)][-latest:]

    on_branch = list_timeouts(history.past.baseline, NEW_LEVEL_RUNS)
    return (
        2 * sum(on_branch) > len(on_branch)
        or sum(list_timeouts(history.past.others, 2 * MAX_SLOW_PULLS + 1)) > MAX_SLOW_PULLS
        or any(list_timeouts(history.past.stacked_on, 1))
    )
