"""Evaluates the pull requests that come from a branch, stores the results, and then publishes them."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass, replace

import structlog

from bot.analysis.acceptance import list_digests
from bot.analysis.overview import next_expiry, opens_comment, state_of
from bot.config import Config
from bot.github import events
from bot.github import pulls as github_pulls
from bot.github.client import gather_or_cancel
from bot.github.errors import Refused
from bot.github.pulls import Pull
from bot.model.branch_shift import Merge
from bot.model.result import Caveats, Overview, Silence
from bot.render.comment import render_comment
from bot.services.evaluation import Evaluation, evaluate_pull, load_overview, save_evaluation, save_pull
from bot.store import notices, pulls, runs, shifts
from bot.store.database import Connection
from bot.store.pulls import PullState, RenderedComment
from bot.tasks.backfill import await_backfill, start_extension
from bot.tasks.collect import schedule_recheck
from bot.tasks.context import TaskContext
from bot.tasks.dependents import Announce, Refresh
from bot.tasks.feature import Feature, place_of
from bot.tasks.publish import list_comments_early, publish
from bot.tasks.revise import reassess_after

feature = Feature()
log = structlog.get_logger(__name__)


@dataclass(frozen=True)
class HeadEvaluated:
    """The results of an open pull request's head are stored, for other destinations than the comment."""

    sha: str
    config: Config | None  # None for a branch without any run, whose settings are not read


@feature.on(events.PullChanged)
def route(event: events.PullChanged) -> Iterator[Refresh]:
    if event.action != "closed" and (event.action != "edited" or "base" in (event.changes or {})):
        pull = event.pull_request
        yield Refresh(**place_of(event), head=pull.source, pull=pull.number, sha=pull.sha)


@feature.handles(Announce)
@feature.handles(Refresh)
async def refresh(context: TaskContext, task: Refresh) -> None:
    latest = await context.read(runs.latest_from, context.scope, task.head.fork, task.head.branch)
    if not (latest or await _has_notice(context, task.pull)):
        await context.write(_record_no_runs, context, task)
        return
    expected = not latest or latest.event != "push"
    found = await _find_pulls(context, task, expected=expected)
    if not found:
        log.debug("no comment", reason="no open pull request comes from the branch")
    # All before any is evaluated, since pull requests that share a branch bear on each other.
    states = await context.write(_save_pulls, context, task, found) if found or expected else []
    refusal = None
    for pull, state in zip(found, states, strict=True):
        structlog.contextvars.bind_contextvars(pull=pull.number)
        try:
            await _refresh(context, task, pull, state)
        except Refused as error:  # one locked pull request must not cost the branch's others their comments
            refusal = error
    if refusal:
        raise refusal


def _record_no_runs(connection: Connection, context: TaskContext, task: Refresh) -> None:
    """GitHub is not asked, so that pull requests in a repository without workflows cost no requests."""
    if task.pull:
        head = dict(head=task.sha) if task.sha else {}
        state = pulls.save(
            connection, context.scope, task.pull, repository_name=task.repository_name, **vars(task.head), **head
        )
        pulls.set_evaluated(connection, context.scope, task.pull, Caveats())
        pulls.set_silent_because(
            connection, context.scope, task.pull, None if state.digest else "muted" if state.muted else "pending"
        )
        if state.head:
            context.notify(connection, HeadEvaluated(state.head, None))


async def _find_pulls(context: TaskContext, task: Refresh, *, expected: bool) -> list[Pull]:
    """The open ones, or a merged one that is to hear of a shift."""
    if not task.pull:
        return await github_pulls.list_from_branch(context.repo, task.head, state="open", expected=expected)
    pull = await github_pulls.get(context.repo, task.pull)  # the listing may not show what has only just happened
    if pull.state == "open" or isinstance(task, Announce):
        return [pull]
    # A notice that a mute held up, or the wait for a turn to write, comes back as a plain refresh.
    return [pull] if await _has_notice(context, pull.number) else []


async def _has_notice(context: TaskContext, pull: int) -> bool:
    def find(connection: Connection) -> bool:
        return bool(shifts.told_to(connection, context.scope, pull) or notices.of_pull(connection, context.scope, pull))

    return bool(pull) and await context.read(find)


def _save_pulls(connection: Connection, context: TaskContext, task: Refresh, found: list[Pull]) -> list[PullState]:
    known = pulls.from_branch(connection, context.scope, task.head.fork, task.head.branch)
    asked_about = {task.pull} if task.pull else {one.number for one in known if one.is_open}
    for number in asked_about - {pull.number for pull in found}:
        pulls.set_closed(connection, context.scope, number)
    return [save_pull(connection, context.scope, pull) for pull in found]


