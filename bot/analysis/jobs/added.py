"""Jobs that a pull request added or removed, and whether the added ones are enough work to be a finding."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from math import fsum
from statistics import median

from bot.analysis.jobs.comparable import select_like_runs
from bot.analysis.jobs.matching import JobHistory, Pools, match_jobs, successes
from bot.analysis.matrix import parse, parse_with_numbers, stands_for
from bot.model.options import MIN_BASELINE_RUNS, Options
from bot.model.run import Job, Run
from bot.model.timing import Timing

# A job is part of the workflow if this many of the latest runs all have it.
RECENT_RUNS = 3
# Added work is a finding from this share of the usual runner time, or of the usual wait.
MIN_RUNNER_SHARE, MIN_WAIT_SHARE = 0.25, 0.5
# A minute of waiting costs a person more than a minute of a runner does.
WAIT_WEIGHT = 3


def find_added_jobs(histories: Sequence[JobHistory], runs: Pools[Sequence[Run]]) -> list[Job]:
    """Jobs that ran, and that neither the baseline nor several other pull requests know."""
    reference = runs.baseline or runs.others
    if not any(run.jobs and "jobs" not in run.incomplete for run in reference):
        return []
    names = {job.name for run in [*reference, *runs.stacked_on] for job in run.jobs}
    placeholders = _find_unexpanded([*reference[-RECENT_RUNS:], *runs.stacked_on[-1:]])
    return [
        one.job
        for one in histories
        if one.job.conclusion != "skipped"
        and one.job.name not in names
        and not any([*one.past.baseline, *one.past.stacked_on])
        and sum(map(bool, one.past.others)) < (RECENT_RUNS if runs.baseline else 1)
        and not any(stands_for(placeholder, one.job.name) for placeholder in placeholders)
    ]


def find_removed_jobs(run: Run, histories: Sequence[JobHistory], runs: Pools[Sequence[Run]]) -> list[Job]:
    """Jobs that the latest runs all had, and of which this one shows no trace, with their usual seconds."""
    whole = select_like_runs(run, _select_whole(runs.baseline or runs.others))
    if not whole or not run.jobs or "jobs" in run.incomplete:
        return []
    names, placeholders = {job.name for job in run.jobs}, _find_placeholders(run)
    matched = {id(past) for one in histories for past in (one.past.baseline if runs.baseline else one.past.others)}
    expanded = {parse(job.name).family for job in run.jobs if parse(job.name).values}
    gone = {
        id(job)
        for job in successes(whole[-1].jobs)
        if job.name not in names
        and id(job) not in matched
        and not any(stands_for(placeholder, job.name) for placeholder in placeholders)
        # A run that failed may not have come as far as the job, unless the job's matrix is there.
        and (run.conclusion == "success" or parse(job.name).family in expanded)
    }
    if not gone:
        return []
    return [
        replace(one.job, seconds=median(past.seconds for past in successes(one.past.baseline) or [one.job]))
        for one in match_jobs(whole[-1], Pools(whole, runs.others, _select_whole(runs.stacked_on)[-1:], ()))
        if id(one.job) in gone
        and all([*one.past.baseline[-RECENT_RUNS:], *one.past.stacked_on])
        # Some workflows compute a smaller matrix for pull requests.
        and (len(one.past.others) < RECENT_RUNS or any(one.past.others[-RECENT_RUNS:]))
    ]


def judge_added_work(timing: Timing, run: Run, runs: Pools[Sequence[Run]], options: Options) -> Timing:
    """Set `added_work` if the new jobs cost enough, net of the jobs that left and of what others got shorter by."""
    history = [*runs.baseline, *runs.others]
    whole = select_like_runs(run, _select_whole(runs.baseline) or _select_whole(runs.others))
    if not timing.added or not whole or len(history) < MIN_BASELINE_RUNS:
        return timing
    new = _select_never_seen(timing.added, run, [*history, *runs.stacked_on])
    added = {id(job) for job in timing.added}
    gains = [one.job.seconds - one.usual for one in timing.jobs if one.usual and id(one.job) not in added]
    usual_total = median(_sum_seconds(past.jobs) for past in whole)
    net = min(_sum_seconds(new), _sum_seconds(timing.added) - _sum_seconds(timing.removed) + min(fsum(gains), 0))
    if run.conclusion != "success":  # then it is not known which jobs left
        net = min(net, timing.runner_time.now - usual_total)

    usual_wait = (timing.wait and timing.wait.usual) or median(_longest_seconds(past.jobs) for past in whole)
    longer_wait = _longest_seconds(new) - usual_wait
    if timing.wait and timing.wait.usual:
        queued = timing.queue_time.now - (timing.queue_time.usual or 0) if timing.queue_time else 0
        longer_wait = max(longer_wait, timing.wait.now - usual_wait - max(queued, 0) - max([0, *gains]))
    longer_wait = min(longer_wait, _sum_seconds(new))

    least = 60 * options.min_added_minutes
    if net > 0 and net >= max(least, MIN_RUNNER_SHARE * usual_total):
        return replace(timing, added_work=new, added_seconds=net, added_wait=max(longer_wait, 0))
    if longer_wait > 0 and longer_wait >= max(least / WAIT_WEIGHT, MIN_WAIT_SHARE * usual_wait):
        return replace(timing, added_work=new, added_seconds=max(net, 0), added_wait=longer_wait)
    return timing


def _select_never_seen(added: Sequence[Job], run: Run, history: Sequence[Run]) -> list[Job]:
    """Without the jobs that any run had or skipped, and the cells of a matrix that has been as large before."""

    def count_cells(each: Run) -> Counter[str]:
        return Counter(parse_with_numbers(job.name).family for job in each.unskipped_jobs)

    names, placeholders = {job.name for past in history for job in past.jobs}, _find_unexpanded(history)
    largest: Counter[str] = Counter()
    for past in history:
        largest |= count_cells(past)
    grown = count_cells(run) - largest
    return [
        job
        for job in added
        if job.name not in names
        and parse_with_numbers(job.name).family in grown
        and not any(stands_for(placeholder, job.name) for placeholder in placeholders)
    ]


def _select_whole(runs: Sequence[Run]) -> list[Run]:
    return [run for run in runs if run.conclusion == "success" and "jobs" not in run.incomplete]


def _sum_seconds(jobs: Sequence[Job]) -> float:
    return fsum(job.seconds for job in jobs)


def _longest_seconds(jobs: Sequence[Job]) -> float:
    return max((job.seconds for job in jobs), default=0)


def _find_placeholders(run: Run) -> set[str]:
    """Names that may stand for jobs which never started."""
    return {
        job.name
        for job in run.jobs
        if job.conclusion == "skipped" or "${{" in job.name or not (job.succeeded or parse(job.name).values)
    }


def _find_unexpanded(runs: Sequence[Run]) -> set[str]:
    """The placeholders of which none of these runs shows what they stand for."""
    placeholders = {name for run in runs for name in _find_placeholders(run)}
    ran = {job.name for run in runs for job in successes(run.jobs)} if placeholders else set()
    return {name for name in placeholders if not any(stands_for(name, other) for other in ran)}
