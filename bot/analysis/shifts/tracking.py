"""Follows a branch's changes from one look to the next, so that each is recorded once however often it is found."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from statistics import median
from zlib import crc32

from bot.analysis.shifts.blame import C
from bot.model.branch_shift import BranchShift, LostArtifact
from bot.model.identity import JobKey, job_keys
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
    return BranchShift(
        id=_make_id(first_sure.id, shift),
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
) -> tuple[list[BranchShift], list[tuple[BranchShift, list[BranchShift]]]]:
    """The known shifts that still stand, brought up to date, and the shifts that are new or changed.

    Each of the latter comes with the records that it replaces: several, if it was divided among merges.
    """
    starts = [run.started for run in runs]
    unmatched, settled, untraced = list(known), [], []
    for new in found:
        parts = [old for old in unmatched if _is_same(old, new, starts)]
        unmatched = [old for old in unmatched if old not in parts]
        if any(new.shift.runs_before < min(old.shift.runs_before, MIN_RUNS_BEFORE) for old in parts):
            settled += parts
            continue
        over, parts = [old for old in parts if old.recovered], [old for old in parts if not old.recovered]
        settled += over
        jobs = [job for job in new.shift.jobs if job.key not in _keys(*over)]
        same_start = all(list(old.shift.candidates) == list(new.shift.candidates) for old in parts)
        if same_start and _keys(*parts) == {job.key for job in jobs}:
            for old in parts:
                shift = replace(new.shift, jobs=[job for job in jobs if job.key in _keys(old)])
                settled.append(replace(old, shift=shift, is_fading=_is_undone(shift, runs)))
        elif not jobs:
            unmatched += parts
        else:
            untraced.append((new.with_jobs(jobs), parts))
    for old in unmatched:
        if bisect_left(starts, old.began) < MIN_RUNS_BEFORE or old.recovered or not _is_undone(old.shift, runs):
            settled.append(old)
        elif old.told:
            settled.append(replace(old, recovered=runs[-LATEST_RUNS].started))
    return settled, untraced


def reconcile_losses(
    known: Sequence[LostArtifact], found: Iterable[LostArtifact]
) -> tuple[list[LostArtifact], list[tuple[LostArtifact, list[LostArtifact]]]]:
    """As `reconcile`. A run that arrives late can move the start of a loss, which is then traced again."""
    settled, untraced = {old.id: old for old in known}, []
    for new in found:
        old = next((old for old in settled.values() if old.key == new.key and not old.recovered), None)
        if old and (old.last_unchanged, old.began) == (new.last_unchanged, new.began):
            settled[old.id] = replace(old, runs_after=new.runs_after)
        elif old or new.id not in settled:
            untraced.append((new, [settled.pop(old.id)] if old else []))
    return list(settled.values()), untraced


def carry_over(parts: Sequence[BranchShift], replaced: Sequence[BranchShift], runs: Sequence[Run]) -> list[BranchShift]:
    """The parts of a shift that was traced again, with the ids of the records that they replace, and who was told."""
    free_ids = [old.id for old in replaced]
    kept: list[BranchShift] = []
    for part in parts:
        related = [old for old in replaced if _keys(old) & _keys(part)] or replaced
        others = {one.pull for one in parts if one is not part}
        part = succeed(replace(part, is_fading=_is_undone(part.shift, runs)), related)
        id = free_ids.pop(0) if free_ids else _make_id(part.shift.candidates[-1], part.shift)
        while id in {one.id for one in kept}:
            id += "+"
        kept.append(replace(part, id=id, cleared=[merge for merge in part.cleared if merge.pull not in others]))
    return kept


def succeed(new: C, replaced: Sequence[C]) -> C:
    """A new verdict in place of earlier ones. A merge that was told, and is no longer to blame, is cleared."""
    told = {merge.pull: merge for old in replaced for merge in old.told}
    return replace(
        new,
        confirmed=min(one.confirmed for one in (new, *replaced)),
        announced=new.pull in told,
        cleared=[merge for pull, merge in told.items() if pull != new.pull],
    )


def _make_id(first_sure_run: int, shift: Shift) -> str:
    return f"{first_sure_run}-{crc32(repr(min(job.key for job in shift.jobs)).encode()):08x}"


def _keys(*shifts: BranchShift) -> set[JobKey]:
    return {job.key for one in shifts for job in one.shift.jobs}


def _is_same(old: BranchShift, new: BranchShift, starts: Sequence[datetime]) -> bool:
    if old.shift.slower != new.shift.slower or _keys(old).isdisjoint(_keys(new)):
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
