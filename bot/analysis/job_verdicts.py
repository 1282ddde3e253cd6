"""A result job by job: an outcome, a threshold and a reason for each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from bot.model.explanation import Explanation
from bot.model.result import Result
from bot.model.run import Job
from bot.model.timing import JobTiming, Threshold

# "unjudged" is no clean bill of health: the reason says what was lacking.
JobOutcome = Literal["slower", "accepted", "added", "above", "usual", "faster", "unjudged"]


@dataclass(frozen=True, slots=True, kw_only=True)
class JobVerdict:
    name: str
    labels: Sequence[str]
    url: str
    conclusion: str
    seconds: float
    verdict: JobOutcome
    reason: str
    usual_seconds: float | None = None
    usual_range: tuple[float, float] | None = None
    threshold_seconds: float | None = None  # the duration from which the job alone is a finding
    first_threshold: Threshold | None = None  # the one that it would reach first: its total's, or a step's
    step: str | None = None  # the step that accounts for most of its own change
    step_change_seconds: float | None = None
    explanation: Explanation | None = None  # where its log shows the time to have gone


def list_job_verdicts(result: Result) -> list[JobVerdict]:
    timings = {timing.job.execution: timing for timing in result.timing.jobs}
    failures = {job.execution: group.kind for group in result.failures for job in (*group.jobs, *group.gates)}
    overruled: dict[object, JobOutcome] = {}
    for finding in result.findings:
        if finding.kind == "added":
            overruled |= {
                job.execution: "accepted" if finding.accepted else "added" for job in result.timing.added_work
            }
        elif finding.kind == "slowdown" and finding.accepted:
            overruled |= {timing.job.execution: "accepted" for timing in finding.evidence.jobs}

    def reason(job: Job, timing: JobTiming | None) -> str:
        if timing:
            return timing.reason
        if job.execution in failures:
            return f"failed-{failures[job.execution]}"
        return job.conclusion if result.run.has_result else "run-without-result"

    def verdict(job: Job) -> JobVerdict:
        timing = timings.get(job.execution)
        outcome: JobOutcome = "usual" if timing and timing.judged else "unjudged"
        return JobVerdict(
            name=job.name,
            labels=job.labels,
            url=job.url,
            conclusion="timed_out" if job.timed_out else job.conclusion,
            seconds=job.seconds,
            verdict=overruled.get(job.execution) or (timing.level if timing else None) or outcome,
            reason=reason(job, timing),
            usual_seconds=timing.usual if timing else None,
            usual_range=timing.usual_range if timing else None,
            threshold_seconds=timing.slower_from if timing else None,
            first_threshold=timing.threshold if timing else None,
            step=timing.step if timing else None,
            step_change_seconds=timing.step_seconds if timing and timing.step else None,
            explanation=timing.explanation if timing else None,
        )

    return list(map(verdict, result.run.jobs))
