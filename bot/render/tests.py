"""Single tests: those that are slower or new and long, a run's counts, and reports that could not be read."""

from collections.abc import Sequence
from dataclasses import asdict

from bot.model.finding import Finding
from bot.model.result import Overview, Result
from bot.model.tests import SlowTest, SuiteResult, Unread, UnreadReason
from bot.render.durations import FIGURES, history_sparkline
from bot.render.figures import duration, signed_duration
from bot.render.provenance import name_workflow_among, offer_accept
from bot.render.text import code, join_with_and, join_with_dots, link, paragraphs, pluralise, show_first, table

SlowTests = Sequence[Finding[SlowTest]]

UNREAD: dict[UnreadReason, str] = {
    "too-large": "too large",
    "too-deep": "nested too deeply",
    "too-many": "too many tests, files or artifacts",
    "damaged": "damaged or cut off",
    "entities": "declares XML entities",
    "outside": "its path leaves the archive",
    "gone": "expired or deleted",
    "unavailable": "GitHub did not send it",
    "no-report": "holds no test report",
}


def count_slow_tests(findings: SlowTests) -> str:
    new = sum(one.evidence.usual is None for one in findings)
    counts = {"slower test": len(findings) - new, "new long test": new}
    return join_with_dots(*(pluralise(count, noun) for noun, count in counts.items() if count))


def show_slow_tests(findings: SlowTests, overview: Overview) -> str:
    rows = ([*_slow_row(one.evidence), name_workflow_among(one, overview)] for one in findings)
    return table(["Test", *FIGURES, "Job", "History", "Workflow"], rows, figures=FIGURES)


def advise_on_slow_tests(findings: SlowTests, overview: Overview) -> str:
    if not findings[0].is_open:
        return ""
    if findings[0].evidence.usual is None:
        return f"check that every push needs the new test.{offer_accept(overview)}"
    return f"time the test with and without this change.{offer_accept(overview)}"


def describe_tally(tests: SuiteResult | None) -> str:
    counts = asdict(tests.tally) if tests and tests.tally else {}
    return ", ".join(f"{count:,} {outcome}" for outcome, count in counts.items() if count)


def tests_fold(tests: SuiteResult | None, most: int) -> tuple[str, str]:
    """Its summary and its body."""
    if not tests:
        return "", ""
    failed = [[code(test.name), test.kind, test.message and code(test.message, 150)] for test in tests.failed]
    unread = [[_name(one), UNREAD[one.reason]] for one in tests.unread]
    summary = join_with_dots(
        pluralise(tests.tally.failed, "failed test") if failed and tests.tally else "",
        f"{pluralise(len(unread), 'test report')} not read" if unread else "",
    )
    return summary, paragraphs(
        show_first(failed, lambda rows: table(["Failed test", "Kind", "Message"], rows), most),
        show_first(unread, lambda rows: table(["Not read", "Why"], rows), most),
    )


def unread_reports_note(results: Sequence[Result]) -> str:
    """An artifact without any report may just have a name that looks like one."""
    unread = [one for result in results if result.tests for one in result.tests.unread if one.reason != "no-report"]
    listed = join_with_and(unread, lambda one: f"{_name(one)} ({UNREAD[one.reason]})")
    return listed and f"Test reports not read in full, so tests may be missing: {listed}"


def _name(unread: Unread) -> str:
    artifact = code(unread.artifact, 60)
    return f"{code(unread.file, 60)} in {artifact}" if unread.file else artifact


def _slow_row(test: SlowTest) -> list[str]:
    def unbroken(text: str) -> str:
        return text.replace(" ", "\N{NO-BREAK SPACE}")

    job = link(code(test.job, 50), test.url) if test.job else ""
    return [
        code(test.name),
        "new" if test.usual is None else unbroken(duration(test.usual)),
        unbroken(duration(test.seconds)),
        f"**{unbroken(signed_duration(test.extra))}**",
        f"{job} and {test.jobs - 1:,} more" if job and test.jobs > 1 else job,
        history_sparkline([*test.history, test.seconds]) if test.history else "",
    ]
