"""What a comparison found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from bot.model.artifacts import ArtifactState
from bot.model.failures import Error, FailureGroup
from bot.model.finding import AnyFinding
from bot.model.run import Job, Run
from bot.model.symptom import Assessment
from bot.model.tests import SuiteResult
from bot.model.timing import Change, Timing


@dataclass(frozen=True, slots=True, kw_only=True)
class Verdicts:
    """What was found about one run."""

    run: Run
    timing: Timing
    errors: Sequence[Error]  # the repeated ones
    fixed_errors: Sequence[str]  # repeated on the previous push or in the baseline, and gone now
    artifacts: Sequence[ArtifactState]
    single_errors: Sequence[Error] = ()  # neither repeated nor known to be inherited
    unchecked_errors: Sequence[str] = ()  # repeated on an earlier push, and their jobs did not get that far
    errors_by_push: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by earlier SHA, its own errors' digests
    rerun_by: datetime | None = None  # jobs failed, and an artifact that a re-run may need expires then
    failures: Sequence[FailureGroup] = ()  # every failed job is in one; new ones first, then the most widespread
    tests: SuiteResult | None = None  # None without test reports
    ignored_failures: Sequence[str] = ()  # the names of failed jobs that the settings leave out
    assessments: Sequence[Assessment] = ()  # of its symptoms. They are stored apart, and not read back with it
    findings: Sequence[AnyFinding] = ()  # listed from all of the above, and so never stored

    @property
    def slowdowns(self) -> list[Change]:
        return [change for change in self.timing.changes if change.level == "slower"]

    @property
    def slow_jobs(self) -> list[Job]:
        return [timing.job for change in self.slowdowns for timing in change.jobs]

    @property
    def open_errors(self) -> list[Error]:
        return [error for error in self.errors if error.origin != "inherited"]

    @property
    def flagged_artifacts(self) -> list[ArtifactState]:
        return [state for state in self.artifacts if state.problem]

    @property
    def has_findings(self) -> bool:
        """Whether this is worth a new comment."""
        return any(finding.is_open and finding.opens_comment for finding in self.findings)


@dataclass(frozen=True, slots=True, kw_only=True)
class Report(Verdicts):
    baseline: Sequence[Run]  # the runs that were used, oldest first
    others: Sequence[Run]
