"""Refreshes the pull requests whose reports rest on a branch's runs, when those runs have changed."""

from datetime import datetime

from bot.github.pulls import SourceBranch
from bot.store import pull_branches
from bot.store.database import Connection
from bot.tasks.context import TaskContext
from bot.tasks.kinds import Refresh


def refresh_pulls_into(
    connection: Connection, context: TaskContext, target: str, *, seen_since: datetime, only_findings: bool = False
) -> None:
    """With `only_findings`, the news can take a finding back but add none, so it opens no comment."""
    found = pull_branches.open_into(
        connection, context.scope, target, seen_since=seen_since, with_findings=only_findings
    )
    for one in found:
        head = SourceBranch(one.fork, one.owner, one.branch)
        context.enqueue(connection, context.task(Refresh, head=head, pull=one.pull, may_create=not only_findings))
