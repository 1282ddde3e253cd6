"""A pull request's stored results, as the API gives them."""

from datetime import datetime

from bot.analysis.failures.causes import find_failed_step
from bot.analysis.job_verdicts import JobVerdict, list_job_verdicts
from bot.analysis.overview import state_of
from bot.model.artifacts import ArtifactState
from bot.model.failures import FailureGroup
from bot.model.finding import AnyFinding, Finding
from bot.model.result import Overview, Problem, Result
from bot.model.tests import FailedTest, SlowTest, SuiteResult, Tally, Unread
from bot.render.failures import failed_step_url
from bot.render.headline import explain, headline
from bot.store.pulls import PullState
from bot.web.api.replies import Reply


class FailureEntry(Reply):
    kind: str
    """`new`, `inherited` or `flaky`."""
    reason: str
    """What the kind rests on, such as `passes` without this change."""
    jobs: list[str]
    gates: list[str]
    """Jobs that failed only because others did."""
    step: str | None
    timed_out: bool
    lines: list[str]
    """From a log, so a stranger's text."""
    url: str


class ErrorEntry(Reply):
    message: str
    origin: str
    jobs: int
    accepted: bool


class ArtifactEntry(Reply):
    name: str
    size: int | None
    """Null for one that is missing."""
    usual_size: int | None
    digest: str | None
    expires: datetime | None
    problem: str | None
    unjudged: str | None
    """Why its size or its absence could not be judged."""
    accepted: bool


class FindingEntry(Reply):
    kind: str
    key: str
    size: float
    owner: str
    """`author`, `inherited` or `flaky`."""
    reason: str
    workflow: str | None
    """Null if it is about the whole commit."""
    accepted_by: str | None


class WorkflowEntry(Reply):
    workflow: str
    workflow_id: int
    run_id: int
    attempt: int
    url: str
    conclusion: str
    incomplete: list[str]
    baseline: str
    """The branch whose runs it was compared with."""
    baseline_runs: int
    other_pull_runs: int
    jobs: list[JobVerdict]
    failures: list[FailureEntry]
    errors: list[ErrorEntry]
    artifacts: list[ArtifactEntry]
    tests: Tally | None
    """Null without a test report."""
    failed_tests: list[FailedTest]
    slow_tests: list[SlowTest]
    unread_reports: list[Unread]


class PullEvaluation(Reply):
    number: int
    head: str | None
    evaluated: datetime
    state: str | None
    """As in the comment's marker."""
    headline: str
    """As in the comment."""
    silent_because: str | None
    """Null where there is a comment. More reasons may be added."""
    explanation: str
    """Why the bot spoke or was silent, in one sentence."""
    settings_problems: list[Problem]
    findings: list[FindingEntry]
    workflows: list[WorkflowEntry]
    """Those that finished on the head, with each job's verdict."""


def describe_pull(pull: PullState, overview: Overview) -> PullEvaluation:
    return PullEvaluation(
        number=pull.number,
        head=pull.head or None,
        evaluated=pull.evaluated or pull.touched,
        state=state_of(overview) if pull.evaluated else None,
        headline=headline(overview),
        silent_because=pull.silent_because,
        explanation=explain(overview, pull.silent_because),
        settings_problems=list(overview.caveats.problems),
        findings=[_finding(finding) for finding in overview.findings if not finding.part_of],
        workflows=list(map(_workflow, overview.on_head)),
    )


def _finding(finding: AnyFinding) -> FindingEntry:
    return FindingEntry(
        kind=finding.kind,
        key=finding.subjects[0].name if finding.kind == "error" else finding.key,
        size=finding.size,
        owner=finding.owner,
        reason=finding.reason,
        workflow=finding.run.workflow if finding.run else None,
        accepted_by=finding.accepted.by if finding.accepted else None,
    )


def _workflow(result: Result) -> WorkflowEntry:
    run, accepted = result.run, [finding.evidence for finding in result.findings if finding.accepted]
    tests = result.tests or SuiteResult()
    return WorkflowEntry(
        workflow=run.workflow,
        workflow_id=run.workflow_id,
        run_id=run.id,
        attempt=run.result_attempt,
        url=run.url,
        conclusion=run.conclusion,
        incomplete=list(run.incomplete),
        baseline=result.source.name,
        baseline_runs=len(result.baseline),
        other_pull_runs=len(result.others),
        jobs=list_job_verdicts(result),
        failures=[_failure(finding) for finding in result.findings if finding.kind == "failure"],
        errors=[
            ErrorEntry(message=error.message, origin=error.origin, jobs=len(error.jobs), accepted=error in accepted)
            for error in result.errors
        ],
        artifacts=[_artifact(state, accepted=state in accepted) for state in result.artifacts],
        tests=tests.tally,
        failed_tests=list(tests.failed),
        slow_tests=list(tests.slow),
        unread_reports=list(tests.unread),
    )


def _failure(finding: Finding[FailureGroup]) -> FailureEntry:
    group, step = finding.evidence, find_failed_step(finding.evidence.example)
    return FailureEntry(
        kind=group.kind,
        reason=finding.reason,
        jobs=[job.name for job in group.jobs],
        gates=[job.name for job in group.gates],
        step=step.name if step else None,
        timed_out=group.example.timed_out,
        lines=list(group.lines),
        url=failed_step_url(group.example),
    )


def _artifact(state: ArtifactState, *, accepted: bool) -> ArtifactEntry:
    present = None if state.absent else state.artifact
    return ArtifactEntry(
        name=state.artifact.name,
        size=present.size if present else None,
        usual_size=state.usual_size,
        digest=present.digest if present else None,
        expires=present.expires if present else None,
        problem=state.problem,
        unjudged=state.doubt,
        accepted=accepted,
    )
