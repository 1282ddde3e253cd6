"""Like with like: which of a job's earlier executions did the same work as this one."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import filterfalse, islice
from math import inf
from statistics import median

from bot.analysis.jobs.matching import JobHistory, PriorRuns, match_jobs, successes
from bot.model.options import MIN_BASELINE_RUNS
from bot.model.run import Job, Run

# A step that dies under continue-on-error is listed as a success. Only this annotation tells.
EXIT_MESSAGE = "Process completed with exit code"
# Work that is less than this share of a job makes no difference.
MATERIAL_SHARE = 0.1
# It takes this many runs of one kind to show that scheduled runs do something else.
MIN_RUNS_TO_DIFFER = 2
# A job that skipped most of its work is still judged on the rest, if that takes this long.
MIN_REMAINING_SECONDS = 60


def keep_comparable(history: JobHistory, run: Run, runs: PriorRuns[Sequence[Run]]) -> JobHistory:
    """The history with None for each execution that says nothing about how long this one should take."""
    job, known = history.job, successes([*history.past.baseline, *history.past.others])
    is_clean, skipped = not has_dead_step(job), _skipped_steps(job)
    main_steps = [step for step, seconds in job.steps.items() if seconds > MATERIAL_SHARE * job.seconds]
    sometimes_long = [
        step for step in main_steps if any(2 * past.steps.get(step, 0) > job.steps[step] for past in known)
    ]

    died_early = inf if is_clean else median([past.seconds for past in known if not has_dead_step(past)] or [0]) / 2

    def find_lacking(past: Job) -> list[str]:
        may_lack = past.unsuccessful_steps or not (past.attempt or all(past.steps.values()))
        if not may_lack or all(map(past.steps.get, main_steps)):
            return []
        # 0.1.0 stored a skipped step as one of no duration, and with no attempt.
        unlisted = {step for step in sometimes_long if not past.attempt and past.steps.get(step) == 0}
        return [step for step in main_steps if step in _skipped_steps(past) | unlisted]

    has_enough = len(list(islice(filterfalse(find_lacking, known), MIN_BASELINE_RUNS))) == MIN_BASELINE_RUNS

    freed, moved = _measure_moved_work(job, known, skipped)

    def align(past: Job | None) -> Job | None:
        if not past or not past.succeeded or (past.annotations and past.seconds < died_early and has_dead_step(past)):
            return None
        if lacking := find_lacking(past):
            if has_enough:
                return None
            # As if it had run those steps as this one did, so that the others are still compared.
            steps = {step: seconds for step, seconds in past.steps.items() if step not in lacking}
            past = replace(past, seconds=past.seconds + sum(job.steps[step] for step in lacking), steps=steps)
        return _without_steps(past, skipped, moved) if skipped else past

    baseline, others = ([align(past) for past in pool] for pool in (history.past.baseline, history.past.others))
    # On a pull request, a timeout shows a slowdown as well as a success does.
    stacked_on, earlier = (
        [past if past and past.timed_out else align(past) for past in pool]
        for pool in (history.past.stacked_on, history.past.earlier)
    )
    baseline = _drop_unlike_schedule(run, baseline, runs.baseline, successes(others))
    return replace(history, past=PriorRuns(baseline, others, stacked_on, earlier), freed_seconds=freed)


def skipped_most_work(history: JobHistory) -> bool:
    """Whether the job is green without having done even half of what it usually does."""
    job, skipped = history.job, _skipped_steps(history.job)
    if not job.succeeded or not (skipped or has_dead_step(job)):
        return False
    known = successes([*history.past.baseline, *history.past.others])
    if not known:
        return False
    usual = median(past.seconds for past in known)
    if has_dead_step(job) and not all(map(has_dead_step, known)):
        return 2 * job.seconds < median(past.seconds for past in known if not has_dead_step(past))
    saved = median(sum(past.steps.get(step, 0) for step in skipped) for past in known)
    return job.seconds < MIN_REMAINING_SECONDS and 2 * saved > usual


def jobs_without_usual_work(run: Run, baseline: Sequence[Run], others: Sequence[Run] = ()) -> list[Job]:
    """The green jobs that skipped or lost a step, however short, which they usually run: on pull requests too."""
    if not any(job.succeeded and (_skipped_steps(job) or has_dead_step(job)) for job in run.jobs):
        return []

    def does_less(job: Job, known: Sequence[Job]) -> bool:
        died = has_dead_step(job) and not all(map(has_dead_step, known))
        return died or any(past.steps.get(step) for step in _skipped_steps(job) for past in known)

    def select_reference(history: JobHistory) -> list[Job]:
        on_pulls = successes(history.past.others)
        return on_pulls if len(on_pulls) >= MIN_RUNS_TO_DIFFER else successes(history.past.baseline)

    histories = match_jobs(run, PriorRuns(baseline, others, (), ()))
    return [one.job for one in histories if one.job.succeeded and does_less(one.job, select_reference(one))]


def select_like_runs(run: Run, runs: Sequence[Run]) -> Sequence[Run]:
    """Those that are scheduled or not, as `run` is; or all, if there are none."""
    return [past for past in runs if _is_scheduled(past) == _is_scheduled(run)] or runs


def select_most_complete(jobs: Sequence[Job]) -> Job:
    """The latest of a job's executions that lost no step, and skipped the least of what the others spend time on."""
    longest: dict[str, float] = {}
    for job in jobs:
        for step in _skipped_steps(job) - longest.keys():
            longest[step] = max(other.steps.get(step, 0) for other in jobs)
    return min(reversed(jobs), key=lambda job: (has_dead_step(job), sum(longest[step] for step in _skipped_steps(job))))


