"""Who may give which command, and what each does. Every command reads the settings again."""

import asyncio
from collections.abc import Iterator
from dataclasses import asdict, replace
from datetime import UTC, datetime, timedelta

from bot.analysis.acceptance import list_digests
from bot.commands import replies
from bot.commands import store as commands
from bot.commands.accepting import accept, unaccept
from bot.commands.parsing import WORDS, parse_command
from bot.commands.replies import Reply
from bot.commands.reply import CommandTask, react, reply, reply_with_text
from bot.github import events
from bot.github.accounts import may_write
from bot.github.pulls import Pull
from bot.github.pulls import get as get_pull
from bot.render.comment import render_comment
from bot.services.evaluation import save_pull
from bot.services.on_demand import compare_on_demand
from bot.services.refs import BadRef
from bot.services.settings_files import find_unmatched
from bot.store import pulls
from bot.store.database import Connection
from bot.tasks.context import TaskContext
from bot.tasks.dependents import Refresh
from bot.tasks.feature import Feature, place_of

# In an hour on one pull request. The author and the maintainers each have their own, so neither can lock out the other.
COMMANDS_PER_HOUR = 20
REFUSALS_PER_HOUR = 5  # after that, a stranger's commands no longer cost a request

feature = Feature()


class Command(CommandTask):
    """Check who gave a slash command, acknowledge it, and carry it out unless it is a comparison."""

    kind = "pull_command"


class Answer(CommandTask):
    """Make the comparison that a command asked for. It can take a while, so it has lanes of its own."""

    kind = "pull_answer"


@feature.on(events.Commented, is_slow=True)  # a stranger's Markdown can be slow to parse
def route(event: events.Commented) -> Iterator[Command]:
    issue, comment, user = event.issue, event.comment, event.comment.user
    if issue.pull_request is not None and user and not user.is_bot and (given := parse_command(comment.body or "")):
        yield Command(
            **place_of(event),
            pull=issue.number,
            comment=comment.id,
            written=comment.created_at,
            login=user.login,
            by_author=bool(issue.user and issue.user.login == user.login),
            **asdict(given),
        )


@feature.handles(Command)
async def command(context: TaskContext, task: Command) -> None:
    if await context.read(commands.is_done, context.scope, task.comment, "answered"):
        return
    since = datetime.now(UTC) - timedelta(hours=1)
    role: commands.Role = "author" if task.by_author else "writer"
    taken = await context.read(
        commands.count_before, context.scope, task.comment, pull=task.pull, role=role, since=since
    )
    refusals = 0 if task.by_author else await context.read(commands.count_refused, context.scope, task.login, since)
    if taken > COMMANDS_PER_HOUR or refusals >= REFUSALS_PER_HOUR:
        return
    task = task.model_copy(update={"may_write": await may_write(context.repo, task.login)})
    if not (task.by_author or task.may_write):
        role = "stranger"
    await context.write(commands.record, context.scope, task.comment, pull=task.pull, login=task.login, role=role)
    if role == "stranger":
        return

    if task.verb == "compare" and taken < COMMANDS_PER_HOUR:
        await react(context, task)
        await context.write(context.enqueue, Answer(**dict(task)))
        return
    # The command takes effect at once. Only its reaction and its reply wait for their turns.
    pull = await get_pull(context.repo, task.pull)
    if taken < COMMANDS_PER_HOUR:
        outcome = await _carry_out(context, task, pull)
    else:
        outcome = Reply(replies.too_many(COMMANDS_PER_HOUR))
    await react(context, task)
    await reply_with_text(context, task, pull, outcome)


async def _carry_out(context: TaskContext, task: Command, pull: Pull) -> Reply:
    scope, changes_mute = context.scope, task.verb in ("mute", "unmute") and not task.unknown
    state = await context.write(save_pull, scope, pull)
    # First, so that it holds while GitHub fails to give the settings.
    is_overruled = changes_mute and not await context.write(
        pulls.set_muted, scope, pull.number, task.verb == "mute", task.comment, task.login
    )
    settings = await context.read_settings(fresh=True)
    match task.verb:
        case "accept" | "unaccept" if not task.may_write:
            outcome = Reply(replies.needs_write_access(task.verb))
        case "accept":
            outcome = await accept(context, task, pull, state, settings.config)
        case "unaccept":
            outcome = await context.write(unaccept, scope, task, state)
        case "mute" | "unmute" if task.unknown:
            outcome = Reply(replies.not_understood(task.verb, task.unknown))
        case "mute" | "unmute" if is_overruled:
            outcome = Reply(replies.OVERRULED)
        case "mute" | "unmute":
            outcome = Reply(replies.MUTED if task.verb == "mute" else replies.UNMUTED)
        case "settings":
            unmatched = await context.read(find_unmatched, scope, settings.settings)
            outcome = Reply(replies.describe_settings(settings, unmatched))
        case _:
            outcome = Reply(replies.HELP)
    await context.write(_refresh, context, task, pull)
    return outcome


@feature.handles(Answer)
async def answer(context: TaskContext, task: Answer) -> None:
    if await context.read(commands.is_done, context.scope, task.comment, "answered"):
        return
    pull = await get_pull(context.repo, task.pull)
    settings = await context.read_settings(fresh=True)
    try:
        overview = await compare_on_demand(context.run_repository, pull, task.ref, settings.config)
    except BadRef as error:
        await context.write(_refresh, context, task, pull)
        text = replies.bad_ref(error.ref, error.reason, error.suggest(WORDS))
        await reply_with_text(context, task, pull, Reply(text))
    else:
        await context.write(_refresh, context, task, pull)
        overview = replace(overview.with_problems(settings.problems), reply_to=task.comment)
        await reply(context, task, await asyncio.to_thread(render_comment, overview), list_digests(overview))


def _refresh(connection: Connection, context: TaskContext, task: CommandTask, pull: Pull) -> None:
    """Merely asking brings no deleted comment back, and opens none on a pull request from before the installation."""
    state = save_pull(connection, context.scope, pull)
    only_asks = task.verb in ("compare", "settings", "help") or bool(task.unknown)
    may_create = not only_asks or (state.evaluated is not None and state.silent_because != "deleted")
    if may_create or state.digest:
        after_mute = task.verb == "mute" and not task.unknown
        refresh = Refresh.of(state, may_create=may_create).model_copy(update={"after_mute": after_mute})
        context.enqueue(connection, refresh)
