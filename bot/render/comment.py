"""The comment: a counted line, then what is the author's with its next step. Everything else is folded."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.analysis.overview import count_judged_jobs
from bot.model.finding import AnyFinding
from bot.model.result import Overview, Result
from bot.render.after_merge import after_merge_notice
from bot.render.artifacts import show_artifact_differences
from bot.render.errors import show_single_errors
from bot.render.findings import by_kind, count_kinds, show_kinds, told_once
from bot.render.headline import headline
from bot.render.marker import marker_of
from bot.render.notes import muted_notice, notes, settings_problems
from bot.render.provenance import source_name
from bot.render.text import fold, join_with_dots, link, paragraphs, pluralise, short_sha
from bot.render.workflow import differences, workflow_fold

MAX_COMMENT_LENGTH = 65_535
MAX_WORKFLOW_FOLDS = 4
# For a reply, by how many workflows it shows figures of: the rows of each.
DIFFERENCES = {1: 5, 2: 3, 3: 2}
ASKED_ARTIFACTS, ASKED_ERRORS = 15, 5  # a reply's unfolded share of them; each workflow's fold has all


@dataclass(frozen=True, slots=True)
class FoldedLimits:
    """How long each folded list may be."""

    findings: int
    evidence: int


# Tried in order until the comment fits: evidence goes before any finding does.
FOLDED_LIMITS = (
    *(FoldedLimits(findings=300, evidence=evidence) for evidence in (300, 100, 30, 10, 0)),
    *(FoldedLimits(findings, evidence=0) for findings in (150, 80, 40, 20, 8, 3, 1)),
)


def render_comment(overview: Overview) -> str:
    """The whole body, marker first. The same overview always gives the same text."""
    visible, overflow = _split_findings(overview)
    top = f"{marker_of(overview).line()}\n{_unfolded(overview, visible)}"
    for limits in FOLDED_LIMITS:
        body = paragraphs(top, _folded(overview, overflow, limits), _footer(overview, _left_out(limits)))
        if len(body) <= MAX_COMMENT_LENGTH:
            return body
    # Every list in the unfolded part has a cap, so this fits.
    return paragraphs(top, _footer(overview, "everything folded was left out"))


def _split_findings(overview: Overview) -> tuple[list[AnyFinding], list[AnyFinding]]:
    """The open findings that show at once, and the rest. After a merge, the notice has the screen to itself."""
    visible, overflow = [], []
    for wording, found in by_kind(told_once(overview.open_findings)):
        room = 0 if overview.tells_of_merge else wording.visible
        visible += found[:room]
        overflow += found[room:]
    return visible, overflow


def _unfolded(overview: Overview, visible: Sequence[AnyFinding]) -> str:
    with_figures = [result for result in _by_urgency(overview) if result.run.has_result and overview.asked]
    with_figures = with_figures[: len(DIFFERENCES)]
    return paragraphs(
        f"### {headline(overview)}",
        muted_notice(overview),
        after_merge_notice(overview),
        show_kinds(visible, overview, len(visible), advise=True),
        *(differences(result, overview, DIFFERENCES[len(with_figures)]) for result in with_figures),
        show_artifact_differences(overview, ASKED_ARTIFACTS) if overview.asked else "",
        show_single_errors(overview, ASKED_ERRORS) if overview.asked else "",
        notes(overview),
        settings_problems(overview.caveats.problems),
    )


def _by_urgency(overview: Overview) -> list[Result]:
    def urgency(result: Result) -> tuple[bool, bool, bool]:
        is_quiet = not any(finding.is_open for finding in result.findings)
        return result.run.sha != overview.head, is_quiet, not result.run.has_result

    return sorted(overview.results, key=urgency)


def _folded(overview: Overview, overflow: Sequence[AnyFinding], limits: FoldedLimits) -> str:
    def fold_findings(title: str, findings: Sequence[AnyFinding], most: int, *, advise: bool = False) -> str:
        return fold(f"{title}: {count_kinds(findings)}", show_kinds(findings, overview, most, advise=advise))

    told = told_once(overview.findings)
    excerpts = {line for one in overview.findings if one.kind == "failure" for line in one.evidence.lines}
    unquoted = [one for one in overview.open_findings if one.part_of and one.evidence.message not in excerpts]
    workflows = [
        workflow_fold(result, overview, limits.findings, limits.evidence)
        for result in _by_urgency(overview)
        if result.run.has_result
    ]
    if len(workflows) > MAX_WORKFLOW_FOLDS + 1:
        rest = workflows[MAX_WORKFLOW_FOLDS:]
        workflows[MAX_WORKFLOW_FOLDS:] = [fold(pluralise(len(rest), "more workflow"), paragraphs(*rest))]
    excused = [finding for finding in told if finding.owner != "author"]
    return paragraphs(
        fold_findings("Before the merge" if overview.tells_of_merge else "More findings", overflow, limits.findings),
        fold_findings("In the failed jobs", unquoted, limits.findings),
        fold_findings("Not from this pull request", excused, limits.evidence, advise=True),
        fold_findings("Accepted", [finding for finding in told if finding.accepted], limits.evidence),
        *workflows,
    )


def _left_out(limits: FoldedLimits) -> str:
    if limits.evidence:  # each list that was cut says so itself
        return "" if limits == FOLDED_LIMITS[0] else "some detail was left out"
    if limits.findings == FOLDED_LIMITS[0].findings:
        return "the evidence was left out"
    return "the evidence and some findings were left out"


def _footer(overview: Overview, left_out: str) -> str:
    results = overview.judged
    compared, jobs = sum(map(count_judged_jobs, results)), sum(len(one.run.unskipped_jobs) for one in results)
    sources = {source_name(result.source) for result in results if result.baseline}
    against = f" with {sources.pop()}" if len(sources) == 1 else ""
    footer = join_with_dots(
        short_sha(overview.head) if results and overview.head else "",
        f"{compared:,} of {pluralise(jobs, 'job')} compared{against}" if results else "",
        left_out and f"{left_out} to fit GitHub's size limit",
        link("details", overview.details_url) if overview.details_url else "",
        "`/ci-compare help`" if overview.command_hints else "",
    )
    return footer and f"<sub>{footer}</sub>"
