"""The words for each kind of finding: how it is counted, how it is shown, and what to do about it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from bot.model.finding import AnyFinding
from bot.model.result import Overview
from bot.render import artifacts, durations, errors, failures, tests
from bot.render.text import join_with_dots, paragraphs, show_first

Findings = Sequence[AnyFinding]


@dataclass(frozen=True, slots=True)
class Wording:
    count: Callable[[Findings], str]  # a few words for a headline, none of them a stranger's
    show: Callable[[Findings, Overview], str]
    advise: Callable[[Findings, Overview], str]  # the next step
    visible: int  # how many a comment shows unfolded


# In the order in which an author should look at them.
WORDINGS = {
    "failure": Wording(failures.count_failures, failures.show_failures, failures.advise_on_failures, visible=3),
    "slowdown": Wording(durations.count_slowdowns, durations.show_slowdowns, durations.advise_on_slowdowns, visible=5),
    "slow-test": Wording(tests.count_slow_tests, tests.show_slow_tests, tests.advise_on_slow_tests, visible=5),
    "added": Wording(durations.count_added_work, durations.show_added_work, durations.advise_on_added_work, visible=2),
    "error": Wording(errors.count_errors, errors.show_errors, errors.advise_on_errors, visible=2),
    "artifact": Wording(artifacts.count_artifacts, artifacts.show_artifacts, artifacts.advise_on_artifacts, visible=8),
}


def by_kind(findings: Iterable[AnyFinding]) -> Iterator[tuple[Wording, list[AnyFinding]]]:
    """Each kind's findings, the largest first."""
    largest_first = sorted(findings, key=lambda finding: -finding.size)
    for kind, wording in WORDINGS.items():
        if found := [finding for finding in largest_first if finding.kind == kind]:
            yield wording, found


def told_once(findings: Iterable[AnyFinding]) -> list[AnyFinding]:
    """Without the errors that are only another view of a failure, or of another workflow's error."""
    return errors.once_per_error(finding for finding in findings if not finding.part_of)


def count_kinds(findings: Iterable[AnyFinding]) -> str:
    return join_with_dots(*(wording.count(found) for wording, found in by_kind(findings)))


def show_kinds(findings: Iterable[AnyFinding], overview: Overview, most: int, *, advise: bool = False) -> str:
    """Up to `most` of each kind."""

    def block(wording: Wording, found: Findings) -> str:
        shown = show_first(found, lambda first: wording.show(first, overview), most)
        advice = wording.advise(found[:most], overview) if shown and advise else ""
        return paragraphs(shown, advice and f"**Next:** {advice}")

    return paragraphs(*(block(wording, found) for wording, found in by_kind(findings)))
