"""Answers `/ci-compare [REF]`."""

import asyncio
from dataclasses import replace

from bot.github import pulls
from bot.render import replies
from bot.render.comment import render
from bot.services.on_demand import compare_pull
from bot.services.refs import BadRef
from bot.store import commands
from bot.tasks.command import say
from bot.tasks.context import Work
from bot.tasks.kinds import Answer
from bot.tasks.publish import reply


async def answer(work: Work, task: Answer) -> None:
    if await work.read(commands.is_done, work.scope, task.comment, "answered"):
        return
    pull = await pulls.get(work.repo, task.pull)
    installation = work.scope.installation
    config, problems = await work.services.settings_files.read(work.repo, pull.repository, installation, fresh=True)
    try:
        view = await compare_pull(work.archive, pull, task.ref, config)
    except BadRef as error:
        await say(work, task, pull, replies.bad_ref(error.ref, error.reason, error.suggestion))
    else:
        view = replace(view, problems=problems, reply_to=task.comment)
        await reply(work, task, await asyncio.to_thread(render, view))
