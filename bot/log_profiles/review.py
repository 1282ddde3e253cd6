"""Explains a result's slowdowns from a few logs, and excuses those that cold caches account for."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace

from bot.analysis.excuses import excuse_slow_jobs
from bot.analysis.jobs.matching import PriorRuns
from bot.log_profiles import verdicts
from bot.log_profiles.reader import ProfileReader
from bot.log_profiles.verdicts import LATEST_RUNS, Execution, Past, Seconds
from bot.model.explanation import Explanation
from bot.model.result import Result
from bot.model.run import ExecutionId, Run
from bot.model.timing import JobTiming
from bot.services.comparisons import Comparison
from bot.services.turns import turn_to_compare

# Further slowdowns are read only in a run that has a cold cache, since each of them may be excused.
MAX_EXPLAINED = 3


async def explain_slowdowns(comparison: Comparison, result: Result) -> Result:
    run_repository, run = comparison.run_repository, result.run
    if not (result.slowdowns and run_repository.may_read_logs and await run_repository.may_read_logs()):
        return result
    baseline, others = [await comparison.load(runs[-LATEST_RUNS:]) for runs in (result.baseline, result.others)]
    pasts = await asyncio.to_thread(
        verdicts.find_pasts, run, PriorRuns(baseline, others, (), comparison.review.earlier)
    )

    reader = ProfileReader(run_repository)
    explanations: dict[ExecutionId, Explanation] = {}
    lost: dict[ExecutionId, Seconds] = {}
    for n, change in enumerate(result.slowdowns):
        if n >= MAX_EXPLAINED and not lost:
            break
        read = await _explain_samples(reader, run, change.jobs, pasts)
        explanations |= read
        unlucky = {execution: one for execution, one in read.items() if verdicts.is_bad_luck(one)}
        if len(unlucky) > 1:  # the most and the least affected, and so those between them
            inferred = verdicts.list_cache_seconds(list(unlucky.values()), verdicts.UNREAD_ALLOWANCE)
            lost |= {timing.job.execution: inferred for timing in change.jobs}
        lost |= {execution: verdicts.list_cache_seconds([one]) for execution, one in unlucky.items()}

    result = _with_explanations(result, explanations)
    if not lost:
        return result
    async with turn_to_compare(run_repository.scope.installation):
        runs = await comparison.load_prior_runs(result)
        excused = await asyncio.to_thread(verdicts.find_excused, run, lost, pasts, runs, comparison.config.options)
    return excuse_slow_jobs(result, excused - {job.execution for job in run.jobs if job.timed_out}, "cache-miss")


async def _explain_samples(
    reader: ProfileReader, run: Run, members: Sequence[JobTiming], pasts: Mapping[ExecutionId, Past]
) -> dict[ExecutionId, Explanation]:
    """The member that gained most. If its cache was cold, the one that gained least too."""
    known = [timing for timing in members if pasts[timing.job.execution].usual]
    found: dict[ExecutionId, Explanation] = {}
    for timing in [*known[:1], *known[1:][-1:]]:
        if not (explanation := await _explain_job(reader, run, timing, pasts[timing.job.execution], first=not found)):
            break
        found[timing.job.execution] = explanation
        if not verdicts.is_bad_luck(explanation):
            break
    return found


async def _explain_job(
    reader: ProfileReader, run: Run, timing: JobTiming, past: Past, *, first: bool
) -> Explanation | None:
    """The `first` of a group also shows whether earlier pushes missed the same caches."""
    candidates = verdicts.rank_by_likeness(past.usual, timing.usual or 0)
    if not (found := await reader.explain(Execution(run, timing.job), candidates)):
        return None
    explanation, usual, now = found
    pushes = [now.caches]
    for earlier in past.pushes[: -verdicts.MISSED_PUSHES : -1] if first and explanation.cache_seconds else ():
        was_slow = earlier.job.seconds > (timing.usual or 0) + explanation.cache_seconds / 2
        if not (was_slow and (profile := await reader.read(earlier))):
            break
        pushes.append(profile.caches)
    counts = verdicts.count_missed_pushes(usual.caches, pushes)
    return replace(explanation, caches=[replace(one, pushes=counts.get(one.key, 1)) for one in explanation.caches])


def _with_explanations(result: Result, explanations: Mapping[ExecutionId, Explanation]) -> Result:
    def update(timings: Sequence[JobTiming]) -> list[JobTiming]:
        return [
            replace(one, explanation=found)
            if (found := explanations.get(one.job.execution)) and found.says_anything
            else one
            for one in timings
        ]

    changes = [replace(change, jobs=update(change.jobs)) for change in result.timing.changes]
    return replace(result, timing=replace(result.timing, jobs=update(result.timing.jobs), changes=changes))
