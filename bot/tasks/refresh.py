"""Evaluates the pull requests that come from a branch, stores each evaluation, and then publishes it."""

import asyncio
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime

import structlog

from bot.config import Config
from bot.github import events
from bot.github import pulls as github_pulls
from bot.github.client import gather_or_cancel
from bot.github.errors import Refused
from bot.github.pulls import Pull
from bot.model.evaluation import Evaluation, Silence
from bot.render.comment import render_comment
from bot.render.view import View
from bot.services.evaluation import (
    PullResult,
    deserves_comment,
    evaluate_pull,
    nothing_to_say,
    save_pull,
    silenced_by,
    to_evaluation,
)
from bot.services.shifts import announced_shifts
from bot.store import evaluations, pull_branches, pulls, repositories, runs
from bot.store.database import Connection
from bot.store.pulls import PullState
from bot.tasks.backfill import await_backfill, start_extension
from bot.tasks.close import record_closed
from bot.tasks.collect import schedule_recheck
from bot.tasks.context import TaskContext
from bot.tasks.dependents import Announce, Refresh
from bot.tasks.feature import Feature, place_of
from bot.tasks.publish import list_comments_early, publish

feature = Feature()
log = structlog.get_logger(__name__)


@feature.on(events.PullChanged)
def route(event: events.PullChanged) -> Iterator[Refresh]:
    if event.action != "closed" and (event.action != "edited" or "base" in (event.changes or {})):
        pull = event.pull_request
        yield Refresh(**place_of(event), head=pull.source, pull=pull.number, sha=pull.sha)


@feature.handles(Announce)
@feature.handles(Refresh)
async def refresh(context: TaskContext, task: Refresh) -> None:
    latest = await context.read(runs.latest_from, context.scope, task.head.fork, task.head.branch)
    if not latest:
        await context.write(_record_no_runs, context, task)
        return
    found = await _find_pulls(context, task, expected=latest.event != "push")
    if not found:
        log.debug("no report", reason="no open pull request comes from the branch")
    # All before any is evaluated, since pull requests that share a branch bear on each other.
    states = await context.write(_save_pulls, context, task, found) if found or latest.event != "push" else []
    refusal = None
    for pull, state in zip(found, states, strict=True):
        structlog.contextvars.bind_contextvars(pull=pull.number)
        try:
            await _refresh(context, task, pull, state)
        except Refused as error:  # one locked pull request must not cost the branch's others their reports
            refusal = error
    if refusal:
        raise refusal


def _record_no_runs(connection: Connection, context: TaskContext, task: Refresh) -> None:
    """GitHub is not asked, so that pull requests in a repository without workflows cost no requests."""
    state = pulls.get(connection, context.scope, task.pull)
    known = evaluations.latest(connection, context.scope, task.pull)
    if task.pull:
        head = task.sha or (known.head if known else "")
        muted = bool(state and state.muted)
        reason: Silence | None = None if state and state.digest else "muted" if muted else "pending"
        evaluation = Evaluation(
            pull=task.pull, head=head, evaluated=datetime.now(UTC), state="pending", silent_because=reason, muted=muted
        )
        evaluations.save(connection, context.scope, evaluation)


async def _find_pulls(context: TaskContext, task: Refresh, *, expected: bool) -> list[Pull]:
    """The open ones, or a merged one that is to hear of a shift."""
    if not task.pull:
        return await github_pulls.list_from_branch(context.repo, task.head, state="open", expected=expected)
    pull = await github_pulls.get(context.repo, task.pull)  # the listing may not show what has only just happened
    if pull.state == "open" or isinstance(task, Announce):
        return [pull]
    # A notice that a mute held up, or the wait for a turn to write, comes back as a plain refresh.
    return [pull] if await context.read(announced_shifts, context.scope, pull.number) else []


def _save_pulls(connection: Connection, context: TaskContext, task: Refresh, found: list[Pull]) -> list[PullState]:
    known = pull_branches.from_branch(connection, context.scope, task.head.fork, task.head.branch)
    asked_about = {task.pull} if task.pull else {one.pull for one in known if one.is_open}
    for number in asked_about - {pull.number for pull in found}:
        record_closed(connection, context.scope, number)
    return [save_pull(connection, context.scope, pull) for pull in found]


async def _refresh(context: TaskContext, task: Refresh, pull: Pull, state: PullState) -> None:
    services = context.services
    config, problems = await services.settings_files.read(context.repo, pull.repository, context.scope.installation)
    silence = silenced_by(pull, state, config)
    meanwhile = [] if silence else [list_comments_early(context, state)]
    result, *_ = await gather_or_cancel(evaluate_pull(context.run_repository, pull, config), *meanwhile)
    view = replace(result.view, problems=problems, muted=state.muted, details_url=_details_url(context, pull))

    wanted = not silence and deserves_comment(pull, view, config)
    create = wanted and (task.may_create or bool(state.queued_report and state.queued_report.create))
    if_no_report = silence or ("deleted" if wanted else nothing_to_say(pull, result))
    expected = None if state.digest else "pending" if create else if_no_report
    await context.write(_record, context, pull, config, result, to_evaluation(view, state, expected))

    # A muted report is written once more, to say that it is muted.
    may_write = not silence or (silence == "muted" and config.comment != "never" and task.after_mute)
    outcome = expected
    try:
        if may_write and (view.sections or view.after_merge or state.digest or state.posts):
            outcome = None if await _publish(context, state, view, create=create) else if_no_report
    except Refused:
        if not state.digest:
            await context.write(evaluations.set_silent_because, context.scope, pull.number, "refused")
        raise
    if outcome != expected or result.extensible:
        await context.write(_after_publishing, context, pull, config, result, outcome)
    log.debug("evaluated", silent_because=outcome or "")


def _details_url(context: TaskContext, pull: Pull) -> str:
    public_url = context.services.settings.public_url
    return f"{public_url}/repos/{pull.repository.full_name}/pulls/{pull.number}" if public_url else ""


def _record(
    connection: Connection, context: TaskContext, pull: Pull, config: Config, result: PullResult, evaluation: Evaluation
) -> None:
    repositories.set_config(connection, context.scope, config)
    evaluations.save(connection, context.scope, evaluation)
    pull_branches.set_runs_used(connection, context.scope, pull.number, result.runs_used)
    for request in result.awaited:
        await_backfill(connection, context, pull.number, request, config)
    for run in result.lagging_listings:
        schedule_recheck(connection, context, run)


async def _publish(context: TaskContext, state: PullState, view: View, *, create: bool) -> bool:
    on_head = (section.report for section in view.sections if section.report.run.sha == view.head)
    states = (one for report in on_head for one in report.artifacts if one.problem in (None, "grown"))
    expiries = (one.artifact.expires for one in states if one.artifact.expires and one.artifact.expires > state.touched)
    next_expiry = min(expiries, default=None)
    body = await asyncio.to_thread(render_comment, view)
    return await publish(context, state, body, create=create, look_again=None if view.muted else next_expiry)


def _after_publishing(
    connection: Connection,
    context: TaskContext,
    pull: Pull,
    config: Config,
    result: PullResult,
    outcome: Silence | None,
) -> None:
    evaluations.set_silent_because(connection, context.scope, pull.number, outcome)
    for request in result.extensible:
        start_extension(connection, context, request, config)
