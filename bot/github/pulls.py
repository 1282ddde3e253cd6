"""Pull requests, found by the branch that they come from."""

from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass

from pydantic import AwareDatetime, BaseModel

from bot.analysis.baseline import PULL_EVENTS
from bot.github.accounts import Repository, RepositoryName, User
from bot.github.client import RepositoryClient
from bot.model.branch_shift import Merge
from bot.model.run import RunSummary

DELETED_FORK = -1
SCANNED_PULLS = 300


@dataclass(frozen=True)
class SourceBranch:
    """A branch that pull requests may come from. Unlike their numbers, every run names it."""

    fork: int  # as in `Run`
    owner: str
    branch: str


def fork_id(head: RepositoryName | None, base: RepositoryName) -> int:
    if head is None:
        return DELETED_FORK
    return 0 if head.id == base.id else head.id


class _Source(BaseModel):
    label: str | None = None
    ref: str
    sha: str
    repo: RepositoryName | None = None


class _Target(BaseModel):
    ref: str
    repo: Repository


class Pull(BaseModel):
    number: int
    state: str
    title: str = ""
    user: User | None = None
    draft: bool = False
    created_at: AwareDatetime
    closed_at: AwareDatetime | None = None
    merged_at: AwareDatetime | None = None
    merge_commit_sha: str | None = None
    head: _Source
    base: _Target

    @property
    def sha(self) -> str:
        return self.head.sha

    @property
    def author(self) -> str:
        return self.user.login if self.user else ""

    @property
    def target(self) -> str:
        return self.base.ref

    @property
    def repository(self) -> Repository:
        return self.base.repo

    @property
    def source(self) -> SourceBranch:
        owner = self.head.repo.owner if self.head.repo else (self.head.label or "").partition(":")[0]
        return SourceBranch(fork_id(self.head.repo, self.base.repo), owner, self.head.ref)

    @property
    def merge(self) -> Merge | None:
        if not self.merged_at:
            return None
        return Merge(
            pull=self.number,
            sha=self.merge_commit_sha or "",
            target=self.target,
            merged=self.merged_at,
            opened=self.created_at,
            head=self.sha,
            **vars(self.source),
        )


async def get(repo: RepositoryClient, number: int) -> Pull:
    return await repo.client.get(Pull, repo.path + "/pulls/{number}", number=number)


async def list_from_branch(
    repo: RepositoryClient, head: SourceBranch, *, state: str = "all", expected: bool = False
) -> list[Pull]:
    """A run's own `pull_requests` is empty for forks, and may name another repository's.

    GitHub filters by the owner's present name. Where a pull request is `expected` and that finds none, the owner may
    have been renamed, so the recent ones are searched for the repository's id.
    """

    def from_head(pulls: list[Pull]) -> list[Pull]:
        return [pull for pull in pulls if (pull.source.fork, pull.source.branch) == (head.fork, head.branch)]

    found = from_head([pull async for pull in _listing(repo, state=state, head=f"{head.owner}:{head.branch}")])
    return from_head(await list_recent(repo, state=state)) if expected and not found else found


async def list_by_label(repo: RepositoryClient, label: str) -> list[Pull]:
    """The open ones from `OWNER:BRANCH`."""
    return [pull async for pull in _listing(repo, state="open", head=label)]


async def list_for_commit(repo: RepositoryClient, sha: str) -> list[Pull]:
    return await repo.client.get(list[Pull], repo.path + "/commits/{sha}/pulls", sha=sha)


async def list_recent(
    repo: RepositoryClient, *, state: str = "all", target: str | None = None, count: int = SCANNED_PULLS
) -> list[Pull]:
    """The most recently updated first."""
    found = []
    async for pull in _listing(repo, state=state, base=target, sort="updated", direction="desc"):
        found.append(pull)
        if len(found) >= count:
            break
    return found


def _listing(repo: RepositoryClient, **filters: str | None) -> AsyncIterator[Pull]:
    return repo.client.each(
        Pull, repo.path + "/pulls{?state,head,base,sort,direction,per_page}", per_page=100, **filters
    )


def pull_of(run: RunSummary, candidates: Iterable[Pull]) -> Pull | None:
    """A branch's name is used again and again, so it takes the time too to tell whose run this is."""
    fitting = (
        pull
        for pull in candidates
        if run.event in PULL_EVENTS
        and (pull.source.fork, pull.source.branch) == (run.fork, run.branch)
        and (pull.created_at <= run.started or pull.sha == run.sha)
        and run.started <= (pull.closed_at or run.started)
    )
    return max(fitting, key=lambda pull: (pull.sha == run.sha, pull.created_at), default=None)
