"""The kinds of task, as they are stored."""

import zlib
from datetime import datetime

from bot.analysis.baseline import Pool
from bot.commands.parsing import Verb
from bot.github.pulls import SourceBranch
from bot.github.runs import RunHeader
from bot.model.branch_shift import Merge
from bot.model.run import RunSummary
from bot.queue.task import Task
from bot.store.pulls import PullState


def _one_of(lanes: int, name: str, key: object) -> str:
    """Queued work keeps its lane, so changing a count would let one key run in two lanes during the upgrade."""
    return f"{name}-{zlib.crc32(str(key).encode()) % lanes}"


class Collect(Task):
    """Store a run that has finished."""

    kind = "collect"
    header: RunHeader
    repository_url: str = ""
    default_branch: str = ""

    @property
    def lane(self) -> str:
        return _one_of(4, self.kind, self.header.run.id)

    @property
    def subject(self) -> dict[str, str | int]:
        return super().subject | {"run": self.header.run.id}


class BranchTask(Task):
    """Work on the reports of a branch's pull requests. It shares one lane, so no two write a report at once."""

    head: SourceBranch

    @property
    def lane(self) -> str:
        return _one_of(4, "refresh", f"{self.repository}:{self.head.fork}:{self.head.branch}")

    @property
    def subject(self) -> dict[str, str | int]:
        return super().subject | {"branch": f"{self.head.owner}:{self.head.branch}"}


class Refresh(BranchTask):
    """Bring up to date the report of each open pull request that comes from a branch."""

    kind = "refresh"
    pull: int = 0  # if only this one changed
    may_create: bool = True
    sha: str = ""  # that one's head, as its webhook gave it
    after_mute: bool = False

    @classmethod
    def of(cls, pull: PullState, *, may_create: bool = True) -> "Refresh":
        return cls(
            installation=pull.installation,
            repository=pull.repository,
            repository_name=pull.repository_name,
            head=SourceBranch(pull.fork, pull.owner, pull.branch),
            pull=pull.number,
            may_create=may_create,
        )

    @property
    def merge_key(self) -> str:
        return f"{self.head.fork}:{self.head.branch}:{self.pull}:{self.may_create}:{self.sha}:{self.after_mute}"


class Publish(BranchTask):
    """Write a report that was rendered earlier, and has waited for its turn."""

    kind = "publish"
    pull: int

    @property
    def merge_key(self) -> str:
        return str(self.pull)

    @property
    def subject(self) -> dict[str, str | int]:
        return super().subject | {"pull": self.pull}


class Announce(Refresh):
    """Refresh the report of a merged pull request, which is to say that the merge slowed its base branch."""

    kind = "announce"


class Close(Refresh):
    """Note that a pull request was closed, and the commit that it made if it was merged."""

    kind = "close"
    merge: Merge | None = None

    @property
    def merge_key(self) -> str:
        return f"{self.pull}:{bool(self.merge)}"


class RecheckArtifacts(Task):
    """List a run's artifacts a second time, because one seemed to be missing just after it finished."""

    kind = "recheck"
    run: int

    @property
    def lane(self) -> str:
        return _one_of(4, Collect.kind, self.run)


class Backfill(Task):
    """Fetch the history that a run needs, and that no webhook brought."""

    kind = "backfill"
    pool: Pool
    run: RunSummary
    days: int
    count: int = 20

    @property
    def lane(self) -> str:
        return _one_of(2, Backfill.kind, f"{self.repository}:{self.run.workflow_id}")

    @property
    def merge_key(self) -> str:
        return f"{self.run.workflow_id}:{self.pool.kind}:{self.pool.branch}"

    @property
    def subject(self) -> dict[str, str | int]:
        return super().subject | {"workflow": self.run.workflow, "branch": self.pool.branch}


class ExtendHistory(Backfill):
    """Fetch more of a pool than a report can wait for, a few runs in each task."""

    kind = "extend"
    remaining: list[RunHeader] | None = None  # None until the pool has been listed


class FindShifts(Task):
    """Look for lasting shifts in a workflow's runs on a base branch."""

    kind = "shifts"
    workflow_id: int
    branch: str

    @property
    def lane(self) -> str:
        return self.kind  # just one, since the shifts of one repository bear on those of the others

    @property
    def merge_key(self) -> str:
        return f"{self.workflow_id}:{self.branch}"

    @property
    def subject(self) -> dict[str, str | int]:
        return super().subject | {"workflow": self.workflow_id, "branch": self.branch}


class Reindex(Task):
    """Derive attempts, executions and totals from the runs that the first release stored."""

    kind = "reindex"
    obeys_pause = False

    @property
    def lane(self) -> str:
        return self.kind

    @property
    def merge_key(self) -> str:
        return "all"


class UpdateRepository(Task):
    """Note a repository's new name or default branch."""

    kind = "repository"
    url: str
    default_branch: str
    former_default_branch: str | None = None

    @property
    def lane(self) -> str:
        return self.kind


class Command(Task):
    """Check who gave a slash command, acknowledge it, and carry it out unless it is a comparison."""

    kind = "pull_command"
    pull: int
    comment: int
    written: datetime
    login: str
    by_author: bool
    verb: Verb
    ref: str = ""
    may_write: bool = False  # until GitHub has been asked

    @property
    def lane(self) -> str:
        """One for each person on each pull request, so that nobody's commands wait for another's."""
        return f"{self.kind}-{self.repository}-{self.pull}-{self.login}"

    @property
    def subject(self) -> dict[str, str | int]:
        return super().subject | {"pull": self.pull, "comment": self.comment}


class Answer(Command):
    """Make the comparison that a command asked for. It can take a while, so it has lanes of its own."""

    kind = "pull_answer"


class SharedLaneCommand(Command):
    """As the first release queues it."""

    kind = "command"

    @property
    def lane(self) -> str:
        return _one_of(2, self.kind, f"{self.repository}:{self.pull}")


class SharedLaneAnswer(SharedLaneCommand):
    kind = "answer"


class InstallationTask(Task):
    @property
    def lane(self) -> str:
        return "installation"


class Uninstall(InstallationTask):
    kind = "uninstall"
    obeys_pause = False


class Suspend(InstallationTask):
    kind = "suspend"
    obeys_pause = False


class PermissionsChanged(InstallationTask):
    kind = "permissions_changed"
    obeys_pause = False


class Remove(InstallationTask):
    kind = "remove"
    repositories: list[int]


class Transfer(InstallationTask):
    """The repository has come to this installation from another."""

    kind = "transfer"


class Audit(InstallationTask):
    """Forget the repositories that left without a webhook to say so."""

    kind = "audit"

    @property
    def merge_key(self) -> str:
        return "all"


KINDS: dict[str, type[Task]] = {
    task.kind: task
    for task in (
        Collect,
        Refresh,
        Backfill,
        Publish,
        Command,
        Answer,
        SharedLaneCommand,
        SharedLaneAnswer,
        PermissionsChanged,
        Uninstall,
        Suspend,
        Remove,
        Transfer,
        Audit,
        Announce,
        Close,
        RecheckArtifacts,
        ExtendHistory,
        FindShifts,
        Reindex,
        UpdateRepository,
    )
}
