"""Fetches a whole run."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from bot.github.annotations import FirstPages, list_annotations, within_limits
from bot.github.artifacts import list_artifacts
from bot.github.client import RepositoryClient, gather_or_cancel
from bot.github.errors import Lagging
from bot.github.jobs import ListedJob, list_jobs, of_attempt
from bot.github.runs import RunHeader
from bot.model.run import Job, Run, conclusion_of

JOBLESS = ("action_required", "skipped", "stale", "startup_failure")


async def fetch_run(
    repo: RepositoryClient, summary: RunHeader, *, insist: bool = False, first_pages: FirstPages | None = None
) -> Run:
    """With `insist`, a job listing that lags is a failure; otherwise the run is marked incomplete."""
    run, now = Run.without_details(summary.run), datetime.now(UTC)
    if run.conclusion in JOBLESS and run.attempt == 1:
        return replace(run, collected=now)
    listing, annotated, (artifacts, more_artifacts) = await gather_or_cancel(
        list_jobs(repo, run), list_annotations(repo, summary, first_pages), list_artifacts(repo, run.id, now)
    )
    if listing.lagging and insist:
        raise Lagging(f"GitHub does not list all jobs of run {run.id} as finished yet")

    attempts = {attempt: of_attempt(listing.jobs, attempt) for attempt in range(1, run.attempt + 1)}
    listed = {job.id: job for jobs in attempts.values() for job in jobs}
    annotations, more_errors = within_limits(
        {job.check_run_id: (annotated or {}).get(job.check_run_id, ()) for job in listed.values()}
    )
    executions = {id: job.job(annotations[job.check_run_id]) for id, job in listed.items()}
    run = _with_latest_result(run, attempts, executions)
    gaps = {
        "jobs": listing.lagging or listing.cut,
        "annotations": annotated is None or more_errors,
        # A re-run may have deleted the artifacts of the attempt that has the result.
        "artifacts": more_artifacts or any(job.attempt > run.result_attempt for job in run.superseded_jobs),
    }
    return replace(run, artifacts=artifacts, collected=now, incomplete=[part for part, gap in gaps.items() if gap])


def _with_latest_result(run: Run, attempts: Mapping[int, Sequence[ListedJob]], executions: Mapping[int, Job]) -> Run:
    """The run with the jobs of its latest attempt that has a result, so that a cancelled re-run erases nothing."""

    def as_of(attempt: int) -> Run:
        ids = {job.id for job in attempts[attempt]}
        jobs = [executions[job.id] for job in attempts[attempt]]
        superseded = [job for id, job in executions.items() if id not in ids and job.conclusion != "skipped"]
        conclusion = run.conclusion if attempt == run.attempt else conclusion_of(jobs)
        # GitHub calls a run with a timeout cancelled. Baselines need such runs, and are chosen without their jobs.
        if conclusion == "cancelled" and any(job.timed_out for job in jobs):
            conclusion = "timed_out"
        return replace(run, conclusion=conclusion, jobs=jobs, superseded_jobs=superseded)

    latest = as_of(run.attempt)
    earlier = (as_of(attempt) for attempt in reversed(range(1, run.attempt)) if attempts[attempt])
    return latest if latest.has_result else next((one for one in earlier if one.has_result), latest)
