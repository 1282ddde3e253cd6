"""Keeps the record of a base branch's changes up to date, and decides which merged pull requests are told."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cache, partial

from bot.analysis.acceptance import is_accepted
from bot.analysis.artifact_names import without_versions
from bot.analysis.baseline import Pool
from bot.analysis.shifts.blame import ROLLOUT, began_together, is_widespread, reconsider
from bot.analysis.shifts.detection import find_shifts
from bot.analysis.shifts.lost_artifacts import find_last_upload, find_lost_artifacts, mark_recoveries, reconsider_loss
from bot.analysis.shifts.slowdowns import SlowerJobs, shows_shift
from bot.analysis.shifts.tracking import (
    carry_over,
    describe_shift,
    pair_recoveries,
    reconcile,
    reconcile_losses,
    succeed,
)
from bot.config import Config
from bot.model.branch_shift import AnyChange, BranchShift, LostArtifact, Merge
from bot.model.options import MIN_BASELINE_RUNS
from bot.model.period import Period
from bot.model.run import Run, RunSummary
from bot.services.baselines import StoredBaselines
from bot.services.merges import Tracer
from bot.services.run_repository import RunRepository
from bot.store import backfills, pulls, repositories, shifts, totals
from bot.store.database import Connection
from bot.store.history import series_id
from bot.store.schema import Scope

WINDOW_RUNS = 100
RATE_DAYS = 28  # the "present rate of runs" is that of so many days
# Nobody is told of an older merge, unless the branch is so quiet that the proof took longer to come in.
MAX_NOTICE_AGE, MAX_RUNS_TO_PROVE = timedelta(days=7), 12
# Beside other active repositories, a notice waits for this many runs. By then a common cause shows there too.
RUNS_TO_RULE_OUT_COMMON_CAUSE = 7
MAX_COMMON_CAUSE_GAP = timedelta(days=7)
INHERITED_FOR = timedelta(days=14)  # after that, a slowdown is just how long the job takes

# A feature's step between finding a new shift in these runs and storing it.
ShiftReviewer = Callable[[RunRepository, BranchShift, Sequence[Run]], Awaitable[BranchShift]]


@dataclass(frozen=True)
class BranchUpdate:
    """What follows from saving a branch's changes."""

    has_changed: bool
    notices: dict[Merge, bool]  # the merges whose comments have to change, and whether they are newly blamed
    new_slowdowns: list[BranchShift]
    # Other repositories' changes that began with a new one, and may have been blamed on a merge too soon.
    coinciding: list[tuple[Scope, AnyChange]]


class _Look:
    """The changes that a window of runs shows, set against those on record."""

    def __init__(self, runs: Sequence[Run], branch: str, known: Sequence[AnyChange], config: Config) -> None:
        is_watched, options = not config.ignores(runs[-1]), config.options
        found = [describe_shift(one, runs, branch) for one in find_shifts(runs, options)] if is_watched else []
        self.shifts, self.new_shifts = reconcile([one for one in known if isinstance(one, BranchShift)], found, runs)
        lost = find_lost_artifacts(runs, branch, options) if is_watched else ()
        on_record = mark_recoveries([one for one in known if isinstance(one, LostArtifact)], runs)
        self.losses, self.new_losses = reconcile_losses(on_record, lost)


async def find_branch_changes(
    run_repository: RunRepository,
    workflow_id: int,
    branch: str,
    read_config: Callable[[], Awaitable[Config]],
    reviewers: Sequence[ShiftReviewer],
    *,
    insist: bool,
) -> list[AnyChange]:
    """All changes of the workflow on the branch, old and new. GitHub is asked nothing unless one is new."""
    storage, scope = run_repository.storage, run_repository.scope
    config = (await storage.read(repositories.get, scope)).config
    known = await storage.read(shifts.changes_of_workflow, scope, workflow_id, branch)

    def window(connection: Connection) -> list[RunSummary]:
        return StoredBaselines(connection, scope, config).branch_runs(workflow_id, branch, WINDOW_RUNS)

    summaries = await storage.read(window)
    if len(summaries) < MIN_BASELINE_RUNS:
        return known
    runs = await run_repository.load(summaries[::-1])
    look = await asyncio.to_thread(_Look, runs, branch, known, config)
    if (look.new_shifts or look.new_losses) and (current := await read_config()) != config:
        config = current
        await storage.write(repositories.set_config, scope, config)
        look = await asyncio.to_thread(_Look, runs, branch, known, config)
    tracer = Tracer(run_repository, runs, config, insist)
    return [*await _judge_shifts(look, tracer, reviewers), *await _judge_losses(look, tracer)]


async def _judge_shifts(look: _Look, tracer: Tracer, reviewers: Sequence[ShiftReviewer]) -> list[BranchShift]:
    judged = []
    for one in look.shifts:
        if one.suspect and one.is_open and one.last_unchanged >= tracer.window[0].started:
            others = await tracer.load_other_pulls(one, one.suspect)
            one = await asyncio.to_thread(reconsider, one, SlowerJobs(one.shift.jobs), tracer.window, others)
        judged.append(one)
    for one, replaced in look.new_shifts:
        for part in carry_over(await tracer.trace_shift(one, replaced), replaced, tracer.window):
            for reviewer in reviewers:
                part = await reviewer(tracer.run_repository, part, tracer.window)
            judged.append(part)
    return pair_recoveries(judged)


