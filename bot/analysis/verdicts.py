"""A report as it is stored: an outcome, a threshold and a reason for every job."""

from bot.analysis.baseline import Source
from bot.model.evaluation import ArtifactVerdict, ErrorVerdict, JobOutcome, JobVerdict, WorkflowEvaluation
from bot.model.report import ArtifactState, Report
from bot.model.run import Job
from bot.model.timing import JobTiming


def summarise_report(report: Report, source: Source) -> WorkflowEvaluation:
    run = report.run
    return WorkflowEvaluation(
        workflow=run.workflow,
        workflow_id=run.workflow_id,
        run_id=run.id,
        attempt=run.result_attempt,
        url=run.url,
        conclusion=run.conclusion,
        incomplete=run.incomplete,
        baseline=source.name,
        baseline_runs=len(report.baseline),
        other_pull_runs=len(report.others),
        jobs=_job_verdicts(report),
        errors=[
            ErrorVerdict(
                message=error.message, origin=error.origin, jobs=len(error.jobs), accepted=bool(error.accepted_by)
            )
            for error in report.errors
        ],
        artifacts=list(map(_artifact_verdict, report.artifacts)),
    )


def _job_verdicts(report: Report) -> list[JobVerdict]:
    timings = {id(timing.job): timing for timing in report.timing.jobs}
    accepted = {id(timing.job) for change in report.timing.changes if change.accepted_by for timing in change.jobs}
    by_step = {id(timing.job): change for change in report.timing.changes if change.step for timing in change.jobs}
    added = set(map(id, report.timing.added_work))
    failures = {id(job): f"failed-{group.kind}" for group in report.failures for job in (*group.jobs, *group.gates)}

    def outcome(job: Job, timing: JobTiming | None) -> JobOutcome:
        if id(job) in added:
            return "added"
        if id(job) in accepted:
            return "accepted"
        return (timing.level or ("usual" if timing.judged else "unjudged")) if timing else "unjudged"

    def verdict(job: Job) -> JobVerdict:
        timing, change = timings.get(id(job)), by_step.get(id(job))
        without_timing = failures.get(id(job), job.conclusion) if report.run.has_result else "run-without-result"
        return JobVerdict(
            name=job.name,
            labels=job.labels,
            url=job.url,
            conclusion="timed_out" if job.timed_out else job.conclusion,
            seconds=job.seconds,
            verdict=outcome(job, timing),
            reason=timing.reason if timing else without_timing,
            usual_seconds=timing.usual if timing else None,
            usual_range=timing.usual_range if timing else None,
            threshold_seconds=timing.slower_from if timing else None,
            step=change.step if change else None,
            step_change_seconds=change.step_seconds if change else None,
        )

    return list(map(verdict, report.run.jobs))


def _artifact_verdict(state: ArtifactState) -> ArtifactVerdict:
    present = None if state.problem == "missing" else state.artifact
    return ArtifactVerdict(
        name=state.artifact.name,
        size=present.size if present else None,
        usual_size=state.usual_size,
        digest=present.digest if present else None,
        expires=present.expires if present else None,
        problem=state.problem,
        accepted=bool(state.accepted_by),
    )
