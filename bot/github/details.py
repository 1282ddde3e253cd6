"""Fetches a whole run."""

from dataclasses import replace
from datetime import UTC, datetime

from bot.github.annotations import list_annotations, within_limits
from bot.github.artifacts import list_artifacts
from bot.github.client import RepositoryClient, gather_or_cancel
from bot.github.errors import Unavailable
from bot.github.jobs import list_jobs
from bot.github.runs import RunSummary
from bot.model.run import Run

JOBLESS = ("action_required", "skipped", "stale", "startup_failure")


async def fetch_run(repo: RepositoryClient, summary: RunSummary, *, insist: bool = False) -> Run:
    """With `insist`, a job listing that lags is a failure; otherwise the run is marked incomplete."""
    run, now = summary.run, datetime.now(UTC)
    if run.conclusion in JOBLESS:
        return replace(run, collected=now)
    listing, annotated, (artifacts, more_artifacts) = await gather_or_cancel(
        list_jobs(repo, run), list_annotations(repo, summary), list_artifacts(repo, run.id, now)
    )
    if listing.lagging and insist:
        raise Unavailable(f"GitHub does not list all jobs of run {run.id} as finished yet")
    annotations, more_errors = within_limits(
        {job.check_run_id: (annotated or {}).get(job.check_run_id, ()) for job in listing.jobs}
    )
    gaps = {
        "jobs": listing.lagging or listing.cut,
        "annotations": annotated is None or more_errors,
        "artifacts": more_artifacts,
    }
    jobs = [job.job(annotations[job.check_run_id]) for job in listing.jobs]
    # Baselines are chosen by header, and must hold the runs that show a timeout to be inherited.
    timed_out = run.conclusion == "cancelled" and any(job.timed_out for job in jobs)
    return replace(
        run,
        conclusion="timed_out" if timed_out else run.conclusion,
        jobs=jobs,
        artifacts=artifacts,
        collected=now,
        incomplete=[part for part, gap in gaps.items() if gap],
    )
