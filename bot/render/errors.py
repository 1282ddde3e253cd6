"""Errors: what was said, how often and where."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

from bot.analysis.failures.errors import REPEATED_PUSHES
from bot.analysis.overview import errors_beyond_cap, new_single_errors
from bot.model.failures import Error
from bot.model.finding import AnyFinding, Finding
from bot.model.result import Overview, Result
from bot.model.run import Job
from bot.render.failures import failed_job_link
from bot.render.provenance import describe_axis, file_link, offer_accept, workflow_link
from bot.render.text import code, join_with_and, join_with_dots, paragraphs, pluralise, show_first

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


def once_per_error(findings: Iterable[AnyFinding]) -> list[AnyFinding]:
    """One workflow's finding speaks for all that have the same error."""
    first: dict[Hashable, AnyFinding] = {}
    for position, finding in enumerate(findings):
        first.setdefault(_identify(finding) if finding.kind == "error" else position, finding)
    return list(first.values())


def show_single_errors(overview: Overview, most: int | None = None) -> str:
    found = [finding for result in overview.judged for finding in _single(result)]
    return show_first(found, lambda shown: show_errors(shown, overview), most or len(found))


def single_errors_fold(result: Result, overview: Overview, most: int) -> tuple[str, str]:
    found = _single(result)
    return pluralise(len(found), "single error"), show_first(found, lambda shown: show_errors(shown, overview), most)


def error_notes(overview: Overview) -> list[str]:
    """The errors that could not be judged."""
    unchecked = {message for result in overview.judged for message in result.unchecked_errors}
    hidden = {error.message for result in overview.judged for error in errors_beyond_cap(result)}
    notes = {
        "Repeated before, and not known to be fixed, since its jobs did not all pass or run": unchecked,
        "Error not judged, since GitHub's cap on annotations may hide it in the baseline": hidden,
    }
    return [
        f"{title}: {join_with_and(sorted(messages), lambda message: code(message, 80), 2)}"
        for title, messages in notes.items()
        if messages
    ]


def _single(result: Result) -> list[Finding[Error]]:
    """In the shape of findings, though they are none."""
    run = result.run.summary()
    return [
        Finding(kind="single-error", key=error.message, size=error.count, reason=error.origin, evidence=error, run=run)
        for error in new_single_errors(result)
    ]


def _identify(finding: AnyFinding) -> Hashable:
    return finding.kind, finding.key, finding.owner, bool(finding.accepted), finding.run and finding.run.sha


def _entry(finding: Finding[Error], overview: Overview) -> str:
    same = [one for one in overview.findings if _identify(one) == _identify(finding)] or [finding]
    errors = [one.evidence for one in same]
    error = replace(
        finding.evidence,
        jobs=[pair for one in errors for pair in one.jobs],
        values=finding.evidence.values if len(same) == 1 else (),
        at_least=any(one.at_least for one in errors),
        usual_count=sum(one.usual_count for one in errors),
        usual_jobs=sum(one.usual_jobs for one in errors),
    )
    runs = {one.run.id: one.run for one in same if one.run and len(overview.judged) > 1}

    def job(occurrence: tuple[Job, int]) -> str:
        return failed_job_link(occurrence[0]) + (f" ({occurrence[1]})" if error.count > len(error.jobs) > 1 else "")

    facts = join_with_dots(
        f"**{_title(error)}**{_extent(error)} {join_with_and(error.jobs, job)}",
        join_with_and(list(runs.values()), workflow_link),
        _usual_extent(error),
        f"on {error.pushes} pushes in a row" if error.pushes >= REPEATED_PUSHES else "",
        "no baseline to tell if it is new" if error.origin == "unknown" else "",
    )
    return f"{facts}<br>{join_with_dots(code(error.message, MESSAGE_LIMIT), file_link(error, finding, overview))}"


def _title(error: Error) -> str:
    if error.usual_count:
        return "Error that has spread"
    if error.beyond_cap:
        return "Possibly inherited error"
    return "Error" if error.origin == "unknown" and not error.repeated else TITLES[error.origin]


def _usual_extent(error: Error) -> str:
    if not error.usual_count:
        return ""
    times = "once" if error.usual_count == 1 else f"{error.usual_count:,} times in {pluralise(error.usual_jobs, 'job')}"
    files = f"now in {pluralise(error.further_files, 'more file')}" if error.further_files else ""
    return join_with_dots(f"{times} without this change", files)


def _extent(error: Error) -> str:
    at_least, jobs = "at least " if error.at_least else "", len(error.jobs)
    if error.count > jobs:
        return f", {at_least}{error.count:,} times in" + (
            f" {jobs:,} jobs{describe_axis(error.values)}:" if jobs > 1 else ""
        )
    return f" in {at_least}{jobs:,} jobs{describe_axis(error.values)}:" if jobs > 1 else " in"