def has_dead_step(job: Job) -> bool:
    return any(EXIT_MESSAGE in annotation.message for annotation in job.annotations) or any(
        step.conclusion == "failure" for step in job.unsuccessful_steps
    )


def _skipped_steps(job: Job) -> set[str]:
    """Steps may share a name, so one counts only if none of them ran."""
    return {
        step.name for step in job.unsuccessful_steps if step.conclusion == "skipped" and not job.steps.get(step.name)
    }


def _measure_moved_work(job: Job, known: Sequence[Job], skipped: set[str]) -> tuple[float, float]:
    """How many seconds of the skipped steps the job's other steps may have taken over, and how many they did.

    A step that is skipped for a path filter leaves the rest as it was. Only other runs that skipped it can show that.
    """
    full = [past for past in known if _sum_material(past, skipped)][-MIN_BASELINE_RUNS:] if skipped else []
    if not full:
        return 0, 0
    saved = median(_sum_material(past, skipped) for past in full)
    rest = median(past.seconds - _sum_material(past, skipped) for past in full)
    long = {step for step in skipped if _sum_material(full[-1], {step})} or skipped
    alike = [past for past in known if long <= _skipped_steps(past)][:MIN_BASELINE_RUNS]
    is_known = len(alike) >= MIN_RUNS_TO_DIFFER
    moved = min(max(median(one.seconds for one in (alike if is_known else [job])) - rest, 0), saved)
    return moved if is_known else saved, moved


def _sum_material(job: Job, steps: set[str]) -> float:
    seconds = sum(job.steps.get(step, 0) for step in steps)
    return seconds if seconds > MATERIAL_SHARE * job.seconds else 0


def _without_steps(job: Job, steps: set[str], moved: float) -> Job:
    if not (seconds := _sum_material(job, steps)):
        return job
    rest = max(job.seconds - seconds, 0) + moved
    return replace(job, seconds=rest, steps={**job.steps, **dict.fromkeys(steps, 0)})


def _is_scheduled(run: Run) -> bool:
    return run.event == "schedule"


def _drop_unlike_schedule(
    run: Run, jobs: list[Job | None], runs: Sequence[Run], on_pulls: Sequence[Job]
) -> list[Job | None]:
    """A nightly run may do more, or less, under the same names. It serves only where it does not."""
    is_like = [_is_scheduled(past) == _is_scheduled(run) for past in runs]
    if all(is_like):
        return jobs
    like = {n: job for n, job in enumerate(jobs) if job and is_like[n]}
    unlike = {n: job for n, job in enumerate(jobs) if job and not is_like[n]}
    reference = [*like.values(), *(on_pulls if len(like) < MIN_RUNS_TO_DIFFER and not _is_scheduled(run) else ())]
    if len(reference) < MIN_RUNS_TO_DIFFER or not unlike:
        return jobs
    # Over the same period where possible, so that a shift of both kinds is not taken for a difference between them.
    first, last = max(min(like, default=0), min(unlike)) - 1, min(max(like, default=len(jobs)), max(unlike)) + 1
    ours = [job for n, job in like.items() if first <= n <= last and len(like) >= MIN_RUNS_TO_DIFFER] or reference
    theirs = [job for n, job in unlike.items() if first <= n <= last] or list(unlike.values())
    usual, other = (median(job.seconds for job in side) for side in (ours, theirs))
    if abs(other - usual) <= MATERIAL_SHARE * usual:
        return jobs
    return [job if same else None for job, same in zip(jobs, is_like, strict=True)]
