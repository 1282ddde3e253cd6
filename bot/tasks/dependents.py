"""Asks for pull requests to be refreshed.

A refresh starts other tasks, which ask for a refresh when they end. So `Refresh` is here, apart from its handler.
"""

from datetime import datetime

from bot.github.pulls import SourceBranch
from bot.model.branch_shift import Merge
from bot.queue.task import Task, one_of
from bot.store import pulls
from bot.store.database import Connection
from bot.store.pulls import PullState
from bot.tasks.context import TaskContext


class BranchTask(Task):
    """Work on the comments of a branch's pull requests. It shares one lane, so no two write a comment at once."""

    head: SourceBranch

    @property
    def lane(self) -> str:
        return one_of(4, "refresh", f"{self.repository}:{self.head.fork}:{self.head.branch}")

    @property
    def subject(self) -> dict[str, str | int]:
        return super().subject | {"branch": f"{self.head.owner}:{self.head.branch}"}


class Refresh(BranchTask):
    """Bring up to date the comment of each open pull request that comes from a branch."""

    kind = "refresh"
    pull: int = 0  # if only this one changed
    may_create: bool = True
    sha: str = ""  # that one's head, as its webhook gave it
    after_mute: bool = False
    revise: int = 0  # a workflow to compare again, because other runs now bear on its result

    @classmethod
    def of(cls, pull: PullState, *, may_create: bool = True, revise: int = 0) -> "Refresh":
        return cls(
            installation=pull.installation,
            repository=pull.repository,
            repository_name=pull.repository_name,
            head=SourceBranch(pull.fork, pull.owner, pull.branch),
            pull=pull.number,
            may_create=may_create,
            revise=revise,
        )

    @property
    def merge_key(self) -> str:
        facts = (self.head.fork, self.head.branch, self.pull, self.may_create, self.sha, self.after_mute, self.revise)
        return ":".join(map(str, facts))


class Announce(Refresh):
    """Refresh the comment of a merged pull request, for news of what the merge did to its base branch."""

    kind = "announce"

    @classmethod
    def to(cls, context: TaskContext, merge: Merge, *, may_create: bool) -> Task:
        head = SourceBranch(merge.fork, merge.owner, merge.branch)
        return context.task(cls, head=head, pull=merge.pull, may_create=may_create)


def revise_pulls_into(
    connection: Connection,
    context: TaskContext,
    target: str,
    workflow: int,
    *,
    seen_since: datetime,
    only_findings: bool = False,
    started_since: datetime | None = None,
) -> None:
    """With `only_findings`, the news can change whose a finding is but add none, so it opens no comment."""
    verdicts_in = workflow if only_findings else None
    found = pulls.open_into(
        connection,
        context.scope,
        target,
        seen_since=seen_since,
        with_verdicts_in=verdicts_in,
        started_since=started_since,
    )
    context.enqueue(connection, *(Refresh.of(pull, may_create=not only_findings, revise=workflow) for pull in found))
