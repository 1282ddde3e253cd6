"""Follows a branch's shifts from one look to the next, so that each is recorded once however often it is found."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from statistics import median
from zlib import crc32

from bot.model.branch_shift import BranchShift
from bot.model.identity import job_keys
from bot.model.run import Run
from bot.model.shift import Shift

# More runs can move a shift's estimated start by a few places.
MAX_DRIFT_RUNS = 4
# With fewer runs before it, a shift is about to leave the window, and is no longer seen clearly.
MIN_RUNS_BEFORE = 15
LATEST_RUNS = 3
RECOVERED_SHARE = 2 / 3  # of a slowdown, that speed-ups must take back


def describe_shift(shift: Shift, runs: Sequence[Run], branch: str) -> BranchShift:
    """`runs` are those in which it was found, oldest first."""
    places = [place for place, run in enumerate(runs) if run.id in shift.candidates]
    before, first_sure = runs[max(places[0] - 1, 0)], runs[places[-1]]
    first_job = min(job.key for job in shift.jobs)
    return BranchShift(
        id=f"{first_sure.id}-{crc32(repr(first_job).encode()):08x}",
        workflow_id=first_sure.workflow_id,
        workflow=runs[-1].workflow,
        branch=branch,
        kind="slowdown" if shift.slower else "speedup",
        shift=shift,
        last_unchanged=before.started,
        began=first_sure.started,
        confirmed=runs[-1].started,
        run_url=first_sure.url,
        is_fading=_is_undone(shift, runs),
    )


def reconcile(
    known: Sequence[BranchShift], found: Sequence[BranchShift], runs: Sequence[Run]
) -> tuple[list[BranchShift], list[BranchShift]]:
    """The known shifts that still stand, brought up to date, and the shifts whose commits are yet to be worked out."""
    starts = [run.started for run in runs]
    unmatched, settled, untraced = list(known), [], []
    for new in found:
        old = next((old for old in unmatched if _is_same(old, new, starts)), None)
        if old is None:
            untraced.append(new)
            continue
        unmatched.remove(old)
        if new.shift.runs_before < min(old.shift.runs_before, MIN_RUNS_BEFORE) or old.recovered:
            settled.append(old)
        elif old.announced or old.shift.candidates == new.shift.candidates:  # what was said about a merge stays said
            settled.append(
                replace(old, shift=replace(new.shift, candidates=old.shift.candidates), is_fading=new.is_fading)
            )
        else:
            untraced.append(replace(new, id=old.id, confirmed=old.confirmed))
    for old in unmatched:
        if bisect_left(starts, old.began) < MIN_RUNS_BEFORE or old.recovered or not _is_undone(old.shift, runs):
            settled.append(old)
        elif old.announced:
            settled.append(replace(old, recovered=runs[-LATEST_RUNS].started))
    return settled, untraced


def _is_same(old: BranchShift, new: BranchShift, starts: Sequence[datetime]) -> bool:
    if old.shift.slower != new.shift.slower or {job.key for job in old.shift.jobs}.isdisjoint(
        job.key for job in new.shift.jobs
    ):
        return False
    later_start = bisect_left(starts, max(old.last_unchanged, new.last_unchanged))
    return later_start - bisect_left(starts, min(old.began, new.began)) < MAX_DRIFT_RUNS


def _is_undone(shift: Shift, runs: Sequence[Run]) -> bool:
    """Whether the latest runs have the shift's jobs nearer their old level than their new one."""
    latest = [dict(zip(job_keys(run), run.jobs, strict=True)) for run in runs[-LATEST_RUNS:]]
    moved = 0.0
    for shifted in shift.jobs:
        seconds = [job.seconds for jobs in latest if (job := jobs.get(shifted.key)) and job.succeeded]
        moved += (median(seconds) if len(seconds) == LATEST_RUNS else shifted.after) - shifted.before
    return abs(shift.extra) > 2 * (moved if shift.slower else -moved)


def pair_recoveries(shifts: Iterable[BranchShift]) -> list[BranchShift]:
    """Oldest first, with each speed-up that undid a slowdown called a recovery, and that slowdown recovered."""
    paired = sorted(shifts, key=lambda one: (one.began, one.id))
    for place, slowdown in enumerate(paired):
        if not slowdown.shift.slower:
            continue
        levels = {job.key: job.after for job in slowdown.shift.jobs}
        for later_place, later in enumerate(paired[place + 1 :], place + 1):
            if not any(job.key in levels for job in later.shift.jobs):
                continue
            levels |= {job.key: job.after for job in later.shift.jobs if job.key in levels}
            undone = sum(job.after - max(levels[job.key], job.before) for job in slowdown.shift.jobs)
            if not later.shift.slower and undone >= RECOVERED_SHARE * slowdown.shift.extra:
                paired[place] = replace(slowdown, recovered=slowdown.recovered or later.began)
                paired[later_place] = replace(later, kind="recovery")
                break
    return paired
