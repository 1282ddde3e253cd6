"""Repeated errors: what was said, how often and where."""

from collections.abc import Sequence

from bot.analysis.failures.errors import REPEATED_PUSHES
from bot.model.failures import Error
from bot.model.finding import Finding
from bot.model.result import Overview
from bot.model.run import Job
from bot.render.failures import failed_job_link
from bot.render.provenance import describe_axis, file_link, name_workflow_among, offer_accept
from bot.render.text import code, join_with_and, join_with_dots, paragraphs, pluralise

Errors = Sequence[Finding[Error]]

MESSAGE_LIMIT = 200
TITLES = {"new": "New error", "inherited": "Inherited error", "unknown": "Repeated error"}


def count_errors(findings: Errors) -> str:
    """One that two workflows show is one error."""
    return pluralise(len({finding.key for finding in findings}), "repeated error")


def show_errors(findings: Errors, overview: Overview) -> str:
    return paragraphs(*(_entry(finding, overview) for finding in findings))


def advise_on_errors(findings: Errors, overview: Overview) -> str:
    if not findings[0].is_open:
        return ""
    return f"fix what the message names, or add it to `ignore.errors` if it is harmless.{offer_accept(overview)}"


def _entry(finding: Finding[Error], overview: Overview) -> str:
    error = finding.evidence

    def job(occurrence: tuple[Job, int]) -> str:
        return failed_job_link(occurrence[0]) + (f" ({occurrence[1]})" if error.count > len(error.jobs) > 1 else "")

    facts = join_with_dots(
        f"**{TITLES[error.origin]}**{_extent(error)} {join_with_and(error.jobs, job)}",
        name_workflow_among(finding, overview),
        f"on {error.pushes} pushes in a row" if error.pushes >= REPEATED_PUSHES else "",
        "no baseline to tell if it is new" if error.origin == "unknown" else "",
    )
    return f"{facts}<br>{join_with_dots(code(error.message, MESSAGE_LIMIT), file_link(error, finding, overview))}"


def _extent(error: Error) -> str:
    at_least, jobs = "at least " if error.at_least else "", len(error.jobs)
    if error.count > jobs:
        return f", {at_least}{error.count:,} times in" + (
            f" {jobs:,} jobs{describe_axis(error.values)}:" if jobs > 1 else ""
        )
    return f" in {at_least}{jobs:,} jobs{describe_axis(error.values)}:" if jobs > 1 else " in"
