"""Advice about steps that take longer than they have shown to need: after a cache missed, or since they grew."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import median, quantiles

from bot.advice.history import Execution, History, is_for_pull
from bot.advice.model import Advice, Kind
from bot.analysis.matrix import parse_with_numbers
from bot.model.options import MIN_BASELINE_RUNS
from bot.render.figures import duration
from bot.render.text import code

COMPARED_RUNS = 15  # at each end of the period
MIN_SECONDS, MIN_GROWTH = 30, 0.2
# A cache is saved only after a miss. After a hit, the saving step is skipped or ends at once.
SAVES_CACHE = re.compile(r"(?=.*cache)(post |.*\bsave\b)", re.IGNORECASE)
MIN_SAVE_SECONDS, MIN_MISS_SHARE, MIN_HITS_AND_MISSES = 3, 1 / 3, 3


@dataclass(frozen=True, slots=True)
class _SlowStep:
    """In one job."""

    step: str
    problem: str
    changed: Sequence[Execution]
    extra_seconds: float


def find_cache_misses(history: History) -> Iterator[Advice]:
    change = (
        "Keep whatever differs from push to push out of the cache's key, or add `restore-keys`. "
        "Pull requests share only the caches that their base branch saves."
    )
    return _advise_by_matrix(history, "cache", change, _find_misses)


def find_grown_steps(history: History) -> Iterator[Advice]:
    change = "Compare a recent log of that step with an early one, and take out or cache what it has gained."
    return _advise_by_matrix(history, "growth", change, _find_growth)


def _advise_by_matrix(
    history: History, kind: Kind, change: str, find: Callable[[Sequence[Execution]], Iterator[_SlowStep]]
) -> Iterator[Advice]:
    matrices: dict[tuple[int, str, str], dict[str, _SlowStep]] = defaultdict(dict)
    for (workflow, name), executions in history.jobs.items():
        for found in find([one for one in executions if one.job.succeeded and one.job.steps]):
            matrices[workflow, parse_with_numbers(name).family, found.step][name] = found
    for (workflow, family, step), jobs in matrices.items():
        worst = max(jobs, key=lambda name: jobs[name].extra_seconds)
        yield Advice(
            kind=kind,
            subject=f"{workflow} {family} {step}",
            workflows=[history.workflow_names[workflow]],
            jobs=sorted(jobs),
            problem=(f"In {code(worst)}, " if len(jobs) > 1 else "") + jobs[worst].problem,
            change=change,
            evidence=history.replay(one for found in jobs.values() for one in found.changed),
        )


def _find_misses(executions: Sequence[Execution]) -> Iterator[_SlowStep]:
    """A job's caches tend to miss together, so only the one that cost most is named."""
    found = []
    for step in filter(SAVES_CACHE.match, executions[-1].job.steps if executions else ()):
        runs = [one for one in executions if step in one.job.steps]
        misses = [one for one in runs if one.job.steps[step] >= MIN_SAVE_SECONDS]
        hits = [job.seconds for _, job in runs if job.steps[step] < MIN_SAVE_SECONDS]
        recent = [job.steps[step] >= MIN_SAVE_SECONDS for _, job in runs[-COMPARED_RUNS:]]
        if min(len(hits), len(misses)) < MIN_HITS_AND_MISSES or sum(recent) < MIN_MISS_SHARE * len(recent):
            continue
        if (extra := median(job.seconds for _, job in misses) - median(hits)) >= MIN_SECONDS:
            problem = (
                f"{code(step)} had a new cache to save in {len(misses):,} of {len(runs):,} runs, which means a miss. "
                f"Those runs took {duration(extra)} longer."
            )
            warm = [one.taking(one.job.seconds - extra) for one in misses]
            found.append(_SlowStep(step, problem, warm, extra * len(misses)))
    return iter(sorted(found, key=lambda one: -one.extra_seconds)[:1])


def _find_growth(executions: Sequence[Execution]) -> Iterator[_SlowStep]:
    # One slow pull request with many pushes would look like growth, so branches are preferred.
    trend = [job for run, job in executions if not is_for_pull(run)]
    if len(trend) < 2 * MIN_BASELINE_RUNS:
        trend = list({(run.fork, run.branch): job for run, job in executions}.values())
    if (count := min(COMPARED_RUNS, len(trend) // 2)) < MIN_BASELINE_RUNS:
        return
    first, last = trend[:count], trend[-count:]
    job_growth = median(job.seconds for job in last) - median(job.seconds for job in first)
    for step in last[-1].steps if job_growth >= MIN_SECONDS / 2 else ():
        early, late = ([job.steps.get(step, 0) for job in jobs] for jobs in (first, last))
        before, after = median(early), median(late)
        # A step that was renamed, or that took over another's work, leaves its job as long as it was.
        is_large = after - before >= max(MIN_SECONDS, MIN_GROWTH * before) and job_growth >= (after - before) / 2
        if is_large and quantiles(late)[0] > (usual_top := quantiles(early)[-1]):
            problem = (
                f"{code(step)} went from {duration(before)} to {duration(after)}, "
                f"as the medians of the first and the last {count} runs."
            )
            grown = [(one, seconds) for one in executions if (seconds := one.job.steps.get(step, 0)) > usual_top]
            changed = [one.taking(one.job.seconds - min(seconds, after) + before) for one, seconds in grown]
            yield _SlowStep(step, problem, changed, after - before)
