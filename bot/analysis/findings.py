"""Every kind of finding. Each function here lists one kind, from the verdicts on a run or from a whole commit's."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace
from math import inf

from bot.analysis.artifact_names import without_versions
from bot.analysis.failures.fingerprint import fingerprint
from bot.model.artifacts import ArtifactState
from bot.model.branch_shift import AnyChange, BranchShift
from bot.model.failures import Error, FailureGroup
from bot.model.finding import AnyFinding, Finding, Source, Subject
from bot.model.identity import job_keys
from bot.model.options import matches_any
from bot.model.report import Verdicts
from bot.model.result import Notice, Overview
from bot.model.run import Job, Run
from bot.model.tests import SlowTest
from bot.model.timing import Change, JobTiming, Timing

ERROR_TOLERANCE, SIZE_TOLERANCE = 1.5, 1.25
TEST_TOLERANCE, NEW_TEST_SHARE = 1.5, 0.1


def _failures(verdicts: Verdicts) -> Iterator[Finding[FailureGroup]]:
    """GitHub already tells the author of a red job, so a failure alone opens no comment."""
    for group in verdicts.failures:
        yield Finding(
            kind="failure",
            key=_failure_key(group),
            size=len(group.jobs),
            owner="author" if group.kind == "new" else group.kind,
            reason="cured-by-rerun" if group.kind == "flaky" else group.evidence,
            evidence=group,
            counts_as=f"failed_{group.kind}",
            counted=_identify(verdicts.run, [*group.jobs, *group.gates]),
            opens_comment=False,
        )


def _failure_key(group: FailureGroup) -> str:
    return f"{group.example.name}: {group.message}"


def _slowdowns(verdicts: Verdicts) -> Iterator[Finding[Change]]:
    for change in verdicts.timing.changes:
        if change.level == "slower":
            yield Finding(
                kind="slowdown",
                key=change.family or change.jobs[0].key.name,
                size=change.extra,
                reason=change.jobs[0].reason,
                evidence=change,
                counts_as="slow",
                counted=_identify(verdicts.run, [timing.job for timing in change.jobs]),
                subjects=[_slower_job(timing, change.step) for timing in change.jobs],
            )
        elif change.excuse:
            key, reason = change.family or change.jobs[0].key.name, change.excuse
            yield Finding(
                kind="slowdown", key=key, size=change.extra, owner="inherited", reason=reason, evidence=change
            )


def _slower_job(timing: JobTiming, step: str | None) -> Subject:
    key, job = timing.key, timing.job
    subject = Subject("job", key.name, job.seconds, labels=key.labels, former_names=tuple(timing.former_names))
    return replace(subject, step=step, step_amount=job.steps[step]) if step and step in job.steps else subject


def _slow_tests(verdicts: Verdicts) -> Iterator[Finding[SlowTest]]:
    """To add a test is routine, so a new one opens a comment only if it is a good part of its job."""
    for test in verdicts.tests.slow if verdicts.tests else ():
        yield Finding(
            kind="slow-test",
            key=test.name,
            size=test.extra,
            reason="test-added" if test.usual is None else "test-slower",
            evidence=test,
            counts_as="slow_tests",
            counted=[test.name],
            opens_comment=test.usual is not None or test.share >= NEW_TEST_SHARE,
            subjects=[Subject("test", test.name, test.seconds)],
            tolerance=TEST_TOLERANCE,
        )


def _added_work(verdicts: Verdicts) -> Iterator[Finding[Timing]]:
    if jobs := verdicts.timing.added_work:
        yield Finding(
            kind="added",
            key="added",
            size=verdicts.timing.added_seconds,
            reason="added-work",
            evidence=verdicts.timing,
            counts_as="added",
            counted=_identify(verdicts.run, jobs),
            subjects=[
                Subject("added", key.name, job.seconds, labels=key.labels)
                for job, key in zip(jobs, job_keys(verdicts.run, jobs), strict=True)
            ],
        )


def _errors(verdicts: Verdicts) -> Iterator[Finding[Error]]:
    for error in verdicts.errors:
        inherited, key = error.origin == "inherited", fingerprint(error.message)
        failed = {
            job.execution: group
            for group in verdicts.failures
            if (group.kind != "new") == inherited
            for job in group.jobs
        }
        groups = [failed.get(job.execution) for job, _ in error.jobs]
        yield Finding(
            kind="error",
            key=key,
            size=error.count,
            owner="inherited" if inherited else "author",
            reason=error.origin,
            evidence=error,
            counts_as="" if inherited else "errors",
            counted=[key],
            part_of=_failure_key(groups[0]) if groups[0] and all(groups) else None,
            subjects=[Subject("error", error.message, error.count)],
            tolerance=ERROR_TOLERANCE,
        )


def _artifacts(verdicts: Verdicts) -> Iterator[Finding[ArtifactState]]:
    names = [state.key or state.artifact.name for state in verdicts.artifacts]
    namesakes = Counter(map(without_versions, names))
    for position, (name, state) in enumerate(zip(names, verdicts.artifacts, strict=True)):
        if state.problem:
            problem = "expired" if state.problem == "lapsed" else state.problem
            yield Finding(
                kind="artifact",
                # An acceptance outlives a version bump, unless the version is all that tells two artifacts apart.
                key=without_versions(name) if namesakes[without_versions(name)] == 1 else name,
                size=state.artifact.size,
                reason=state.problem,
                evidence=state,
                counts_as="artifacts",
                counted=[(verdicts.run.workflow, verdicts.run.id, position)],
                opens_comment=state.problem != "lapsed",
                subjects=[Subject(f"artifact-{problem}", name, state.artifact.size)],
                tolerance=SIZE_TOLERANCE if problem in ("grown", "large", "oversized") else inf,
            )


def _required_artifacts(overview: Overview) -> Iterator[Finding[ArtifactState]]:
    """Unless a workflow's history already says that it is missing."""
    missing = [one.artifact.name for result in overview.judged for one in result.artifacts if one.problem == "missing"]
    for state in overview.caveats.required_artifacts if overview.judged else ():
        pattern = state.artifact.name
        if state.problem and not any(matches_any(name, [pattern]) for name in missing):
            yield Finding(
                kind="artifact",
                key=pattern,
                size=0,
                reason=state.problem,
                evidence=state,
                counts_as="artifacts",
                counted=[pattern],
                subjects=[Subject("artifact-required", pattern, 0)],
            )


