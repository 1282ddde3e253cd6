"""One workflow's share of a comment: what shows at once, and what is folded."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from bot.model.failures import Error
from bot.model.timing import Change
from bot.render.artifacts import artifact_findings, artifacts_summary, artifacts_table, by_urgency
from bot.render.durations import by_difference, changes_table, jobs_table, roster, roster_summary
from bot.render.errors import error_list
from bot.render.grid import grids
from bot.render.provenance import heading, runs_used
from bot.render.text import bullets, capped, code, counted, dotted, fold, html_code, listed, paragraphs
from bot.render.timeline import timeline
from bot.render.totals import totals
from bot.render.view import Section, View


@dataclass(frozen=True, slots=True)
class Screen:
    """How many of each a workflow may show unfolded."""

    rows: int
    errors: int
    artifacts: int


@dataclass(frozen=True, slots=True)
class Room:
    """How long each folded list may be."""

    findings: int
    evidence: int


FOLDED = Screen(0, 0, 0)


@dataclass(frozen=True, slots=True)
class Workflow:
    view: View
    section: Section
    screen: Screen

    def unfolded(self) -> str:
        report, screen = self.section.report, self.screen
        slowdowns = report.slowdowns[: screen.rows]
        return paragraphs(
            self.heading(),
            changes_table("Slower", slowdowns),
            self._differences(screen.rows - len(slowdowns)) if self.view.asked else "",
            self._errors(report.open_errors[: screen.errors]),
            artifact_findings(report, screen.artifacts),
        )

    def overflows(self) -> bool:
        """Whether there are findings on the head that only the folds show."""
        report = self.section.report
        hidden = report.has_findings if self.screen == FOLDED else any(self._overflow())
        return hidden and report.run.sha == self.view.head

    def heading(self) -> str:
        return heading(self.section, self.view.head)

    def totals(self) -> str:
        return totals(self.section.report, self.view.prices)

    def folded(self, room: Room) -> str:
        """A fold for each subject, findings first."""
        report, timing = self.section.report, self.section.report.timing
        inherited = [error for error in report.errors if error.origin == "inherited"]
        flagged = min(len(report.flagged_artifacts), room.findings)
        folds = [
            (self._hidden_findings(), self._findings(room.findings)),
            self._other_changes(room.evidence),
            ("The matrix", grids(timing, room.evidence)),
            (
                f"{counted(len(timing.jobs), 'job')} in detail",
                capped(by_difference(timing.jobs), partial(jobs_table, "Job", timing), room.evidence),
            ),
            (roster_summary(timing), roster(timing, room.evidence)),
            ("Timeline of the jobs that decided the wait", timeline(report) if room.evidence else ""),
            (
                f"{counted(len(inherited), 'error')} {self._elsewhere(inherited)}",
                capped(inherited, self._errors, room.evidence),
            ),
            self._settled(room.evidence),
            (
                artifacts_summary(report),
                capped(by_urgency(report.artifacts), artifacts_table, max(flagged, room.evidence)),
            ),
            ("Runs compared with", runs_used(self.section, room.findings if self.view.asked else room.evidence)),
        ]
        return paragraphs(*(fold(summary, body) for summary, body in folds))

    def _errors(self, errors: Sequence[Error]) -> str:
        return error_list(errors, repository_url=self.view.repository_url, sha=self.section.report.run.sha)

    def _differences(self, most: int) -> str:
        """Whoever asks gets figures, even where nothing stands out or no verdict is possible."""
        report = self.section.report
        slower = set(map(id, report.slow_jobs))
        jobs = by_difference([timing for timing in report.timing.jobs if id(timing.job) not in slower])
        comparable = any(timing.usual is not None for timing in jobs)
        return jobs_table("Largest differences" if comparable else "Longest jobs", report.timing, jobs[:most])

    def _overflow(self) -> tuple[list[Change], list[Error]]:
        report = self.section.report
        return report.slowdowns[self.screen.rows :], report.open_errors[self.screen.errors :]

    def _hidden_findings(self) -> str:
        slowdowns, errors = self._overflow()
        more = "" if self.screen == FOLDED else "more "
        amounts = {"slower job": sum(len(change.jobs) for change in slowdowns), "repeated error": len(errors)}
        return listed([counted(amount, more + noun) for noun, amount in amounts.items() if amount], str)

    def _findings(self, most: int) -> str:
        slowdowns, errors = self._overflow()
        return paragraphs(capped(slowdowns, partial(changes_table, "Slower"), most), capped(errors, self._errors, most))

    def _other_changes(self, most: int) -> tuple[str, str]:
        summaries, bodies = [], []
        for level, title in (("above", "Above the usual range"), ("faster", "Faster")):
            changes = [change for change in self.section.report.timing.changes if change.level == level]
            if changes:
                summaries.append(f"{counted(sum(len(change.jobs) for change in changes), 'job')} {title.lower()}")
                bodies.append(capped(changes, partial(changes_table, title), most))
        return dotted(*summaries), paragraphs(*bodies)

    def _settled(self, most: int) -> tuple[str, str]:
        report = self.section.report
        changes = [change for change in report.timing.changes if change.accepted_by]
        errors = [error for error in report.errors if error.accepted_by]
        # What an earlier commit fixed may have come back since.
        fixed = report.fixed_errors if report.run.sha == self.view.head else ()
        accepted = len(changes) + len(errors)
        summary = dotted(
            counted(accepted, "accepted finding") if accepted else "",
            counted(len(fixed), "fixed error") if fixed else "",
        )
        return summary, paragraphs(
            capped(changes, partial(changes_table, "Accepted"), most),
            capped(errors, self._errors, most),
            capped(fixed, lambda shown: bullets(f"Fixed: {code(message, 200)}" for message in shown), most),
        )

    def _elsewhere(self, inherited: Sequence[Error]) -> str:
        source = self.section.source
        if source.kind != "branch" or not all(error.in_baseline for error in inherited):
            return "also seen without this change"
        return f"also on {html_code(source.name, 60)}"
