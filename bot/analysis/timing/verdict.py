"""From a run and its history to the timing part of the report."""

from collections.abc import Sequence

from bot.analysis.timing import totals
from bot.analysis.timing.changes import describe
from bot.analysis.timing.estimates import with_estimates
from bot.analysis.timing.jobs import judge_jobs
from bot.analysis.timing.levels import NEW_LEVEL_RUNS
from bot.analysis.timing.patterns import find_patterns
from bot.analysis.timing.roster import added_jobs, removed_jobs
from bot.analysis.timing.shards import resharded
from bot.analysis.timing.tracks import follow
from bot.model.options import MIN_BASELINE_RUNS, Options
from bot.model.run import Run
from bot.model.timing import Timing


def judge_timing(
    run: Run,
    baseline: Sequence[Run],
    others: Sequence[Run],
    earlier: Sequence[Run],
    options: Options,
    stacked_on: Sequence[Run] = (),
) -> Timing:
    """Each list is oldest first: the base branch, the latest run of each other pull request, and earlier pushes."""
    yardstick = baseline if len(baseline) >= MIN_BASELINE_RUNS else [*baseline, *others]
    # The budget is the workflow's: a run in which few jobs succeeded must not judge those few more harshly.
    tests = max(_long_jobs(each, options) for each in [run, *yardstick[-MIN_BASELINE_RUNS:]])
    tracks = follow(run, baseline, others, earlier)
    added, removed = added_jobs(tracks, baseline, others), removed_jobs(run, tracks, baseline, others)
    # Once the branch has had the new shards for a few runs, they are a level like any other.
    incomparable = resharded(run, yardstick[-NEW_LEVEL_RUNS:])
    judged = with_estimates(judge_jobs(tracks, incomparable, tests, options), removed)
    changes = describe(judged, find_patterns(judged, options))
    changed = {id(timing.job): timing for change in changes for timing in change.jobs}
    timings = [changed.get(id(job.timing.job), job.timing) for job in judged]
    return Timing(
        jobs=timings,
        changes=changes,
        added=added,
        removed=removed,
        runner_time=totals.runner_time(run, timings, added, removed),
        wait=totals.wait(run, yardstick),
        queue_time=totals.queue_time(run, yardstick),
    )


def _long_jobs(run: Run, options: Options) -> int:
    return sum(job.seconds >= options.min_job_seconds for job in run.jobs)
