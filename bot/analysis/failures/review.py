"""Everything that a comparison says about errors and failed jobs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.analysis.failures.annotations import identify_annotation
from bot.analysis.failures.errors import GONE_AFTER_RUNS, find_errors, find_past_errors
from bot.analysis.failures.fingerprint import digest, fingerprint
from bot.analysis.failures.groups import group_failures
from bot.analysis.failures.repeated_causes import causes_as_errors, find_past_causes, is_judged_by_cause
from bot.model.failures import Error, FailureGroup, FlakyCause
from bot.model.options import Options
from bot.model.run import Run


@dataclass(frozen=True, slots=True)
class FailureReview:
    groups: list[FailureGroup]
    errors: list[Error]  # the most widespread first
    single_errors: list[Error]
    fixed_errors: list[str]
    unchecked_errors: list[str]
    errors_by_push: dict[str, list[str]]


def review_failures(
    run: Run,
    *,
    baseline: Sequence[Run],
    cancelled: Sequence[Run],
    others: Sequence[Run],
    earlier: Sequence[Run],
    stacked_on: Sequence[Run],
    flaky: Sequence[FlakyCause],
    options: Options,
) -> FailureReview:
    """Earlier runs are given oldest first. What the base branch's `cancelled` runs finished counts for failures."""
    on_base = sorted([*baseline, *cancelled], key=lambda past: past.started)
    groups = group_failures(run, on_base, others, earlier, stacked_on, flaky)
    # What these jobs' annotations say is reported as their cause, or is no cause at all.
    settled = {
        job.execution for group in groups for job in (*group.gates, *(group.jobs if is_judged_by_cause(group) else ()))
    }
    rest = replace(run, jobs=[replace(job, annotations=()) if job.execution in settled else job for job in run.jobs])
    errors = [
        *find_errors(rest, baseline, others, earlier, options, stacked_on),
        *causes_as_errors(run, groups, earlier, options),
    ]
    errors.sort(key=lambda error: (-len(error.jobs), -error.count, error.message))
    past = [find(run, baseline, earlier, options) for find in (find_past_errors, find_past_causes)]
    own = {push.sha: found for push in earlier if (found := _identify_errors([push]))}
    inherited = _identify_errors([*baseline[-GONE_AFTER_RUNS:], *stacked_on[-1:]]) if own else set()
    return FailureReview(
        groups=groups,
        errors=[error for error in errors if error.repeated],
        single_errors=[error for error in errors if not error.repeated],
        fixed_errors=sorted({message for one in past for message in one.fixed}),
        unchecked_errors=sorted({message for one in past for message in one.unchecked}),
        errors_by_push={sha: sorted(found - inherited) for sha, found in own.items()},
    )


def identify_error(message: str) -> str:
    return digest(fingerprint(message))


def _identify_errors(runs: Sequence[Run]) -> set[str]:
    jobs = [job for run in runs for job in run.jobs]
    annotated = {identify_annotation(one) for job in jobs for one in job.annotations}
    logged = {line for job in jobs if job.cause for line in job.cause.faults.values()}
    return (annotated | set(map(identify_error, logged))) - {""}
