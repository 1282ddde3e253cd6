"""Takes jobs off the author's account, once evidence from beyond the comparison has explained them."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from statistics import fmean
from typing import TypeVar, get_args

from bot.analysis.failures.causes import find_cause, is_conclusive
from bot.analysis.findings import list_findings
from bot.model.failures import FailureGroup, FailureKind
from bot.model.report import Verdicts
from bot.model.run import ExecutionId, Job
from bot.model.symptom import Assessment, Elsewhere
from bot.model.timing import Change, JobTiming, Reason

V = TypeVar("V", bound=Verdicts)


def apply_assessments(verdicts: V, assessments: Sequence[Assessment]) -> V:
    for found in assessments:
        if found.elsewhere and found.symptom.faults:
            verdicts = excuse_failed_jobs(verdicts, found.excused, found.elsewhere)
        elif found.elsewhere:
            verdicts = excuse_slow_jobs(verdicts, found.excused, "slow-elsewhere", found.elsewhere)
    verdicts = replace(verdicts, assessments=assessments)
    return replace(verdicts, findings=list_findings(verdicts))


def excuse_slow_jobs(
    verdicts: V, executions: Container[ExecutionId], reason: Reason, elsewhere: Elsewhere | None = None
) -> V:
    """They stay above their usual range, for this reason. A group of which some are excused is split."""
    changes, excused = [], []
    for change in verdicts.timing.changes:
        theirs = [one for one in change.jobs if change.level == "slower" and one.job.execution in executions]
        if rest := [one for one in change.jobs if one not in theirs]:
            changes.append(_narrow_change(change, rest))
        if theirs := [replace(one, level="above", reason=reason) for one in theirs]:
            excused.append(replace(_narrow_change(change, theirs), level="above", excuse=reason, elsewhere=elsewhere))
    updated = {one.job.execution: one for change in excused for one in change.jobs}
    timings = [updated.get(one.job.execution, one) for one in verdicts.timing.jobs]
    changes = sorted([*excused, *changes], key=lambda change: change.level != "slower")
    return replace(verdicts, timing=replace(verdicts.timing, jobs=timings, changes=changes))


def _narrow_change(change: Change, jobs: Sequence[JobTiming]) -> Change:
    """A group's history and evidence are of all its jobs, so a part of it has none."""
    if len(jobs) == len(change.jobs):
        return replace(change, jobs=jobs)
    step = change.step if all(one.step == change.step for one in jobs) else None
    gain = fmean(one.step_seconds for one in jobs) if step else 0
    is_by_step = step and change.step_usual is not None
    return replace(
        change,
        jobs=jobs,
        history=jobs[0].history if len(jobs) == 1 else (),
        step=step,
        step_seconds=gain,
        step_usual=fmean(one.job.steps.get(step, 0) for one in jobs) - gain if step and is_by_step else None,
        step_history=(),
        evidence=None,
    )


def excuse_failed_jobs(verdicts: V, executions: Container[ExecutionId], elsewhere: Elsewhere) -> V:
    """They become inherited, with the errors that only they show. Those that were not read whole ask for their logs."""

    def split(group: FailureGroup) -> Iterator[FailureGroup]:
        alike = [job for job in group.jobs if job.execution in executions]
        theirs = [job for job in alike if is_conclusive(find_cause(job))]
        if rest := [job for job in group.jobs if job not in theirs]:
            wanted = [*group.wanted_logs, *((verdicts.run.id, job.id) for job in alike if job not in theirs)]
            known = [line for job in theirs[:1] for line in _list_faults(job)]
            yield replace(_narrow_group(group, rest, known), wanted_logs=wanted)
        if theirs:
            yield replace(
                _narrow_group(group, theirs),
                kind="inherited",
                evidence="fails-alike",
                evidence_from="baseline" if elsewhere.on_branch else "others",
                evidence_job=None,
                spread_from=0,
                conclusive=True,
                wanted_logs=(),
                elsewhere=elsewhere,
            )

    gates = [gate for group in verdicts.failures for gate in group.gates]
    groups = [part for group in verdicts.failures for part in split(replace(group, gates=()))]
    first, *rest = sorted(groups, key=lambda group: get_args(FailureKind).index(group.kind))
    excused = {job.execution for group in groups if group.elsewhere for job in group.jobs}
    errors = [
        replace(error, origin="inherited") if all(job.execution in excused for job, _ in error.jobs) else error
        for error in verdicts.errors
    ]
    # A gate is the pull request's doing if any failure is.
    return replace(verdicts, failures=[replace(first, gates=gates), *rest], errors=errors)


def _narrow_group(group: FailureGroup, jobs: Sequence[Job], known: Container[str] = ()) -> FailureGroup:
    """It is told by a fault that is not `known`, if it has one."""
    if len(jobs) == len(group.jobs):
        return group
    example = max(jobs, key=lambda job: (bool(_list_faults(job)), job.execution == group.example.execution))
    cause, unknown = find_cause(example), [line for line in _list_faults(example) if line not in known]
    message = group.message if group.message in unknown or not unknown else unknown[0]
    return replace(group, jobs=jobs, example=example, message=message, lines=cause.lines if cause else (), values=())


def _list_faults(job: Job) -> list[str]:
    cause = find_cause(job)
    return list(cause.faults.values()) if cause else []
