"""What GitHub knows: repositories, pull requests, runs and comments. No I/O."""

from __future__ import annotations

import hashlib
import itertools
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

APP_ID = 4242
CLIENT_ID = "Iv23liStandIn"
APP_SLUG = "ci-compare"
BOT_LOGIN = f"{APP_SLUG}[bot]"

_ids = itertools.count(30_000_000_000)  # real ids no longer fit 32 bits


def new_id() -> int:
    return next(_ids)


def new_sha() -> str:
    return hashlib.sha1(str(new_id()).encode()).hexdigest()


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


@dataclass
class Job:
    name: str
    seconds: float
    conclusion: str = "success"
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    steps: dict[str, float] | None = None  # name -> seconds; by default one step fills the job
    labels: tuple[str, ...] = ("ubuntu-latest",)
    queued: int = 4
    id: int = 0
    attempt: int = 1
    created: datetime = field(default_factory=now)
    started: datetime = field(default_factory=now)

    @property
    def completed(self) -> datetime:
        return self.started + timedelta(seconds=round(self.seconds))

    @property
    def annotations(self) -> list[tuple[str, str]]:
        return [("failure", m) for m in self.errors] + [("warning", m) for m in self.warnings]


@dataclass
class Artifact:
    name: str
    size: int = 2400
    expires: datetime = field(default_factory=lambda: now() + timedelta(days=90))
    digest: str | None = field(default_factory=lambda: f"sha256:{new_sha()}{new_sha()[:24]}")
    id: int = field(default_factory=new_id)

    @property
    def expired(self) -> bool:
        return self.expires <= now()


@dataclass
class Attempt:
    started: datetime
    jobs: list[Job]
    conclusion: str

    @property
    def finished(self) -> datetime:
        return max([self.started, *(job.completed for job in self.jobs)])


@dataclass(eq=False)
class Run:
    repo: Repo
    workflow: str
    event: str
    branch: str
    sha: str
    head_repo: Repo
    number: int
    artifacts: list[Artifact]
    attempts: list[Attempt] = field(default_factory=list)
    id: int = field(default_factory=new_id)
    suite_id: int = field(default_factory=new_id)
    running: bool = False

    @property
    def created(self) -> datetime:
        return self.attempts[0].started

    @property
    def all_jobs(self) -> list[Job]:
        return [job for attempt in self.attempts for job in attempt.jobs]

    def add_attempt(self, jobs: list[Job], started: datetime, conclusion: str | None) -> None:
        placed = [
            replace(
                j,
                id=new_id(),
                attempt=len(self.attempts) + 1,
                created=started,
                started=started + timedelta(seconds=j.queued),
            )
            for j in jobs
        ]
        failed = any(job.conclusion == "failure" for job in jobs)
        self.attempts.append(Attempt(started, placed, conclusion or ("failure" if failed else "success")))

    def rerun(self, jobs: list[Job], started: datetime | None = None) -> None:
        """Re-run some jobs. The rest return with new ids, their old times and no annotations."""
        earlier = self.attempts[-1]
        started = started or earlier.finished + timedelta(minutes=1)
        self.add_attempt(jobs, started, None)
        again = {job.name for job in jobs}
        self.attempts[-1].jobs += [
            replace(job, id=new_id(), attempt=len(self.attempts), created=started, errors=[], warnings=[])
            for job in earlier.jobs
            if job.name not in again
        ]


@dataclass(eq=False)
class Comment:
    pull: Pull
    author: str
    body: str
    id: int = field(default_factory=new_id)
    created: datetime = field(default_factory=now)
    edits: int = 0
    reactions: list[str] = field(default_factory=list)


@dataclass(eq=False)
class Pull:
    repo: Repo
    number: int
    head_repo: Repo
    branch: str
    base: str
    author: str
    sha: str = field(default_factory=new_sha)
    state: str = "open"
    locked: bool = False
    draft: bool = False
    opened: datetime = datetime(2020, 1, 1, tzinfo=UTC)
    comments: list[Comment] = field(default_factory=list)
    id: int = field(default_factory=new_id)

    def push(self) -> None:
        self.sha = new_sha()

    def comment(self, author: str, body: str) -> Comment:
        self.comments.append(Comment(self, author, body))
        return self.comments[-1]

    def run(self, jobs: list[Job], **options) -> Run:
        place = {"branch": self.branch, "sha": self.sha, "head_repo": self.head_repo}
        return self.repo.run(jobs, event="pull_request", **place, **options)


@dataclass(eq=False)
class Repo:
    owner: str
    name: str
    installation: Installation | None
    default_branch: str = "main"
    config: str | None = None  # .github/ci-compare.yml on the default branch
    permissions: dict[str, str] = field(default_factory=lambda: {"maintainer": "write"})
    workflows: dict[str, int] = field(default_factory=dict)
    runs: list[Run] = field(default_factory=list)
    pulls: list[Pull] = field(default_factory=list)
    id: int = field(default_factory=new_id)

    @property
    def full_name(self) -> str:
        return f"{self.owner}/{self.name}"

    def pull(self, *, base: str = "main", fork: bool = False, branch: str | None = None) -> Pull:
        number = len(self.pulls) + 1
        author = f"contributor{number}"
        head_repo = Repo(author, self.name, None) if fork else self
        self.pulls.append(Pull(self, number, head_repo, branch or f"topic/{number}", base, author))
        return self.pulls[-1]

    def run(
        self,
        jobs: list[Job],
        *,
        workflow: str = "CI",
        event: str = "push",
        branch: str = "main",
        sha: str | None = None,
        head_repo: Repo | None = None,
        hours_ago: float = 3,
        conclusion: str | None = None,
        artifacts: list[Artifact] | None = None,
    ) -> Run:
        """Record a finished run that started `hours_ago`. No webhook is sent."""
        self.workflows.setdefault(workflow, new_id())
        number = len(self.runs) + 1
        run = Run(self, workflow, event, branch, sha or new_sha(), head_repo or self, number, artifacts or [])
        run.add_attempt(jobs, now() - timedelta(hours=hours_ago), conclusion)
        self.runs.append(run)
        return run


@dataclass(eq=False)
class Installation:
    account: str
    repos: list[Repo] = field(default_factory=list)
    suspended: bool = False
    remaining: int | None = None  # REST requests left in the hour; None for as many as it takes
    id: int = field(default_factory=new_id)

    def repo(self, name: str = "engine") -> Repo:
        self.repos.append(Repo(self.account, name, self))
        return self.repos[-1]
