"""Reads the logs that could still excuse a failure. A run is stored with only the ends of a sample of its logs."""

from collections.abc import Awaitable, Callable, Collection, Mapping

from bot.model.failures import LogId
from bot.model.report import Report
from bot.model.run import Run
from bot.services.causes import Reading, list_failed_jobs, read_whole_logs, with_readings
from bot.services.run_repository import RunRepository
from bot.store import runs
from bot.store.database import Connection

# One log can make another worth reading: the base branch's, then the job's own, then an older run's.
MAX_ROUNDS = 4
MAX_WHOLE_LOGS = 512  # two matrices of the largest size


async def compare_with_evidence(
    run_repository: RunRepository, run: Run, compare: Callable[[Run], Awaitable[Report]]
) -> Report:
    """`compare` loads the earlier runs each time, and so finds what has been read of them meanwhile."""
    report = await compare(run)
    tried: set[LogId] = set()
    for _ in range(MAX_ROUNDS):
        untried = {log for group in report.failures for log in group.wanted_logs} - tried
        wanted = sorted(untried)[: MAX_WHOLE_LOGS - len(tried)]
        if not (wanted and run_repository.may_read_logs and await run_repository.may_read_logs()):
            break
        tried.update(wanted)
        run = with_readings(run, await _read_logs(run_repository, wanted, run))
        report = await compare(run)
    return report


async def _read_logs(run_repository: RunRepository, wanted: Collection[LogId], under_review: Run) -> dict[int, Reading]:
    run_ids, job_ids = {run for run, _ in wanted}, {job for _, job in wanted}
    earlier = await run_repository.storage.read(runs.load, run_repository.scope, run_ids - {under_review.id})
    jobs = [job for run in (under_review, *earlier.values()) for job in list_failed_jobs(run) if job.id in job_ids]
    readings = await read_whole_logs(run_repository.repo, jobs)
    await run_repository.storage.write(_save_readings, run_repository, run_ids, readings)
    return readings


def _save_readings(
    connection: Connection, run_repository: RunRepository, run_ids: Collection[int], readings: Mapping[int, Reading]
) -> None:
    for run in runs.load(connection, run_repository.scope, run_ids).values():
        runs.save(connection, run_repository.scope, with_readings(run, readings))
