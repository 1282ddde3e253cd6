"""A run's jobs."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from pydantic import AwareDatetime, BaseModel

from bot.github.client import RepositoryClient, gather_or_cancel
from bot.github.errors import Unavailable
from bot.model.annotation import Annotation
from bot.model.run import Job, Run

MAX_JOBS = 2000
PAGE_SIZES = (50, 25, 10)  # for some runs a large page fails every time


class ListedStep(BaseModel):
    name: str
    started_at: AwareDatetime | None = None
    completed_at: AwareDatetime | None = None


class ListedJob(BaseModel):
    id: int
    name: str
    run_attempt: int = 1
    status: str
    conclusion: str | None = None
    html_url: str | None = None
    check_run_url: str = ""
    labels: list[str] | None = None
    created_at: AwareDatetime | None = None
    started_at: AwareDatetime | None = None
    completed_at: AwareDatetime | None = None
    steps: list[ListedStep] | None = None

    @property
    def check_run_id(self) -> int:
        tail = self.check_run_url.rpartition("/")[2]
        return int(tail) if tail.isdecimal() else self.id

    def job(self, annotations: Sequence[Annotation] = ()) -> Job:
        steps: dict[str, float] = defaultdict(float)
        for step in self.steps or ():
            steps[step.name] += _between(step.started_at, step.completed_at)
        conclusion = self.conclusion or "unknown"
        if conclusion == "success" and not (self.started_at and self.completed_at):
            conclusion = "unknown"  # or it would teach a duration of zero
        return Job(
            name=self.name,
            seconds=_between(self.started_at, self.completed_at),
            conclusion=conclusion,
            url=self.html_url or "",
            labels=tuple(self.labels or ()),
            started=self.started_at and self.started_at.astimezone(UTC),
            queued=_between(self.created_at, self.started_at),
            steps=dict(steps),
            annotations=annotations,
        )


class JobPage(BaseModel):
    total_count: int
    jobs: list[ListedJob]


@dataclass(frozen=True)
class JobListing:
    jobs: list[ListedJob]
    lagging: bool  # GitHub has not caught up with its own webhook yet
    cut: bool  # at MAX_JOBS


def _between(start: datetime | None, end: datetime | None) -> float:
    """Skipped and cancelled jobs can end before they start."""
    return max((end - start).total_seconds(), 0) if start and end else 0


def of_attempt(listed: Sequence[ListedJob], attempt: int) -> list[ListedJob]:
    """An attempt's jobs, out of a listing of all attempts.

    A partial re-run copies the untouched jobs under new ids, without their annotations and sometimes without
    their steps. Each copy is replaced by the job that really ran.
    """
    executions: dict[object, list[ListedJob]] = defaultdict(list)
    for job in sorted(listed, key=lambda job: (job.run_attempt, job.id)):
        if job.run_attempt < attempt and job.started_at:
            executions[job.name, job.started_at, job.completed_at].append(job)
    return [
        originals.pop(0) if (originals := executions[job.name, job.started_at, job.completed_at]) else job
        for job in listed
        if job.run_attempt == attempt
    ]


async def list_jobs(repo: RepositoryClient, run: Run) -> JobListing:
    for size in PAGE_SIZES[:-1]:
        try:
            return await _list_jobs(repo, run, size)
        except Unavailable:
            continue
    return await _list_jobs(repo, run, PAGE_SIZES[-1])


async def _list_jobs(repo: RepositoryClient, run: Run, size: int) -> JobListing:
    path = "/attempts/1/jobs{?per_page,page}" if run.attempt == 1 else "/jobs?filter=all{&per_page,page}"

    async def page(number: int) -> JobPage:
        return await repo.client.get(JobPage, f"{repo.path}/actions/runs/{run.id}{path}", per_page=size, page=number)

    first = await page(1)
    wanted = min(first.total_count, MAX_JOBS * run.attempt)
    pages: list[JobPage] = [first, *await gather_or_cancel(*map(page, range(2, -(-wanted // size) + 1)))]
    listed = list({job.id: job for page in pages for job in page.jobs}.values())
    jobs = of_attempt(listed, run.attempt)
    finished = [job for job in jobs if job.status == "completed"]
    return JobListing(
        jobs=finished[:MAX_JOBS],
        lagging=len(listed) < wanted or len(finished) < len(jobs) or (not jobs and run.conclusion == "success"),
        cut=wanted < first.total_count or len(jobs) > MAX_JOBS,
    )
