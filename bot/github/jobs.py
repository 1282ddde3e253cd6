"""A run's jobs."""

import contextlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from math import ceil

from cachetools import LRUCache, TTLCache
from pydantic import AwareDatetime, BaseModel

from bot.github.client import RepositoryClient, gather_or_cancel
from bot.github.errors import Unavailable
from bot.model.run import Annotation, Job, RunSummary, Step

MAX_JOBS = 2000
PAGE_SIZES = (100, 50, 25, 10)  # for some workflows a large page fails every time
NEVER_STARTED = ("skipped", "cancelled")  # such a job may have no runner or steps either

# How many jobs each workflow's last run had. If that took two pages, both are asked for at once.
_job_counts: LRUCache[tuple[str, int], int] = LRUCache(10_000)
# The size that worked where a larger one had failed. GitHub takes ten seconds over each such failure.
_page_sizes: TTLCache[tuple[str, int], int] = TTLCache(10_000, ttl=24 * 3600)


class ListedStep(BaseModel):
    name: str
    number: int = 0
    conclusion: str | None = None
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
    runner_id: int | None = None
    created_at: AwareDatetime | None = None
    started_at: AwareDatetime | None = None
    completed_at: AwareDatetime | None = None
    steps: list[ListedStep] | None = None

    @property
    def check_run_id(self) -> int:
        tail = self.check_run_url.rpartition("/")[2]
        return int(tail) if tail.isdecimal() else self.id

    @property
    def is_check_run(self) -> bool:
        """A test reporter adds check runs to a run's suite, and GitHub lists them among the jobs."""
        return self.labels == [] and not (self.steps or self.runner_id) and self.conclusion not in NEVER_STARTED

    @property
    def ended_in_queue(self) -> bool:
        """Old runs lose their steps and may name no runner, so a failure needs a further sign."""
        if self.steps or self.runner_id or self.conclusion not in ("cancelled", "failure", "timed_out"):
            return False
        return self.runner_id == 0 or self.conclusion == "cancelled" or self.started_at == self.created_at

    def job(self, annotations: Sequence[Annotation] = ()) -> Job:
        steps: dict[str, float] = defaultdict(float)
        for step in self.steps or ():
            steps[step.name] += _between(step.started_at, step.completed_at)
        conclusion = self.conclusion or "unknown"
        if conclusion == "success" and not (self.started_at and self.completed_at):
            conclusion = "unknown"  # or it would teach a duration of zero
        job = Job(
            name=self.name,
            seconds=_between(self.started_at, self.completed_at),
            conclusion=conclusion,
            url=self.html_url or "",
            labels=tuple(self.labels or ()),
            started=self.started_at and self.started_at.astimezone(UTC),
            queued=_between(self.created_at, self.started_at),
            steps=dict(steps),
            unsuccessful_steps=tuple(
                Step(name=step.name, conclusion=step.conclusion or "unknown", number=step.number)
                for step in self.steps or ()
                if step.conclusion != "success"
            ),
            annotations=annotations,
            id=self.id,
            attempt=self.run_attempt,
        )
        return job.without_runner() if self.ended_in_queue else job


class JobPage(BaseModel):
    total_count: int
    jobs: list[ListedJob]


@dataclass(frozen=True)
class JobListing:
    jobs: list[ListedJob]  # of all attempts, with the copies that a partial re-run makes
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
        if job.run_attempt == attempt and not job.is_check_run
    ]


async def list_jobs(repo: RepositoryClient, run: RunSummary) -> JobListing:
    largest = _page_sizes.get((repo.path, run.workflow_id), PAGE_SIZES[0])
    for size in PAGE_SIZES[PAGE_SIZES.index(largest) : -1]:
        with contextlib.suppress(Unavailable):
            return await _list_jobs(repo, run, size)
    return await _list_jobs(repo, run, PAGE_SIZES[-1])


async def _list_jobs(repo: RepositoryClient, run: RunSummary, size: int) -> JobListing:
    path = "/attempts/1/jobs{?per_page,page}" if run.attempt == 1 else "/jobs?filter=all{&per_page,page}"

    async def page(number: int) -> JobPage:
        return await repo.client.get(JobPage, f"{repo.path}/actions/runs/{run.id}{path}", per_page=size, page=number)

    workflow = repo.path, run.workflow_id
    expected = _job_counts.get(workflow, 0)
    pages: list[JobPage] = await gather_or_cancel(*map(page, range(1, 3 if expected > size else 2)))
    first = pages[0]
    wanted = min(first.total_count, MAX_JOBS * run.attempt)
    pages += await gather_or_cancel(*map(page, range(len(pages) + 1, ceil(wanted / size) + 1)))
    _job_counts[workflow] = first.total_count // run.attempt
    if size < _page_sizes.get(workflow, PAGE_SIZES[0]):
        _page_sizes[workflow] = size
    listed = list({job.id: job for page in pages for job in page.jobs}.values())
    jobs = of_attempt(listed, run.attempt)
    finished = [job for job in jobs if job.status == "completed"]
    left_out = {job.id for job in finished[MAX_JOBS:]}
    return JobListing(
        jobs=[job for job in listed if job.status == "completed" and job.id not in left_out],
        lagging=len(listed) < wanted or len(finished) < len(jobs) or (not jobs and run.conclusion == "success"),
        cut=wanted < first.total_count or len(jobs) > MAX_JOBS,
    )
