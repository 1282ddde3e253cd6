"""Answers `/ci-compare [REF]`."""

import asyncio
from dataclasses import replace

from bot.commands import replies
from bot.commands import store as commands
from bot.commands.parsing import WORDS
from bot.commands.reply import CommandTask, reply, reply_with_text
from bot.github import pulls
from bot.render.comment import render_comment
from bot.services.on_demand import compare_on_demand
from bot.services.refs import BadRef
from bot.tasks.context import TaskContext
from bot.tasks.feature import Feature

feature = Feature()


class Answer(CommandTask):
    """Make the comparison that a command asked for. It can take a while, so it has lanes of its own."""

    kind = "pull_answer"


@feature.handles(Answer)
async def answer(context: TaskContext, task: Answer) -> None:
    if await context.read(commands.is_done, context.scope, task.comment, "answered"):
        return
    pull = await pulls.get(context.repo, task.pull)
    installation = context.scope.installation
    config, problems = await context.services.settings_files.read(
        context.repo, pull.repository, installation, fresh=True
    )
    try:
        overview = await compare_on_demand(context.run_repository, pull, task.ref, config)
    except BadRef as error:
        await reply_with_text(context, task, pull, replies.bad_ref(error.ref, error.reason, error.suggest(WORDS)))
    else:
        overview = replace(overview.with_problems(problems), reply_to=task.comment)
        await reply(context, task, await asyncio.to_thread(render_comment, overview))
