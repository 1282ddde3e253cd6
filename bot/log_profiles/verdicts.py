"""Which execution is a job's usual one, and what a cold cache excuses."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from statistics import median
from typing import NamedTuple

from bot.analysis.jobs.comparable import keep_comparable
from bot.analysis.jobs.matching import PriorRuns, match_jobs
from bot.analysis.timing import judge_timing
from bot.log_profiles.caches import CacheUse, find_cold_caches
from bot.log_profiles.explanation import WHOLE_JOB
from bot.model.explanation import Explanation
from bot.model.options import MIN_BASELINE_RUNS, Options
from bot.model.run import ExecutionId, Job, Run

# A usual execution is looked for among so many runs, and may differ from the usual duration by this share.
LATEST_RUNS, LIKE_USUAL = 12, 0.05
# A job whose log was not read may have lost this many times what its siblings did to their caches.
UNREAD_ALLOWANCE = 1.5
# A cache must miss on this many pushes to be the pull request's doing; on fewer, if it missed under the same key.
MISSED_PUSHES = 3

Seconds = Mapping[str, float]  # by step


class Execution(NamedTuple):
    run: Run
    job: Job


class Past(NamedTuple):
    """One job's successes, oldest first."""

    usual: Sequence[Execution]  # on the base branch or, where that has too few, on other pull requests too
    pushes: Sequence[Execution]

    def usual_seconds(self, step: str) -> float:
        latest = [job for _, job in self.usual[-MIN_BASELINE_RUNS:]]
        return median([job.seconds if step == WHOLE_JOB else job.steps.get(step, 0) for job in latest] or [0])


def rank_by_likeness(executions: Sequence[Execution], seconds: float) -> list[Execution]:
    """The latest of those that took about `seconds` goes first."""
    newest_first = executions[::-1]
    return sorted(newest_first, key=lambda one: abs(one.job.seconds - seconds) // (LIKE_USUAL * seconds + 1))


def find_pasts(run: Run, runs: PriorRuns[Sequence[Run]]) -> dict[ExecutionId, Past]:
    def list_successes(pool: Sequence[Run], jobs: Sequence[Job | None], alike: Sequence[Job | None]) -> list[Execution]:
        return [
            Execution(past, job)
            for past, job, is_like in zip(pool, jobs, alike, strict=True)
            if job and is_like and job.succeeded
        ]

    pasts = {}
    for history in match_jobs(run, runs):
        baseline, others, _, earlier = map(list_successes, runs, history.past, keep_comparable(history, run, runs).past)
        pasts[history.job.execution] = Past(baseline if len(baseline) > 2 else [*others, *baseline], earlier)
    return pasts


def count_missed_pushes(usual: Sequence[CacheUse], pushes: Sequence[Sequence[CacheUse]]) -> dict[str, int]:
    """By key, the caches that the pull request makes miss. `pushes` starts with the latest, and goes back.

    What a push saves serves the next one, so one miss is bad luck. So is a miss under the base branch's own key.
    """
    latest, *earlier = (dict(find_cold_caches(usual, uses)) for uses in pushes)
    counts = {}
    for before, now in latest.items():
        missed = [push[before] for push in takewhile(lambda push: before in push, earlier)]  # noqa: B023
        was_not_served = bool(now.key and missed and not now.hits and missed[0].key == now.key)
        if (len(missed) + 1 >= MISSED_PUSHES or was_not_served) and not (now.key and now.key == before.key):
            counts[now.key] = len(missed) + 1
    return counts


def is_bad_luck(explanation: Explanation) -> bool:
    return explanation.cache_seconds > 0 and all(cache.pushes == 1 for cache in explanation.caches)


def list_cache_seconds(explanations: Sequence[Explanation], allowance: float = 1) -> Seconds:
    """The most that any of them lost in each step."""
    steps = sorted((step for one in explanations for step in one.steps), key=lambda step: step.cache_seconds)
    return {step.name: allowance * step.cache_seconds for step in steps}


def find_excused(
    run: Run,
    lost: Mapping[ExecutionId, Seconds],
    pasts: Mapping[ExecutionId, Past],
    runs: PriorRuns[Sequence[Run]],
    options: Options,
) -> set[ExecutionId]:
    """Judges the run again without the seconds that its jobs `lost` to cold caches, so that the rest still counts."""

    def with_warm_caches(job: Job) -> Job:
        past, steps = pasts[job.execution], job.steps or {WHOLE_JOB: job.seconds}
        saved = {
            step: max(min(seconds, steps[step] - past.usual_seconds(step)), 0)
            for step, seconds in lost.get(job.execution, {}).items()
            if step in steps
        }
        warm = {step: seconds - saved.get(step, 0) for step, seconds in job.steps.items()}
        return replace(job, seconds=max(job.seconds - sum(saved.values()), 0), steps=warm)

    warm_run = replace(run, jobs=list(map(with_warm_caches, run.jobs)))
    timing = judge_timing(warm_run, runs.baseline, runs.others, runs.earlier, options, runs.stacked_on)
    return {one.job.execution for one in timing.jobs if one.job.execution in lost and one.level != "slower"}
