"""Writes the commit status. It can be a required check, so every head gets one, and none stays pending."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from bot.analysis.baseline import PULL_EVENTS
from bot.config import Config, Problem
from bot.github import events, runs
from bot.model.result import Overview
from bot.queue.task import Task, one_of
from bot.render.text import pluralise
from bot.services.evaluation import load_overview
from bot.services.refs import SCANNED_RUNS
from bot.services.settings_files import PATH
from bot.status import store
from bot.status.budget import Status, judge
from bot.store import pulls
from bot.store.database import Connection
from bot.store.pulls import PullState
from bot.store.schema import Scope
from bot.tasks.context import TaskContext
from bot.tasks.feature import Feature, place_of
from bot.tasks.refresh import HeadEvaluated

CONTEXT = "ci-compare"
NO_PERMISSION = "No commit status is written: the App lacks the permission to write Commit statuses."

# No webhook says that a run was skipped or is stuck, and listings lag. So a status that may change looks again.
FIRST_LOOK, NEXT_LOOK = timedelta(seconds=20), timedelta(minutes=2)
LONGEST_RUN = timedelta(hours=6)
LONGEST_DELAY = timedelta(minutes=15)  # from a run's end to its result

feature = Feature()


class WriteStatus(Task):
    """Bring one commit's status up to date."""

    kind = "status"
    sha: str
    passes_as: str = ""  # the description for a commit that has no results to judge
    is_timer: bool = False

    @property
    def lane(self) -> str:
        return one_of(4, self.kind, self.sha)

    @property
    def merge_key(self) -> str:
        return f"{self.sha}:{bool(self.passes_as)}:{self.is_timer}"

    @property
    def subject(self) -> dict[str, str | int]:
        return super().subject | {"commit": self.sha[:7]}


@feature.on(events.RunFinished)
def route_merge_queue(event: events.RunFinished) -> Iterator[WriteStatus]:
    if (run := event.workflow_run).event == "merge_group":
        yield WriteStatus(**place_of(event), sha=run.head_sha, passes_as="The budget applies to each pull request")


class ReopenStatus(Task):
    """A run has begun on a commit that may have a status already, as on a re-run, an approval or a new label."""

    kind = "reopen-status"
    obeys_pause = False
    sha: str

    @property
    def lane(self) -> str:
        return self.kind

    @property
    def merge_key(self) -> str:
        return self.sha


@feature.on(events.RunStarted)
def route_started(event: events.RunStarted) -> Iterator[ReopenStatus]:
    if event.event in PULL_EVENTS:
        yield ReopenStatus(**place_of(event), sha=event.sha)


@feature.handles(ReopenStatus)
async def reopen_status(context: TaskContext, task: ReopenStatus) -> None:
    written = await context.read(store.get, context.scope, task.sha)
    if written and written.state == "success":
        await context.write(context.enqueue, context.task(WriteStatus, sha=task.sha))


@feature.listens(HeadEvaluated)
def follow(connection: Connection, context: TaskContext, head: HeadEvaluated) -> None:
    if head.config is None:
        context.enqueue(connection, context.task(WriteStatus, sha=head.sha, passes_as="No run to compare"))
    elif head.config.status != "never" or _may_block(store.get(connection, context.scope, head.sha)):
        context.enqueue(connection, context.task(WriteStatus, sha=head.sha))


@feature.checks_settings
async def check_permission(context: TaskContext, config: Config) -> Sequence[Problem]:
    return [] if config.status == "never" or await _may_write(context) else [Problem(PATH, "status", NO_PERMISSION)]


@feature.handles(WriteStatus)
async def write_status(context: TaskContext, task: WriteStatus) -> None:
    if not await _may_write(context):
        return
    config, written = await context.read_config(), await context.read(store.get, context.scope, task.sha)
    status = await _decide(context, task, config, written)
    if status and status != written:
        await context.wait_for_write_slot()
        await context.write(store.save, context.scope, task.sha, store.UNKNOWN)
        body = dict(context=CONTEXT, state=status.state, description=status.description, target_url=status.url or None)
        await context.repo.client.post(object, context.repo.path + "/statuses/{sha}", body, sha=task.sha)

    def record(connection: Connection, status: Status) -> None:
        if status != written:
            store.save(connection, context.scope, task.sha, status)
        may_be_early = config.status == "enforce" and (written == store.UNKNOWN or not task.is_timer)
        if status.state == "pending" or (status.state == "success" and may_be_early):
            due = datetime.now(UTC) + (FIRST_LOOK if may_be_early else NEXT_LOOK)
            context.enqueue(connection, task.model_copy(update={"is_timer": True}), due=due)

    if status:
        await context.write(record, status)


async def _decide(context: TaskContext, task: WriteStatus, config: Config, written: Status | None) -> Status | None:
    if config.status == "never":
        return Status("success", "The settings no longer ask for this status") if _may_block(written) else None
    heads = await context.read(_load_heads, context.scope, task.sha)
    if not (heads or task.passes_as):
        is_pending = written and written.state == "pending"
        return Status("success", "No longer the head of an open pull request") if is_pending else None
    judged = [replace(judge(overview, config), url=_link(context, pull, overview)) for pull, overview in heads]
    status = max(judged, key=_may_block, default=Status("success", task.passes_as))
    # Runner time can only grow, whereas a workflow that ends later can hide the added wait.
    is_settled = any(_may_block(judge(overview, config, with_wait=False)) for _, overview in heads)
    if is_settled or config.status != "enforce":
        return status
    # Were it green while CI runs, an automatic merge would come before the verdict.
    awaited = await _count_awaited(context, task.sha, [overview for _, overview in heads], config)
    return Status("pending", f"Waiting for {pluralise(awaited, 'workflow')}", status.url) if awaited else status


async def _count_awaited(context: TaskContext, sha: str, overviews: Sequence[Overview], config: Config) -> int:
    """The workflows whose result on this commit is still to come."""
    judged = [result.run for overview in overviews for result in overview.on_head]
    lack_baseline = {name for overview in overviews for name in overview.caveats.awaiting_baseline}
    now, awaited = datetime.now(UTC), set()
    async for listed in runs.list_runs(context.repo, sha=sha, limit=SCANNED_RUNS):
        run = listed.run
        if run.event not in PULL_EVENTS or config.ignores(run):
            continue
        if not listed.completed:  # the listing can lag behind the webhook
            is_due = all((one.id, one.attempt) != (run.id, run.attempt) for one in judged)
            patience = LONGEST_RUN
        else:
            is_due = run.has_result and all(one.workflow_id != run.workflow_id for one in judged)
            patience = LONGEST_RUN if run.workflow in lack_baseline else LONGEST_DELAY
        if is_due and now - run.ended < patience:
            awaited.add(run.workflow_id)
    return len(awaited)


def _load_heads(connection: Connection, scope: Scope, sha: str) -> list[tuple[PullState, Overview]]:
    found = (pulls.get(connection, scope, number) for number in store.list_pulls_at(connection, scope, sha))
    return [(pull, load_overview(connection, scope, pull)) for pull in found if pull]


def _link(context: TaskContext, pull: PullState, overview: Overview) -> str:
    if public_url := context.services.settings.public_url:
        return f"{public_url}/repos/{pull.repository_name}/pulls/{pull.number}"
    return f"{overview.repository_url}/pull/{pull.number}"


def _may_block(status: Status | None) -> bool:
    return status is not None and status.state != "success"


async def _may_write(context: TaskContext) -> bool:
    return (await context.services.app.permissions(context.scope.installation)).get("statuses") == "write"
