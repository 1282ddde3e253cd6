"""Gives a run's failed jobs their causes, from as few logs as will do."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from weakref import WeakValueDictionary

import structlog

from bot.analysis.failures.causes import estimate_failure_time, read_cause, telling_annotations
from bot.analysis.failures.log_lines import reaches_failure
from bot.analysis.failures.sampling import choose_sample, infer_causes
from bot.github.client import RepositoryClient, gather_or_cancel
from bot.github.errors import NotFound, Refused, Unavailable
from bot.github.logs import fetch_log_tail
from bot.model.run import Cause, Job, Run

log = structlog.get_logger(__name__)

MAX_LOGS = 24
# For a run that is only history. One log for each of a few matrices, from which the rest is inferred.
MAX_LOGS_IN_BACKFILL = 4
PARALLEL_LOGS = 4
# For all of a run's logs together, so that a storage that hangs cannot hold up the report for long.
LOGS_TIMEOUT_SECONDS = 30
# A log can appear a moment after its job has finished.
LATE_LOG_AGE, LATE_LOG_RETRY_SECONDS = timedelta(minutes=2), (1, 2)

# Parsing a log can take a second. It has its own threads, so that reports never queue behind it for the default
# ones, and each installation uses one at a time.
_PARSERS = ThreadPoolExecutor(max_workers=4, thread_name_prefix="log-parser")
_parser_locks: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()


async def add_causes(repo: RepositoryClient, run: Run, stored: Run | None = None, *, max_logs: int = MAX_LOGS) -> Run:
    """`run` with the causes in `stored`, and those that up to `max_logs` logs give. Only rate limits are raised."""
    executions = [*run.jobs, *run.superseded_jobs]
    causes = {job.id: job.cause for job in (*stored.jobs, *stored.superseded_jobs) if job.cause} if stored else {}
    by_attempt: dict[int, list[Job]] = defaultdict(list)
    for job in executions:
        if job.id and job.conclusion == "failure" and not job.timed_out and not telling_annotations(job):
            by_attempt[job.attempt].append(replace(job, cause=causes.get(job.id) or job.cause))
    if not by_attempt:
        return run

    deadline = asyncio.get_running_loop().time() + LOGS_TIMEOUT_SECONDS
    for attempt in sorted(by_attempt, reverse=True):
        jobs = by_attempt[attempt]
        read = [job for job in jobs if job.cause and not job.cause.inferred]
        unknown = [job for job in jobs if not job.cause]
        sample = choose_sample(unknown, max(max_logs - len(read), 0))
        max_logs -= len(sample)
        read += await _read_logs(repo, sample, deadline)
        sampled = {job.id for job in sample}
        unread = [job for job in unknown if job.id not in sampled]
        causes |= {job.id: job.cause for job in read if job.cause}
        causes |= {job.id: cause for job, cause in zip(unread, infer_causes(unread, read), strict=True) if cause}

    def with_causes(jobs: Sequence[Job]) -> list[Job]:
        return [replace(job, cause=causes[job.id]) if job.id and job.id in causes else job for job in jobs]

    return replace(run, jobs=with_causes(run.jobs), superseded_jobs=with_causes(run.superseded_jobs))


async def _read_logs(repo: RepositoryClient, jobs: Sequence[Job], deadline: float) -> list[Job]:
    slots = asyncio.Semaphore(PARALLEL_LOGS)

    async def read(job: Job) -> Job:
        try:
            async with asyncio.timeout_at(deadline):
                return replace(job, cause=await _wait_for_cause(repo, job, slots))
        except (Refused, Unavailable, TimeoutError) as error:
            log.info("log not read", job=job.id, reason=str(error) or "timed out")
            return job

    return await gather_or_cancel(*map(read, jobs))


async def _wait_for_cause(repo: RepositoryClient, job: Job, slots: asyncio.Semaphore) -> Cause:
    just_finished = job.finished is not None and datetime.now(UTC) - job.finished < LATE_LOG_AGE
    for seconds in LATE_LOG_RETRY_SECONDS if just_finished else ():
        try:
            return await _fetch_cause(repo, job, slots)
        except (NotFound, Unavailable):
            await asyncio.sleep(seconds)
    return await _fetch_cause(repo, job, slots)


async def _fetch_cause(repo: RepositoryClient, job: Job, slots: asyncio.Semaphore) -> Cause:
    failed_at = estimate_failure_time(job)
    async with slots:
        tail = await fetch_log_tail(repo, job.id, is_enough=lambda text: reaches_failure(text, failed_at))
        # An installation's clients, and only those, share one allowance of requests.
        async with _parser_locks.setdefault(id(repo.client.allowance), asyncio.Lock()):
            parse = partial(read_cause, tail, failed_at=failed_at)
            return await asyncio.get_running_loop().run_in_executor(_PARSERS, parse)
