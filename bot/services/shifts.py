"""Keeps the record of a base branch's shifts up to date, and decides which merged pull requests are told."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

from bot.analysis.baseline import Pool
from bot.analysis.shifts.blame import ROLLOUT, began_together, is_widespread, shows_shift, was_accepted
from bot.analysis.shifts.detection import find_shifts
from bot.analysis.shifts.tracking import describe_shift, pair_recoveries, reconcile
from bot.config import Config
from bot.model.branch_shift import BranchShift, Merge
from bot.model.options import MIN_BASELINE_RUNS
from bot.model.period import Period
from bot.model.run import Run, RunSummary
from bot.services.baselines import StoredBaselines
from bot.services.merges import trace_shift
from bot.services.run_repository import RunRepository
from bot.store import backfills, pulls, repositories, shifts, totals
from bot.store.database import Connection
from bot.store.history import series_id
from bot.store.schema import Scope

WINDOW_RUNS = 100
RATE_DAYS = 28  # the "present rate of runs" is that of so many days
# Nobody is told of an older merge, unless the branch is so quiet that the proof took longer to come in.
MAX_NOTICE_AGE, MAX_RUNS_TO_PROVE = timedelta(days=7), 12
# Beside other active repositories, a notice waits for this many slow runs. By then a common cause shows there too.
RUNS_TO_RULE_OUT_COMMON_CAUSE = 7
MAX_COMMON_CAUSE_GAP = timedelta(days=7)
INHERITED_FOR = timedelta(days=14)  # after that, a slowdown is just how long the job takes


@dataclass
class ShiftUpdate:
    """What changed in the record of a branch's shifts."""

    notices: list[Merge] = field(default_factory=list)  # the merges whose reports have something new to say
    new_slowdowns: list[BranchShift] = field(default_factory=list)
    # Other repositories' slowdowns that began with a new one, and may have been blamed on a merge too soon.
    coinciding: list[tuple[Scope, BranchShift]] = field(default_factory=list)


async def find_branch_shifts(
    run_repository: RunRepository, workflow_id: int, branch: str, read_config: Callable[[], Awaitable[Config]]
) -> list[BranchShift]:
    """All shifts of the workflow on the branch, old and new. GitHub is asked nothing unless one is new."""
    storage, scope = run_repository.storage, run_repository.scope
    config = (await storage.read(repositories.get, scope)).config
    known = await storage.read(shifts.of_workflow, scope, workflow_id, branch)

    def window(connection: Connection) -> list[RunSummary]:
        return StoredBaselines(connection, scope, config).branch_runs(workflow_id, branch, WINDOW_RUNS)

    summaries = await storage.read(window)
    if len(summaries) <= MIN_BASELINE_RUNS:
        return known
    runs = await run_repository.load(summaries[::-1])

    def look(config: Config) -> tuple[list[BranchShift], list[BranchShift]]:
        found = [] if config.ignores(runs[-1]) else find_shifts(runs, config.options)
        return reconcile(known, [describe_shift(shift, runs, branch) for shift in found], runs)

    settled, untraced = await asyncio.to_thread(look, config)
    if untraced and (current := await read_config()) != config:
        config = current
        await storage.write(repositories.set_config, scope, config)
        settled, untraced = await asyncio.to_thread(look, config)
    return pair_recoveries([*settled, *[await trace_shift(run_repository, one, runs, config) for one in untraced]])


