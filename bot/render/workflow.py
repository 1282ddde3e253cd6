"""One workflow's share of a comment: what shows at once, and what is folded."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from bot.analysis.counts import count_failed_jobs, failures_to_explain, needs_attention
from bot.model.failures import Error, FailureGroup, FailureKind
from bot.model.timing import Change
from bot.render.artifacts import artifact_findings, artifacts_summary, artifacts_table, by_urgency
from bot.render.durations import (
    added_and_removed_summary,
    added_and_removed_tables,
    by_difference,
    changes_table,
    describe_added_work,
    describe_removed_jobs,
    jobs_table,
)
from bot.render.errors import error_list
from bot.render.failures import failure_list
from bot.render.grid import grids
from bot.render.provenance import heading, runs_used
from bot.render.text import (
    bullets,
    code,
    fold,
    html_code,
    join_with_and,
    join_with_dots,
    paragraphs,
    pluralise,
    show_first,
)
from bot.render.timeline import timeline
from bot.render.totals import totals
from bot.render.view import Section, View


@dataclass(frozen=True, slots=True)
class VisibleLimits:
    """How many of each a workflow may show unfolded."""

    rows: int
    errors: int
    artifacts: int


@dataclass(frozen=True, slots=True)
class FoldedLimits:
    """How long each folded list may be."""

    findings: int
    evidence: int


NOTHING_VISIBLE = VisibleLimits(0, 0, 0)
EXCUSED_KINDS: tuple[FailureKind, ...] = ("inherited", "flaky")


@dataclass(frozen=True, slots=True)
class WorkflowSection:
    view: View
    section: Section
    visible: VisibleLimits

    def unfolded(self) -> str:
        report, visible = self.section.report, self.visible
        slowdowns = report.slowdowns[: visible.rows]
        return paragraphs(
            self.heading(),
            self._failures(failures_to_explain(report, "new")[: visible.errors]),
            changes_table("Slower", slowdowns),
            describe_added_work(report.timing),
            describe_removed_jobs(report.timing),
            self._differences(visible.rows - len(slowdowns)) if self.view.asked else "",
            self._errors(self._open_annotations()[: visible.errors]),
            artifact_findings(report, visible.artifacts),
        )

    def overflows(self) -> bool:
        """Whether there are findings on the head that only the folds show."""
        report = self.section.report
        hidden = needs_attention(report) if self.visible == NOTHING_VISIBLE else any(self._overflow())
        return hidden and report.run.sha == self.view.head

    def heading(self) -> str:
        return heading(self.section, self.view.head)

    def totals(self) -> str:
        return totals(self.section.report, self.view.prices)

    def folded(self, limits: FoldedLimits) -> str:
        """A fold for each subject, findings first."""
        report, timing = self.section.report, self.section.report.timing
        inherited = [error for error in report.errors if error.origin == "inherited" and not error.failure]
        flagged = min(len(report.flagged_artifacts), limits.findings)
        folds = [
            (self._hidden_findings(), self._findings(limits.findings)),
            *self._excused_failures(limits.evidence),
            self._other_changes(limits.evidence),
            ("The matrix", grids(timing, limits.evidence)),
            (
                f"{pluralise(len(timing.jobs), 'job')} in detail",
                show_first(by_difference(timing.jobs), partial(jobs_table, "Job", timing), limits.evidence),
            ),
            (added_and_removed_summary(timing), added_and_removed_tables(timing, limits.evidence)),
            ("Timeline of the jobs that decided the wait", timeline(report) if limits.evidence else ""),
            (
                f"{pluralise(len(inherited), 'error')} {self._elsewhere(inherited)}",
                show_first(inherited, self._errors, limits.evidence),
            ),
            self._settled(limits.evidence),
            (
                artifacts_summary(report),
                show_first(by_urgency(report.artifacts), artifacts_table, max(flagged, limits.evidence)),
            ),
            ("Runs compared with", runs_used(self.section, limits.findings if self.view.asked else limits.evidence)),
        ]
        return paragraphs(*(fold(summary, body) for summary, body in folds))

    def _errors(self, errors: Sequence[Error]) -> str:
        return error_list(errors, repository_url=self.view.repository_url, sha=self.section.report.run.sha)

    def _failures(self, groups: Sequence[FailureGroup]) -> str:
        return failure_list(self.section, groups)

    def _open_annotations(self) -> list[Error]:
        return [error for error in self.section.report.open_errors if not error.failure]

    def _excused_failures(self, most: int) -> list[tuple[str, str]]:
        report = self.section.report
        counts = count_failed_jobs([report])
        return [
            (
                pluralise(counts[kind], f"{kind} failure"),
                show_first(failures_to_explain(report, kind), self._failures, most),
            )
            for kind in EXCUSED_KINDS
        ]

    def _differences(self, most: int) -> str:
        """Whoever asks gets figures, even where nothing stands out or no verdict is possible."""
        report = self.section.report
        slower = set(map(id, report.slow_jobs))
        jobs = by_difference([timing for timing in report.timing.jobs if id(timing.job) not in slower])
        comparable = any(timing.usual is not None for timing in jobs)
        return jobs_table("Largest differences" if comparable else "Longest jobs", report.timing, jobs[:most])

    def _overflow(self) -> tuple[list[FailureGroup], list[Change], list[Error]]:
        report, visible = self.section.report, self.visible
        failures, errors = failures_to_explain(report, "new"), self._open_annotations()
        return failures[visible.errors :], report.slowdowns[visible.rows :], errors[visible.errors :]

    def _hidden_findings(self) -> str:
        failures, slowdowns, errors = self._overflow()
        more = "" if self.visible == NOTHING_VISIBLE else "more "
        added = self.section.report.timing.added_work if self.visible == NOTHING_VISIBLE else ()
        amounts = {
            "added job": len(added),
            "new failure": len(failures),
            "slower job": sum(len(change.jobs) for change in slowdowns),
            "repeated error": len(errors),
        }
        return join_with_and([pluralise(amount, more + noun) for noun, amount in amounts.items() if amount], str)

    def _findings(self, most: int) -> str:
        failures, slowdowns, errors = self._overflow()
        return paragraphs(
            show_first(failures, self._failures, most),
            show_first(slowdowns, partial(changes_table, "Slower"), most),
            describe_added_work(self.section.report.timing) if self.visible == NOTHING_VISIBLE else "",
            show_first(errors, self._errors, most),
        )

    def _other_changes(self, most: int) -> tuple[str, str]:
        summaries, bodies = [], []
        for level, title in (("above", "Above the usual range"), ("faster", "Faster")):
            changes = [change for change in self.section.report.timing.changes if change.level == level]
            if changes:
                summaries.append(f"{pluralise(sum(len(change.jobs) for change in changes), 'job')} {title.lower()}")
                bodies.append(show_first(changes, partial(changes_table, title), most))
        return join_with_dots(*summaries), paragraphs(*bodies)

    def _settled(self, most: int) -> tuple[str, str]:
        report = self.section.report
        changes = [change for change in report.timing.changes if change.accepted_by]
        errors = [error for error in report.errors if error.accepted_by]
        # What an earlier commit fixed may have come back since.
        fixed = report.fixed_errors if report.run.sha == self.view.head else ()
        accepted = len(changes) + len(errors)
        summary = join_with_dots(
            pluralise(accepted, "accepted finding") if accepted else "",
            pluralise(len(fixed), "fixed error") if fixed else "",
        )
        return summary, paragraphs(
            show_first(changes, partial(changes_table, "Accepted"), most),
            show_first([error.failure for error in errors if error.failure], self._failures, most),
            show_first([error for error in errors if not error.failure], self._errors, most),
            show_first(fixed, lambda shown: bullets(f"Fixed: {code(message, 200)}" for message in shown), most),
        )

    def _elsewhere(self, inherited: Sequence[Error]) -> str:
        source = self.section.source
        if source.kind != "branch" or not all(error.in_baseline for error in inherited):
            return "also seen without this change"
        return f"also on {html_code(source.name, 60)}"
