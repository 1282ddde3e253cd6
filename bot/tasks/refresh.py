"""A pull request's report is a function of stored runs, settings and the clock. This computes it afresh."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

import structlog

from bot.analysis.baseline import History, Pool
from bot.config import Config
from bot.github.errors import Refused
from bot.github.pulls import Pull, list_from_branch
from bot.github.pulls import get as get_pull
from bot.model.run import Run
from bot.render.comment import render_comment
from bot.render.view import Section, View
from bot.services.comparisons import RunUnderReview, compare_with_history, load_pull_runs, select_runs_to_review
from bot.services.run_repository import pools_needing_backfill
from bot.store import backfills, pulls, runs
from bot.store.database import Connection
from bot.store.pulls import PullState
from bot.store.schema import Scope
from bot.tasks.context import TaskContext
from bot.tasks.kinds import Backfill, Refresh
from bot.tasks.publish import publish


async def refresh(context: TaskContext, task: Refresh) -> None:
    if not await context.read(runs.has_runs_from, context.scope, task.head.fork, task.head.branch):
        return
    refusal = None
    for pull in await _open_pulls(context, task):
        structlog.contextvars.bind_contextvars(pull=pull.number)
        try:
            await _refresh(context, pull, task.may_create)
        except Refused as error:  # one locked pull request must not cost the branch's others their reports
            refusal = error
    if refusal:
        raise refusal


async def _open_pulls(context: TaskContext, task: Refresh) -> list[Pull]:
    if not task.pull:
        return await list_from_branch(context.repo, task.head, state="open")
    pull = await get_pull(context.repo, task.pull)  # the listing may not show what has only just happened
    return [pull] if pull.state == "open" else []


def save_pull(connection: Connection, scope: Scope, pull: Pull, own: Sequence[Run] = ()) -> PullState:
    runs.set_target_branch(connection, scope, [run.id for run in own if run.target != pull.target], pull.target)
    return pulls.save(connection, scope, pull.number, repository_name=pull.repository.full_name, **vars(pull.source))


async def _refresh(context: TaskContext, pull: Pull, may_create: bool) -> None:
    own = await load_pull_runs(context.run_repository, pull)
    state = await context.write(save_pull, context.scope, pull, own)
    if state.muted:
        return
    config, problems = await context.services.settings_files.read(
        context.repo, pull.repository, context.scope.installation
    )
    if config.comment == "never" or (pull.draft and not config.drafts):
        return
    began = datetime.now(UTC)
    sections, awaiting = await report_sections(context, pull, own, config)
    view = View(
        head=pull.sha,
        sections=sections,
        repository_url=pull.repository.html_url,
        awaiting_baseline=awaiting,
        problems=problems,
        prices=config.prices,
    )
    current = [section.report for section in sections if section.report.run.sha == pull.sha]
    wanted = any(report.has_findings or (config.comment == "always" and report.run.has_result) for report in current)
    if not (sections or state.digest or state.posts):
        return
    expiries = [artifact.expires for report in current for artifact in report.run.artifacts if artifact.expires]
    await publish(
        context,
        state,
        await asyncio.to_thread(render_comment, view),
        create=wanted and may_create,
        look_again=min((expiry for expiry in expiries if expiry > began), default=None),
    )


async def report_sections(
    context: TaskContext, pull: Pull, own: Sequence[Run], config: Config
) -> tuple[list[Section], list[str]]:
    """The sections, and the workflows that have none because their history is still to be fetched."""
    sections, awaiting = [], []
    for case in await select_runs_to_review(context.run_repository, pull, own, config):
        history, lacking = await context.read(_history, context, case, pull, config)
        if lacking and case.run.sha == pull.sha and case.run.has_result:
            await context.write(_await_backfill, context, pull, lacking, case.run, config)
            awaiting.append(case.run.workflow)
        else:
            sections.append(await compare_with_history(context.run_repository, case, history, config))
    return sections, awaiting


def _history(
    connection: Connection, context: TaskContext, case: RunUnderReview, pull: Pull, config: Config
) -> tuple[History, Pool | None]:
    # Read first: a backfill that ends while the history is being read must not pass for one that it includes.
    fetched = backfills.backfilled_pools(connection, context.scope, case.run)
    history = context.run_repository.history(connection, case.run, case.target, pull.repository.default_branch, config)
    return history, next(
        (pool for pool in pools_needing_backfill(history, case.run, config) if pool not in fetched), None
    )


def _await_backfill(
    connection: Connection, context: TaskContext, pull: Pull, pool: Pool, run: Run, config: Config
) -> None:
    """A backfill wakes all who wait when it ends, even one that found its work done."""
    pulls.await_baseline(connection, context.scope, pull.number)
    summary = replace(run, jobs=(), artifacts=())
    context.enqueue(connection, context.task(Backfill, pool=pool, run=summary, days=config.baseline.days))