def save_branch_shifts(
    connection: Connection, scope: Scope, workflow_id: int, branch: str, found: Sequence[BranchShift]
) -> ShiftUpdate:
    known = {one.id: one for one in shifts.of_workflow(connection, scope, workflow_id, branch)}
    update = ShiftUpdate()
    for one in found:
        before = known.pop(one.id, None)
        if before and datetime.now(UTC) - one.began > timedelta(days=RATE_DAYS) and one == before:
            continue
        one = replace(one, weekly_seconds=_weekly_seconds(connection, scope, one))
        if one.kind == "slowdown":
            coinciding = _coinciding_slowdowns(connection, scope, one)
            one = _decide(connection, scope, one, coinciding)
            if not before:
                update.new_slowdowns.append(one)
                update.coinciding += coinciding
        if one != before:
            shifts.save(connection, scope, one)
        if one.announced and one.suspect and (not before or _notice_facts(one) != _notice_facts(before)):
            update.notices.append(one.suspect)
    if known:
        shifts.delete(connection, scope, known)
    return update


def _notice_facts(found: BranchShift) -> tuple[object, ...]:
    """A notice is rewritten when one of these changes, and not for figures that drift."""
    return found.announced, found.pull, found.recovered


def _weekly_seconds(connection: Connection, scope: Scope, found: BranchShift) -> float:
    gains = {series_id(job.key): job.after - job.before for job in found.shift.jobs}
    rates = totals.runs_per_week(connection, scope, list(gains), Period.last_days(RATE_DAYS, datetime.now(UTC)))
    return sum(gains[series] * rate for series, rate in rates.items())


def _coinciding_slowdowns(connection: Connection, scope: Scope, found: BranchShift) -> list[tuple[Scope, BranchShift]]:
    nearby = shifts.slowdowns_elsewhere(
        connection, scope, found.last_unchanged - ROLLOUT, found.began + MAX_COMMON_CAUSE_GAP
    )
    return [(elsewhere, other) for elsewhere, other in nearby if began_together(found, other)]


def _decide(
    connection: Connection, scope: Scope, found: BranchShift, coinciding: Sequence[tuple[Scope, BranchShift]]
) -> BranchShift:
    """Whether the slowdown is everybody's and, if it is a merge's, whether to say so now."""
    if found.blame == "widespread" or not (coinciding or (found.pull and not found.announced)):
        return found
    active = shifts.count_active_elsewhere(connection, scope, found.last_unchanged, found.confirmed)
    if is_widespread(len({elsewhere for elsewhere, _ in coinciding}), active):
        return replace(found, blame="widespread")
    is_proven = not active or found.shift.runs_after >= RUNS_TO_RULE_OUT_COMMON_CAUSE
    if found.announced or not (found.pull and found.suspect and is_proven) or found.recovered or found.is_fading:
        return found
    accepted = pulls.accepted(connection, scope, found.pull).get(found.workflow_id, ())
    wanted = repositories.get(connection, scope).config.after_merge and not was_accepted(found, accepted)
    return replace(found, announced=wanted and _is_timely(connection, scope, found, found.suspect))


def _is_timely(connection: Connection, scope: Scope, found: BranchShift, merge: Merge) -> bool:
    """An upgrade, a reindex or a backfill turns up old shifts. Their merges came before the branch was watched."""
    if datetime.now(UTC) - merge.merged <= MAX_NOTICE_AGE:
        return True
    watched = backfills.extended_since(connection, scope, found.workflow_id)
    starts = [watched[pool] for pool in (Pool("branch", found.branch), Pool("queue", found.branch)) if pool in watched]
    return any(start < merge.merged for start in starts) and found.shift.runs_after <= MAX_RUNS_TO_PROVE


def announced_shifts(connection: Connection, scope: Scope, pull: int) -> list[BranchShift]:
    return [found for found in shifts.blamed_on(connection, scope, pull) if found.announced]


def inherited_shifts(connection: Connection, scope: Scope, run: Run, branch: str) -> list[BranchShift]:
    """The branch's recent slowdowns that a pull request's run shows too."""
    return [
        found
        for found in shifts.of_workflow(connection, scope, run.workflow_id, branch)
        if found.kind == "slowdown"
        and found.began < run.started <= min(found.confirmed + INHERITED_FOR, found.recovered or run.started)
        and shows_shift(found.shift, [run])
    ]