async def _refresh(context: TaskContext, task: Refresh, pull: Pull, state: PullState) -> None:
    settings = await context.read_settings()
    config = settings.config
    silence = _silenced_by(pull, state, config)
    meanwhile = [] if silence else [list_comments_early(context, state)]
    evaluating = evaluate_pull(context.run_repository, pull, config, revise=task.revise)
    evaluation, *_ = await gather_or_cancel(evaluating, *meanwhile)
    evaluation.caveats = replace(evaluation.caveats, problems=settings.problems)
    await context.write(_record, context, pull, config, evaluation)
    overview = await context.read(load_overview, context.scope, replace(state, caveats=evaluation.caveats))

    wanted = not silence and _deserves_comment(pull, overview, config)
    create = wanted and (task.may_create or bool(state.queued_comment and state.queued_comment.create))
    outcome: Silence | None = silence or ("deleted" if wanted else _reason_for_silence(pull, overview))
    # A muted comment is written once more, to say that it is muted.
    may_write = not silence or (silence == "muted" and config.comment != "never" and task.after_mute)
    try:
        if may_write and (overview.results or overview.tells_of_merge or state.digest or state.posts):
            outcome = None if await _publish(context, pull, state, overview, create=create) else outcome
        elif state.digest:
            outcome = None
    except Refused:
        if not state.digest:
            await context.write(pulls.set_silent_because, context.scope, pull.number, "refused")
        raise
    await context.write(_after_publishing, context, pull, config, evaluation, outcome)
    log.debug("evaluated", silent_because=outcome or "")


def _silenced_by(pull: Pull, state: PullState, config: Config) -> Silence | None:
    """What people have asked for that keeps the bot from writing, whatever it finds."""
    if state.muted:
        return "muted"
    if config.comment == "never":
        return "never"
    return "draft" if pull.draft and not config.drafts else None


def _deserves_comment(pull: Pull, overview: Overview, config: Config) -> bool:
    if pull.state != "open":
        return any(finding.kind == "after-merge" for finding in overview.open_findings)
    has_failures = config.comment == "failures" and any(result.failures for result in overview.judged)
    return opens_comment(overview) or has_failures or (config.comment == "always" and bool(overview.judged))


def _reason_for_silence(pull: Pull, overview: Overview) -> Silence:
    if pull.state != "open":
        return "closed"
    if overview.caveats.ignored and not (overview.on_head or overview.caveats.awaiting_baseline):
        return "ignored"
    state = state_of(overview)
    return "clear" if state == "findings" else state


def _record(connection: Connection, context: TaskContext, pull: Pull, config: Config, evaluation: Evaluation) -> None:
    save_evaluation(connection, context.scope, pull, evaluation)
    for result, *_ in evaluation.computed:
        reassess_after(connection, context, result.run)
    if pull.state == "open":
        context.notify(connection, HeadEvaluated(pull.sha, config))
    for request in evaluation.awaited:
        await_backfill(connection, context, pull.number, request, config)
    for run in evaluation.lagging_listings:
        schedule_recheck(connection, context, run)


async def _publish(context: TaskContext, pull: Pull, state: PullState, overview: Overview, *, create: bool) -> bool:
    if public_url := context.services.settings.public_url:
        overview = replace(overview, details_url=f"{public_url}/repos/{pull.repository.full_name}/pulls/{pull.number}")
    body = await asyncio.to_thread(render_comment, overview)
    look_again = None if overview.muted else next_expiry(overview, state.touched)
    shows = list_digests(overview)
    rendered = RenderedComment(body=body, create=create, look_again=look_again, shows=shows, as_of=state.touched)
    return await publish(context, state, rendered)


def _after_publishing(
    connection: Connection,
    context: TaskContext,
    pull: Pull,
    config: Config,
    evaluation: Evaluation,
    outcome: Silence | None,
) -> None:
    pulls.set_silent_because(connection, context.scope, pull.number, outcome)
    for request in evaluation.extensible:
        start_extension(connection, context, request, config)


class Close(Refresh):
    """Note that a pull request was closed, and the commit that it made if it was merged."""

    kind = "close"
    merge: Merge | None = None

    @property
    def merge_key(self) -> str:
        return f"{self.pull}:{bool(self.merge)}"


@feature.on(events.PullChanged)
def route_closed(event: events.PullChanged) -> Iterator[Close]:
    if event.action == "closed":
        pull = event.pull_request
        yield Close(**place_of(event), head=pull.source, pull=pull.number, merge=pull.merge)


@feature.handles(Close)
async def close(context: TaskContext, task: Close) -> None:
    """A merge is for good. If this webhook is late and the pull request is open again, its next refresh says so."""

    def record(connection: Connection) -> None:
        shifts.save_merges(connection, context.scope, [task.merge] if task.merge else [])
        pulls.set_closed(connection, context.scope, task.pull)

    await context.write(record)
