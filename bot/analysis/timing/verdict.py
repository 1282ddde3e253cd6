"""From a run and its history to the timing part of the report."""

from collections.abc import Sequence

from bot.analysis.model import Run
from bot.analysis.options import LEAST_RUNS, Options
from bot.analysis.report import Timing
from bot.analysis.timing import totals
from bot.analysis.timing.changes import describe
from bot.analysis.timing.jobs import judge_jobs
from bot.analysis.timing.patterns import find_patterns
from bot.analysis.timing.roster import added_jobs, removed_jobs
from bot.analysis.timing.tracks import follow


def judge_timing(
    run: Run, baseline: Sequence[Run], others: Sequence[Run], earlier: Sequence[Run], options: Options
) -> Timing:
    """Each list is oldest first: the base branch, the latest run of each other pull request, and earlier pushes."""
    both = [*baseline, *others]
    order = sorted(range(len(both)), key=lambda n: both[n].started)
    tracks = follow(run, baseline, others, earlier)
    judged = judge_jobs(tracks, order, options)
    changes = describe(judged, find_patterns(judged, options), order)
    changed = {id(timing.job): timing for change in changes for timing in change.jobs}
    timings = [changed.get(id(job.timing.job), job.timing) for job in judged]
    added, removed = added_jobs(tracks, baseline, others), removed_jobs(run, tracks, baseline, others)
    yardstick = baseline if len(baseline) >= LEAST_RUNS else both
    return Timing(
        jobs=timings,
        changes=changes,
        added=added,
        removed=removed,
        runner_time=totals.runner_time(run, timings, added, removed),
        wait=totals.wait(run, yardstick),
        queue_time=totals.queue_time(run, yardstick),
    )