async def _judge_losses(look: _Look, tracer: Tracer) -> list[LostArtifact]:
    judged, runs = [], tracer.window
    last_upload = cache(partial(find_last_upload, runs))  # artifacts that were lost together share the work
    for one in look.losses:
        if one.suspect and one.is_open and (last := last_upload(one.last_unchanged)):
            others = await tracer.load_other_pulls(one, one.suspect)
            one = await asyncio.to_thread(reconsider_loss, one, last, runs, others)
        judged.append(one)
    for one, replaced in look.new_losses:
        if last := last_upload(one.last_unchanged):
            judged.append(succeed(await tracer.trace_loss(one, last), replaced))
    return judged


def save_branch_changes(
    connection: Connection, scope: Scope, workflow_id: int, branch: str, found: Sequence[AnyChange]
) -> BranchUpdate:
    known = {one.id: one for one in shifts.changes_of_workflow(connection, scope, workflow_id, branch)}
    saved, coinciding = [], []
    for one in found:
        before = known.get(one.id)
        if one != before or datetime.now(UTC) - one.began <= timedelta(days=RATE_DAYS):
            if isinstance(one, BranchShift):
                one = replace(one, weekly_seconds=_weekly_seconds(connection, scope, one))
            if one.blame:
                elsewhere = _find_coinciding(connection, scope, one)
                one = _decide(connection, scope, one, len({other for other, _ in elsewhere}))
                coinciding += [] if before else elsewhere
        if one != before:
            shifts.save(connection, scope, one)
        saved.append(one)
    if gone := known.keys() - {one.id for one in saved}:
        shifts.delete(connection, scope, gone)
    old, new = _list_claims(known.values()), _list_claims(saved)
    blamed = {merge for merge, _, state in new - old if state == "open"} - {merge for merge, _, _ in old}
    return BranchUpdate(
        has_changed=any(one != known.get(one.id) for one in saved),
        notices={merge: merge in blamed for merge, _, _ in old ^ new},
        new_slowdowns=[one for one in saved if one.kind == "slowdown" and one.id not in known],
        coinciding=coinciding,
    )


def _list_claims(changes: Iterable[AnyChange]) -> set[tuple[Merge, object, str]]:
    """What each merge is told of each job or artifact. A notice is edited for that, and not for figures that drift."""
    return {
        (merge, subject, "open" if told.is_open else "recovered" if told.pull else "cleared")
        for one in changes
        for merge in one.told
        for told in [one.as_told_to(merge)]
        for subject in ([job.key for job in one.shift.jobs] if isinstance(one, BranchShift) else [one.key])
    }


def _weekly_seconds(connection: Connection, scope: Scope, found: BranchShift) -> float:
    gains = {series_id(job.key): job.after - job.before for job in found.shift.jobs}
    rates = totals.runs_per_week(connection, scope, list(gains), Period.last_days(RATE_DAYS, datetime.now(UTC)))
    return sum(gains[series] * rate for series, rate in rates.items())


def _find_coinciding(connection: Connection, scope: Scope, found: AnyChange) -> list[tuple[Scope, AnyChange]]:
    since, until = found.last_unchanged - ROLLOUT, found.began + MAX_COMMON_CAUSE_GAP
    nearby = shifts.changes_elsewhere(connection, scope, found.kind, since, until)
    return [(elsewhere, other) for elsewhere, other in nearby if began_together(found, other)]


def _decide(connection: Connection, scope: Scope, found: AnyChange, affected_elsewhere: int) -> AnyChange:
    """Whether the change is everybody's and, if it is a merge's, whether to say so now."""
    if found.blame == "widespread" or not (affected_elsewhere or (found.pull and not found.announced)):
        return found
    active = shifts.count_active_elsewhere(connection, scope, found.last_unchanged, found.confirmed)
    if is_widespread(affected_elsewhere, active):
        return replace(found, blame="widespread")
    is_proven = not active or found.runs_after >= RUNS_TO_RULE_OUT_COMMON_CAUSE
    is_fading = isinstance(found, BranchShift) and found.is_fading
    if found.announced or not (found.is_open and found.suspect and is_proven) or is_fading:
        return found
    config = repositories.get(connection, scope).config
    wanted = config.after_merge and not was_accepted(connection, scope, found, found.suspect)
    return replace(found, announced=wanted and _is_timely(connection, scope, found, found.suspect))


def was_accepted(connection: Connection, scope: Scope, found: AnyChange, merge: Merge) -> bool:
    """Whether a maintainer called the loss intended, or the slowdown of most of the jobs."""
    accepted = pulls.accepted(connection, scope, merge.pull).get(found.workflow_id, ())
    if isinstance(found, LostArtifact):
        names = {without_versions(one.name) for one in accepted if one.kind == "artifact-missing"}
        return without_versions(found.key) in names
    covered = sum(is_accepted(accepted, job.key, job.name, job.after) for job in found.shift.jobs)
    return 2 * covered >= len(found.shift.jobs)


def _is_timely(connection: Connection, scope: Scope, found: AnyChange, merge: Merge) -> bool:
    """An upgrade or a backfill turns up old changes. Their merges came before the branch was watched."""
    if datetime.now(UTC) - merge.merged <= MAX_NOTICE_AGE:
        return True
    watched = backfills.extended_since(connection, scope, found.workflow_id)
    starts = [watched[pool] for pool in (Pool("branch", found.branch), Pool("queue", found.branch)) if pool in watched]
    return any(start < merge.merged for start in starts) and found.runs_after <= MAX_RUNS_TO_PROVE


def inherited_shifts(connection: Connection, scope: Scope, run: Run, branch: str) -> list[BranchShift]:
    """The branch's recent slowdowns that a pull request's run shows too."""
    return [
        found
        for found in shifts.of_workflow(connection, scope, run.workflow_id, branch)
        if found.kind == "slowdown"
        and found.began < run.started <= min(found.confirmed + INHERITED_FOR, found.recovered or run.started)
        and shows_shift(found.shift, [run])
    ]
