"""Everything that a comparison says about errors and failed jobs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.analysis.failures.errors import fixed_errors, repeated_errors
from bot.analysis.failures.groups import group_failures
from bot.analysis.failures.repeated_causes import fixed_causes, is_judged_by_cause, repeated_causes
from bot.model.failures import Error, FailureGroup, FlakyCause
from bot.model.options import Options
from bot.model.run import Run


@dataclass(frozen=True, slots=True)
class FailureReview:
    groups: list[FailureGroup]
    errors: list[Error]  # the most widespread first
    fixed_errors: list[str]


def review_failures(
    run: Run,
    *,
    baseline: Sequence[Run],
    others: Sequence[Run],
    earlier: Sequence[Run],
    stacked_on: Sequence[Run],
    flaky: Sequence[FlakyCause],
    options: Options,
) -> FailureReview:
    """Earlier runs are given oldest first."""
    groups = group_failures(run, baseline, others, earlier, stacked_on, flaky)
    # What these jobs' annotations say is reported as their cause, or is no cause at all.
    settled = {
        id(job) for group in groups for job in (*group.gates, *(group.jobs if is_judged_by_cause(group) else ()))
    }
    rest = replace(run, jobs=[replace(job, annotations=()) if id(job) in settled else job for job in run.jobs])
    errors = [
        *repeated_errors(rest, baseline, others, earlier, options, stacked_on),
        *repeated_causes(run, groups, earlier, options),
    ]
    return FailureReview(
        groups,
        sorted(errors, key=lambda error: (-len(error.jobs), -error.count, error.message)),
        sorted({*fixed_errors(run, baseline, earlier, options), *fixed_causes(run, earlier, options)}),
    )
