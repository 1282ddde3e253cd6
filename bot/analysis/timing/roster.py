"""Jobs that a pull request added or removed."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median

from bot.analysis.matrix import parse, stands_for
from bot.analysis.timing.tracks import Track, follow, successes
from bot.model.run import Job, Run

# A job is part of the workflow if this many of the latest runs all have it.
RECENT_RUNS = 3


def added_jobs(tracks: Sequence[Track], baseline: Sequence[Run], others: Sequence[Run]) -> list[Job]:
    """Jobs that ran, and that neither the baseline nor several other pull requests know."""
    yardstick = baseline or others
    if not any(run.jobs and "jobs" not in run.incomplete for run in yardstick):
        return []
    names = {job.name for run in yardstick for job in run.jobs}
    placeholders = {name for run in yardstick[-RECENT_RUNS:] for name in _placeholders(run)}
    return [
        track.job
        for track in tracks
        if track.job.conclusion != "skipped"
        and track.job.name not in names
        and not any(track.baseline)
        and sum(map(bool, track.others)) < (RECENT_RUNS if baseline else 1)
        and not any(stands_for(placeholder, track.job.name) for placeholder in placeholders)
    ]


def removed_jobs(run: Run, tracks: Sequence[Track], baseline: Sequence[Run], others: Sequence[Run]) -> list[Job]:
    """Jobs that the latest runs all had, and of which this one shows no trace, with their usual seconds."""
    whole = [past for past in baseline or others if past.conclusion == "success" and "jobs" not in past.incomplete]
    if not whole or not run.jobs or "jobs" in run.incomplete:
        return []
    names, placeholders = {job.name for job in run.jobs}, _placeholders(run)
    followed = {id(past) for track in tracks for past in (track.baseline if baseline else track.others)}
    expanded = {parse(job.name).family for job in run.jobs if parse(job.name).values}
    gone = {
        id(job)
        for job in successes(whole[-1].jobs)
        if job.name not in names
        and id(job) not in followed
        and not any(stands_for(placeholder, job.name) for placeholder in placeholders)
        # A run that failed may not have come as far as the job, unless the job's matrix is there.
        and (run.conclusion == "success" or parse(job.name).family in expanded)
    }
    if not gone:
        return []
    return [
        replace(track.job, seconds=median(past.seconds for past in successes(track.baseline) or [track.job]))
        for track in follow(whole[-1], whole, others, ())
        if id(track.job) in gone and all(track.baseline[-RECENT_RUNS:]) and not _lacking_from_pulls(track)
    ]


def _lacking_from_pulls(track: Track) -> bool:
    """Some workflows compute a smaller matrix for pull requests."""
    recent = track.others[-RECENT_RUNS:]
    return len(recent) == RECENT_RUNS and not any(recent)


def _placeholders(run: Run) -> set[str]:
    """Names that may stand for jobs which never started."""
    return {
        job.name
        for job in run.jobs
        if job.conclusion == "skipped" or "${{" in job.name or not (job.succeeded or parse(job.name).values)
    }
