"""After a run of a base branch: keeps the record of its breakages, and tells the merges that are to blame."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

import structlog

from bot.analysis.baseline import Pool, RunQuery
from bot.analysis.shifts.blame import reconsider
from bot.analysis.shifts.tracking import succeed
from bot.broken import store
from bot.broken.analysis import SameFailure, blame_breakage, find_breakages, reconcile
from bot.broken.model import Breakage
from bot.broken.notice import write_notice
from bot.config import Config
from bot.model.run import Run, RunSummary
from bot.services.baselines import MAX_BASELINE_GAP, StoredBaselines
from bot.services.merges import Tracer
from bot.services.shifts import MAX_NOTICE_AGE, WINDOW_RUNS
from bot.store import notices, repositories
from bot.store.database import Connection
from bot.tasks.context import TaskContext
from bot.tasks.dependents import Announce
from bot.tasks.feature import Feature
from bot.tasks.shifts import BaseBranchTask, BranchBuilt, BranchChanged

feature = Feature()
log = structlog.get_logger(__name__)


class FindBreakages(BaseBranchTask):
    """Look for the times that the workflow stayed red."""

    kind = "broken"


@feature.listens(BranchBuilt)
def look_if_red(connection: Connection, context: TaskContext, built: BranchBuilt) -> None:
    """A green run of a green branch costs no task."""
    run = built.run
    if run and run.conclusion == "success" and run.attempt == 1:
        was_red = store.of_workflow(connection, context.scope, run.workflow_id, built.branch, run.started)
        if not was_red:
            return
    context.enqueue(connection, context.task(FindBreakages, workflow_id=built.workflow_id, branch=built.branch))


@feature.handles(FindBreakages)
async def look_for_breakages(context: TaskContext, task: FindBreakages) -> None:
    def window(connection: Connection) -> list[RunSummary]:
        baselines = StoredBaselines(connection, context.scope, repositories.get(connection, context.scope).config)
        now = RunQuery(task.workflow_id, until=datetime.now(UTC) + MAX_BASELINE_GAP)
        return baselines.in_pool(Pool("branch", task.branch), now, WINDOW_RUNS)[::-1]

    if not (summaries := await context.read(window)):
        return
    known = await context.read(store.of_workflow, context.scope, task.workflow_id, task.branch, summaries[0].started)
    if not known and sum(run.conclusion != "success" for run in summaries) < 2:
        return
    config, runs = await context.read_config(), await context.run_repository.load(summaries)
    if not runs or config.ignores(runs[-1]):
        return
    judged = await _judge(Tracer(context.run_repository, runs, config, insist=False), task.branch, known)
    if changed := [one for one in (_decide_to_tell(one, config) for one in judged) if one not in known]:
        await context.write(_record, context, changed)


async def _judge(tracer: Tracer, branch: str, known: Sequence[Breakage]) -> list[Breakage]:
    runs: Sequence[Run] = tracer.window
    found = await asyncio.to_thread(find_breakages, runs, branch, tracer.config.options)
    settled, untraced = await asyncio.to_thread(reconcile, known, found, runs)
    judged = []
    for one in settled:
        if one.suspect and one.is_open:
            others = await tracer.load_other_pulls(one, one.suspect)
            one = await asyncio.to_thread(reconsider, one, SameFailure(one), runs, others)
        judged.append(one)
    for one, replaced in untraced:
        traced, commits = await tracer.with_commits(one, replaced)
        if one.blame:
            traced = replace(traced, blame=one.blame)
        elif commits:
            traced = await asyncio.to_thread(blame_breakage, traced, commits)
        judged.append(succeed(traced, replaced))
    return judged


def _decide_to_tell(found: Breakage, config: Config) -> Breakage:
    """Nobody is told of what is already mended, or of an old merge that fetched history turned up."""
    if found.announced or not (found.is_open and found.suspect and config.after_merge):
        return found
    return replace(found, announced=datetime.now(UTC) - found.suspect.merged <= MAX_NOTICE_AGE)


def _record(connection: Connection, context: TaskContext, changed: Sequence[Breakage]) -> None:
    for found in changed:
        store.save(connection, context.scope, found)
        log.debug("breakage recorded", began=found.began.isoformat(), blame=found.blame, mended=bool(found.recovered))
        for merge in found.told:
            notice = write_notice(found.as_told_to(merge))
            before = notices.replace(connection, context.scope, merge.pull, f"broken {found.id}", notice)
            if notice != before:
                context.enqueue(connection, Announce.to(context, merge, may_create=before is None))
    context.notify(connection, BranchChanged())
