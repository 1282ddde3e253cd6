"""A pull request's report is a function of stored runs, settings and the clock. This computes it afresh."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

import structlog

from bot.analysis.baseline import History, Pool
from bot.config import Config
from bot.github.errors import Refused
from bot.github.pulls import Pull, open_from
from bot.github.pulls import get as get_pull
from bot.model.run import Run
from bot.render.comment import render
from bot.render.view import Section, View
from bot.services.comparisons import Case, cases, judge, own_runs
from bot.services.run_repository import doubtful_pools
from bot.store import backfills, pulls, runs
from bot.store.database import Connection
from bot.store.pulls import PullState
from bot.store.schema import Scope
from bot.tasks.context import Work
from bot.tasks.kinds import Backfill, Refresh
from bot.tasks.publish import publish


async def refresh(work: Work, task: Refresh) -> None:
    if not await work.read(runs.any_from, work.scope, task.head.fork, task.head.branch):
        return
    refusal = None
    for pull in await _open_pulls(work, task):
        structlog.contextvars.bind_contextvars(pull=pull.number)
        try:
            await _refresh(work, pull, task.may_create)
        except Refused as error:  # one locked pull request must not cost the branch's others their reports
            refusal = error
    if refusal:
        raise refusal


async def _open_pulls(work: Work, task: Refresh) -> list[Pull]:
    if not task.pull:
        return await open_from(work.repo, task.head)
    pull = await get_pull(work.repo, task.pull)  # the listing may not show what has only just happened
    return [pull] if pull.state == "open" else []


def remember(connection: Connection, scope: Scope, pull: Pull, own: Sequence[Run] = ()) -> PullState:
    runs.aim(connection, scope, [run.id for run in own if run.target != pull.target], pull.target)
    return pulls.touch(connection, scope, pull.number, repository_name=pull.repository.full_name, **vars(pull.source))


async def _refresh(work: Work, pull: Pull, may_create: bool) -> None:
    own = await own_runs(work.archive, pull)
    state = await work.write(remember, work.scope, pull, own)
    if state.muted:
        return
    config, problems = await work.services.settings_files.read(work.repo, pull.repository, work.scope.installation)
    if config.comment == "never" or (pull.draft and not config.drafts):
        return
    began = datetime.now(UTC)
    sections, awaiting = await report_sections(work, pull, own, config)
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
        work,
        state,
        await asyncio.to_thread(render, view),
        create=wanted and may_create,
        look_again=min((expiry for expiry in expiries if expiry > began), default=None),
    )


async def report_sections(
    work: Work, pull: Pull, own: Sequence[Run], config: Config
) -> tuple[list[Section], list[str]]:
    """The sections, and the workflows that have none because their history is still to be fetched."""
    sections, awaiting = [], []
    for case in await cases(work.archive, pull, own, config):
        history, lacking = await work.read(_history, work, case, pull, config)
        if lacking and case.run.sha == pull.sha and case.run.has_result:
            await work.write(_await_backfill, work, pull, lacking, case.run, config)
            awaiting.append(case.run.workflow)
        else:
            sections.append(await judge(work.archive, case, history, config))
    return sections, awaiting


def _history(connection: Connection, work: Work, case: Case, pull: Pull, config: Config) -> tuple[History, Pool | None]:
    # Read first: a backfill that ends while the history is being read must not pass for one that it includes.
    fetched = backfills.serving(connection, work.scope, case.run)
    history = work.archive.history(connection, case.run, case.target, pull.repository.default_branch, config)
    return history, next((pool for pool in doubtful_pools(history, case.run, config) if pool not in fetched), None)


def _await_backfill(connection: Connection, work: Work, pull: Pull, pool: Pool, run: Run, config: Config) -> None:
    """A backfill wakes all who wait when it ends, even one that found its work done."""
    pulls.await_baseline(connection, work.scope, pull.number)
    header = replace(run, jobs=(), artifacts=())
    work.follow_with(connection, work.task(Backfill, pool=pool, run=header, days=config.baseline.days))
