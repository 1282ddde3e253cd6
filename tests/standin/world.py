"""What GitHub knows: repositories, pull requests, runs and comments. No I/O."""

from __future__ import annotations

import bisect
import hashlib
import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from operator import attrgetter

APP_ID = 4242
CLIENT_ID = "Iv23liStandIn"
CLIENT_SECRET = "stand-in-client-secret"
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
    step_conclusions: dict[str, str] = field(default_factory=dict)  # by default the last step ends as the job does
    needs: tuple[str, ...] = ()  # names of jobs, earlier in the list, that must end before this one is queued
    has_runner: bool = True  # False for a test reporter's check run: no steps, runner or labels
    got_runner: bool = True  # False if it ended in the queue; GitHub then lists the wait as its `seconds`
    output: str = ""  # what its last step printed
    image: str = ""  # the version of a hosted runner's image
    log_status: int = 200  # 410 once the log has expired; 404 for a job that has none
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

    @property
    def log(self) -> bytes:
        script = "make check || echo error"
        opening = ["Current runner version: '2.330.0'", f"##[group]Run {script}", f"\x1b[36;1m{script}\x1b[0m"]
        if self.image:
            opening[1:1] = ["##[group]Runner Image", "Image: ubuntu-24.04", f"Version: {self.image}", "##[endgroup]"]
        closing = ["Post job cleanup.", "[command]/usr/bin/git version", "Cleaning up orphan processes"]
        errors = [f"##[error]{message}" for message in self.errors]
        lines = [*opening, "##[endgroup]", *self.output.splitlines(), *errors, *closing]
        moment = f"{self.started:%Y-%m-%dT%H:%M:%S}.1234567Z"
        return "".join(f"{moment} {line}\n" for line in lines).encode("utf-8-sig", errors="replace")


@dataclass
class Artifact:
    name: str
    size: int = 2400
    expires: datetime = field(default_factory=lambda: now() + timedelta(days=90))
    digest: str | None = field(default_factory=lambda: f"sha256:{new_sha()}{new_sha()[:24]}")
    id: int = field(default_factory=new_id)
    created: datetime | None = None  # by default, when the first attempt finished
    content: bytes | None = None  # what a download gives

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
    message: str = "A change"  # of its head commit
    actor: str = "maintainer"

    @property
    def created(self) -> datetime:
        return self.attempts[0].started

    @property
    def all_jobs(self) -> list[Job]:
        return [job for attempt in self.attempts for job in attempt.jobs]

    def add_attempt(
        self, jobs: list[Job], started: datetime, conclusion: str | None, copied: Iterable[Job] = ()
    ) -> None:
        number, placed, ends = len(self.attempts) + 1, [], {}
        for job in jobs:
            created = max([started, *(ends.get(name, started) for name in job.needs)])
            times = dict(created=created, started=created + timedelta(seconds=job.queued))
            placed.append(replace(job, id=new_id(), attempt=number, **times))
            ends[job.name] = placed[-1].completed
        placed += [
            replace(job, id=new_id(), attempt=number, created=started, errors=[], warnings=[], log_status=404)
            for job in copied
        ]
        self.repo.runs_by_job |= {job.id: self for job in placed}
        failed = any(job.conclusion == "failure" for job in placed)
        self.attempts.append(Attempt(started, placed, conclusion or ("failure" if failed else "success")))

    def rerun(self, jobs: list[Job], started: datetime | None = None, conclusion: str | None = None) -> None:
        """Re-run some jobs. The rest return with new ids, their old times and no annotations."""
        earlier = self.attempts[-1]
        started = started or earlier.finished + timedelta(minutes=1)
        again = {job.name for job in jobs}
        self.add_attempt(jobs, started, conclusion, copied=[job for job in earlier.jobs if job.name not in again])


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
    title: str = "A change"
    merged: datetime | None = None
    merge_sha: str | None = None
    opened: datetime = datetime(2020, 1, 1, tzinfo=UTC)
    comments: list[Comment] = field(default_factory=list)
    id: int = field(default_factory=new_id)

    def push(self) -> None:
        self.sha = new_sha()

    def merge(self, jobs: list[Job], *, hours_ago: float, **options) -> Run:
        """Squash it into its base branch, and record the run of that push."""
        self.state, self.merged, self.merge_sha = "closed", now() - timedelta(hours=hours_ago), new_sha()
        options.setdefault("message", f"{self.title} (#{self.number})")
        return self.repo.run(jobs, branch=self.base, sha=self.merge_sha, hours_ago=hours_ago, **options)

    def comment(self, author: str, body: str) -> Comment:
        self.comments.append(Comment(self, author, body))
        return self.comments[-1]

    def run(self, jobs: list[Job], **options) -> Run:
        place = {"branch": self.branch, "sha": self.sha, "head_repo": self.head_repo}
        return self.repo.run(jobs, **{"event": "pull_request", "actor": self.author} | place | options)


@dataclass(eq=False)
class Repo:
    owner: str
    name: str
    installation: Installation | None
    default_branch: str = "main"
    private: bool = False  # then only the people in `permissions` can see it
    config: str | None = None  # .github/ci-compare.yml on the default branch
    permissions: dict[str, str] = field(default_factory=lambda: {"maintainer": "write"})
    workflows: dict[str, int] = field(default_factory=dict)
    statuses: dict[str, list[dict]] = field(default_factory=dict)  # by commit, oldest first
    required_workflows: set[str] = field(default_factory=set)  # by a ruleset: they run here, but live elsewhere
    runs: list[Run] = field(default_factory=list, repr=False)  # in the order of their ids
    runs_by_job: dict[int, Run] = field(default_factory=dict, repr=False)
    newest_pushes: dict[str, Run] = field(default_factory=dict, repr=False)  # by branch
    pulls: list[Pull] = field(default_factory=list)
    id: int = field(default_factory=new_id)

    @property
    def full_name(self) -> str:
        return f"{self.owner}/{self.name}"

    def visible_to(self, login: str) -> bool:
        return not self.private or login in self.permissions

    def find_runs(self, wanted: int, key: str = "id") -> list[Run]:
        """The run with that `id` or `suite_id`, if there is one."""
        at = bisect.bisect_left(self.runs, wanted, key=attrgetter(key))
        return [run for run in self.runs[at : at + 1] if getattr(run, key) == wanted]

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
        message: str = "A change",
        actor: str = "maintainer",
    ) -> Run:
        """Record a finished run that started `hours_ago`. No webhook is sent."""
        self.workflows.setdefault(workflow, new_id())
        number = len(self.runs) + 1
        run = Run(self, workflow, event, branch, sha or new_sha(), head_repo or self, number, artifacts or [])
        run.message, run.actor = message, actor
        run.add_attempt(jobs, now() - timedelta(hours=hours_ago), conclusion)
        self.runs.append(run)
        if event == "push" and run.created >= self.newest_pushes.get(branch, run).created:
            self.newest_pushes[branch] = run
        return run


@dataclass(eq=False)
class Installation:
    account: str
    repos: list[Repo] = field(default_factory=list)
    suspended: bool = False
    granted: dict[str, str] = field(default_factory=dict)  # permissions beyond the manifest's
    remaining: int | None = None  # REST requests left in the hour; None for as many as it takes
    id: int = field(default_factory=new_id)

    def repo(self, name: str = "engine", **options) -> Repo:
        self.repos.append(Repo(self.account, name, self, **options))
        return self.repos[-1]