def _after_merge(overview: Overview) -> Iterator[Finding[AnyChange]]:
    # An artifact that the pull request's own run lacked too is counted already.
    missing = {
        (result.run.workflow_id, finding.evidence.key)
        for result in overview.judged
        for finding in result.findings
        if finding.is_open and (finding.kind, finding.reason) == ("artifact", "missing")
    }
    for found in (one for one in overview.after_merge if one.is_open):
        finding = Finding(kind="after-merge", key=found.id, size=0, reason=found.kind, evidence=found)
        if isinstance(found, BranchShift):
            jobs = [job.key for job in found.shift.jobs]
            yield replace(finding, size=found.weekly_seconds, counts_as="after_merge", counted=jobs)
        else:
            yield replace(finding, counts_as="artifacts", counted=list({(found.workflow_id, found.key)} - missing))


def _notices(overview: Overview) -> Iterator[Finding[Notice]]:
    for notice in (one for one in overview.notices if one.counts_as):
        yield Finding(
            kind="after-merge",
            key=notice.headline,
            size=len(notice.counted),
            reason=notice.counts_as,
            evidence=notice,
            counts_as=notice.counts_as,
            counted=notice.counted,
        )


def _identify(run: Run, jobs: Iterable[Job]) -> list[Hashable]:
    return [(run.workflow, run.id, job.execution) for job in jobs]


_OF_A_RUN: list[Callable[[Verdicts], Iterable[AnyFinding]]] = [
    _failures,
    _slowdowns,
    _slow_tests,
    _added_work,
    _errors,
    _artifacts,
]
_OF_A_COMMIT: list[Callable[[Overview], Iterable[AnyFinding]]] = [_required_artifacts, _after_merge, _notices]


def list_findings(verdicts: Verdicts, source: Source | None = None) -> list[AnyFinding]:
    run = verdicts.run.summary()
    return [replace(finding, run=run, source=source) for list_kind in _OF_A_RUN for finding in list_kind(verdicts)]


def list_commit_findings(overview: Overview) -> list[AnyFinding]:
    """Those that belong to no single workflow."""
    return [finding for list_kind in _OF_A_COMMIT for finding in list_kind(overview)]
