"""Gives a run's failed jobs their causes, from as few logs as will do."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import partial
from weakref import WeakValueDictionary

import structlog

from bot.analysis.failures.causes import estimate_failure_times, read_cause, telling_annotations
from bot.analysis.failures.log_lines import reaches_failure
from bot.analysis.failures.sampling import choose_sample, infer_causes
from bot.github.client import RepositoryClient, gather_or_cancel
from bot.github.errors import NotFound, Refused, Unavailable
from bot.github.logs import fetch_log, fetch_log_tail
from bot.model.run import Cause, Job, LogGap, Run

log = structlog.get_logger(__name__)

MAX_LOGS = 24
# For a run that is only history. One log for each of a few matrices, from which the rest is inferred.
MAX_LOGS_IN_BACKFILL = 4
PARALLEL_LOGS = 4
# For all of a run's logs together, so that a storage that hangs cannot hold up the comment for long.
LOGS_TIMEOUT_SECONDS, WHOLE_LOGS_TIMEOUT_SECONDS = 30, 120
# A log can appear a moment after its job has finished.
LATE_LOG_AGE, LATE_LOG_RETRY_SECONDS = timedelta(minutes=2), (1, 2)

# Parsing a log can take a second. It has its own threads, so that comments never queue behind it for the default
# ones, and each installation uses one at a time.
_PARSERS = ThreadPoolExecutor(max_workers=4, thread_name_prefix="log-parser")
_parser_locks: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()


@dataclass(frozen=True, slots=True)
class Reading:
    """What came of a job's log."""

    cause: Cause | None = None
    gap: LogGap | None = None


def with_readings(run: Run, readings: Mapping[int, Reading]) -> Run:
    """`readings` are by job id. One that found nothing leaves the cause that the job has."""

    def update(job: Job) -> Job:
        reading = readings.get(job.id)
        return replace(job, cause=reading.cause or job.cause, log_gap=reading.gap) if reading else job

    superseded = list(map(update, run.superseded_jobs)) or run.superseded_jobs
    return replace(run, jobs=list(map(update, run.jobs)), superseded_jobs=superseded)


def list_failed_jobs(run: Run) -> list[Job]:
    """Of all attempts."""
    return [job for job in (*run.jobs, *run.superseded_jobs) if job.id and job.failed]


async def add_causes(repo: RepositoryClient, run: Run, stored: Run | None = None, *, max_logs: int = MAX_LOGS) -> Run:
    """`run` with the causes in `stored`, and those in the ends of up to `max_logs` logs. Only rate limits raise."""
    readings = {job.id: Reading(job.cause, job.log_gap) for job in list_failed_jobs(stored or run) if job.cause}
    by_attempt: dict[int, list[Job]] = defaultdict(list)
    for job in list_failed_jobs(with_readings(run, readings)):
        readings.setdefault(job.id, Reading(gap="skipped"))
        if not any(error.path for error in telling_annotations(job)):
            by_attempt[job.attempt].append(job)

    deadline = asyncio.get_running_loop().time() + LOGS_TIMEOUT_SECONDS
    for attempt in sorted(by_attempt, reverse=True):
        jobs = by_attempt[attempt]
        read = [job for job in jobs if job.cause and not job.cause.inferred]
        unknown = [job for job in jobs if not job.cause]
        sample = choose_sample(unknown, max(max_logs - len(read), 0))
        max_logs -= len(sample)
        sampled = await _read_logs(repo, sample, deadline, whole=False)
        read += [replace(job, cause=sampled[job.id].cause) for job in sample]
        unread = [job for job in unknown if job.id not in sampled]
        inferred = zip(unread, infer_causes(unread, read), strict=True)
        readings |= sampled | {job.id: Reading(cause, "skipped") for job, cause in inferred}
    return with_readings(run, readings)


async def read_whole_logs(repo: RepositoryClient, jobs: Sequence[Job]) -> dict[int, Reading]:
    """By job id. Only rate limits are raised."""
    return await _read_logs(repo, jobs, asyncio.get_running_loop().time() + WHOLE_LOGS_TIMEOUT_SECONDS, whole=True)


async def _read_logs(
    repo: RepositoryClient, jobs: Sequence[Job], deadline: float, *, whole: bool
) -> dict[int, Reading]:
    slots = asyncio.Semaphore(PARALLEL_LOGS)

    async def read(job: Job) -> tuple[int, Reading]:
        try:
            async with asyncio.timeout_at(deadline):
                return job.id, await _wait_for_log(repo, job, slots, whole)
        except (Refused, Unavailable, TimeoutError) as error:
            log.info("log not read", job=job.id, reason=str(error) or "timed out")
            is_gone, is_refused = isinstance(error, NotFound), isinstance(error, Refused)
            return job.id, Reading(gap="missing" if is_gone else "refused" if is_refused else "unavailable")

    return dict(await gather_or_cancel(*map(read, jobs)))


async def _wait_for_log(repo: RepositoryClient, job: Job, slots: asyncio.Semaphore, whole: bool) -> Reading:
    just_finished = job.finished is not None and datetime.now(UTC) - job.finished < LATE_LOG_AGE
    for seconds in LATE_LOG_RETRY_SECONDS if just_finished else ():
        try:
            return await _read_log(repo, job, slots, whole)
        except (NotFound, Unavailable):
            await asyncio.sleep(seconds)
    return await _read_log(repo, job, slots, whole)


async def _read_log(repo: RepositoryClient, job: Job, slots: asyncio.Semaphore, whole: bool) -> Reading:
    failed_at = estimate_failure_times(job)
    async with slots:
        is_enough = partial(reaches_failure, failed_at=failed_at)
        end = await (fetch_log(repo, job.id) if whole else fetch_log_tail(repo, job.id, is_enough=is_enough))
        # An installation's clients, and only those, share one allowance of requests.
        async with _parser_locks.setdefault(id(repo.client.allowance), asyncio.Lock()):
            parse = partial(read_cause, end.text, failed_at=failed_at, from_start=end.is_whole)
            cause = await asyncio.get_running_loop().run_in_executor(_PARSERS, parse)
    return Reading(cause, None if end.is_whole or not cause.partial else "too-long" if whole else "cut")
