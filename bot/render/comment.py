"""A view as one comment. The verdict and where to look come first, and the evidence is folded."""

from collections.abc import Sequence

from bot.analysis.counts import (
    count_judged_jobs,
    count_started_jobs,
    failures_to_explain,
    has_failed,
    lacks_history,
    needs_attention,
)
from bot.render.after_merge import after_merge_notice
from bot.render.durations import describe_removed_jobs
from bot.render.notes import notes, settings_problems
from bot.render.provenance import WORKFLOW_LIMIT, workflow_link, workflow_name
from bot.render.text import fold, html_code, indented, join_with_and, join_with_dots, link, paragraphs, pluralise
from bot.render.verdict import headline, marker_of, reports_on_head, summarise_findings
from bot.render.view import Section, View
from bot.render.workflow import NOTHING_VISIBLE, FoldedLimits, VisibleLimits, WorkflowSection

MAX_COMMENT_LENGTH = 65_535
# What each workflow may show unfolded, by how many share the screen.
VISIBLE_LIMITS = {1: VisibleLimits(rows=5, errors=3, artifacts=4), 2: VisibleLimits(3, 1, 4), 3: VisibleLimits(2, 1, 2)}
MAX_WORKFLOW_FOLDS = 4
MUTED = "> This report is muted and may be out of date. `/ci-compare unmute` resumes it."
# Tried in order until the comment fits: evidence goes before any finding does.
FOLDED_LIMITS = (
    *(FoldedLimits(findings=300, evidence=evidence) for evidence in (300, 100, 30, 10, 0)),
    *(FoldedLimits(findings, evidence=0) for findings in (150, 80, 40, 20, 8, 3, 1)),
)


def render_comment(view: View) -> str:
    """The whole body, marker first. The same view always gives the same text."""
    workflows = _arranged(view)
    top = f"{marker_of(view).line()}\n{_unfolded(view, workflows)}"
    for limits in FOLDED_LIMITS:
        body = paragraphs(top, _folded(view, workflows, limits), _footer(view, _left_out(limits)))
        if len(body) <= MAX_COMMENT_LENGTH:
            return body
    # Every list in the unfolded part has a cap, so this fits.
    return paragraphs(top, _footer(view, "everything folded was left out"))


def _arranged(view: View) -> list[WorkflowSection]:
    """The workflows, most pressing first. The first few that have something to show share the screen.

    After a merge, the notice about it has the screen to itself.
    """

    def urgency(section: Section) -> tuple[bool, bool, bool, bool, float, str, int]:
        report, run = section.report, section.report.run
        extra = sum(change.extra for change in report.slowdowns)
        has_new_failure = bool(failures_to_explain(report, "new"))
        pressing = (run.sha != view.head, not has_new_failure, not report.has_findings, not run.has_result)
        return *pressing, -extra, run.workflow, run.workflow_id

    sections = sorted(view.sections, key=urgency)
    shown = [one for one in sections if one.report.run.has_result and (view.asked or one.report.run.sha == view.head)]
    if not view.asked:
        shown = [one for one in shown if needs_attention(one.report)] or shown
    featured = {id(section) for section in shown[: len(VISIBLE_LIMITS)] if not view.after_merge}
    return [
        WorkflowSection(view, one, VISIBLE_LIMITS[len(featured)] if id(one) in featured else NOTHING_VISIBLE)
        for one in sections
    ]


def _unfolded(view: View, workflows: Sequence[WorkflowSection]) -> str:
    featured = [workflow for workflow in workflows if workflow.visible != NOTHING_VISIBLE]
    overflowing = [workflow.section.report for workflow in workflows if workflow.overflows()]
    return paragraphs(
        f"### {headline(view)}",
        MUTED if view.muted else "",
        after_merge_notice(view.after_merge, view.repository_url, view.prices),
        *(workflow.unfolded() for workflow in featured),
        *_removed_from_folded(view, workflows)[:MAX_WORKFLOW_FOLDS],
        f"More findings in {join_with_and(overflowing, workflow_link)} are folded below." if overflowing else "",
        featured[0].totals() if len(featured) == 1 else "",
        notes(view, [workflow.section.report for workflow in workflows]),
        settings_problems(view.problems),
    )


def _removed_from_folded(view: View, workflows: Sequence[WorkflowSection]) -> list[str]:
    """Jobs that no longer run are never only in a fold."""
    reports = (workflow.section.report for workflow in workflows if workflow.visible == NOTHING_VISIBLE)
    return [
        join_with_dots(workflow_link(report), removed)
        for report in reports
        if report.run.sha == view.head and not view.after_merge and (removed := describe_removed_jobs(report.timing))
    ]


def _folded(view: View, workflows: Sequence[WorkflowSection], limits: FoldedLimits) -> str:
    if len(workflows) == 1 and workflows[0].visible != NOTHING_VISIBLE:
        return workflows[0].folded(limits)
    folds = [_workflow_fold(view, workflow, limits) for workflow in workflows if workflow.section.report.run.has_result]
    if len(folds) <= MAX_WORKFLOW_FOLDS + 1:
        return paragraphs(*folds)
    rest = folds[MAX_WORKFLOW_FOLDS:]
    return paragraphs(*folds[:MAX_WORKFLOW_FOLDS], fold(pluralise(len(rest), "more workflow"), paragraphs(*rest)))


def _workflow_fold(view: View, workflow: WorkflowSection, limits: FoldedLimits) -> str:
    report = workflow.section.report
    summary = join_with_dots(
        html_code(workflow_name(report.run), WORKFLOW_LIMIT),
        "" if report.run.sha == view.head else f"earlier commit {html_code(report.run.sha[:7])}",
        summarise_findings([report]) or ("too little history" if lacks_history(report) else "no open findings"),
        "failed" if has_failed(report) else "",
    )
    heading = workflow.heading() if workflow.visible == NOTHING_VISIBLE else ""
    return fold(summary, indented(paragraphs(heading, workflow.totals(), workflow.folded(limits))))


def _left_out(limits: FoldedLimits) -> str:
    if limits.evidence:  # each list that was cut says so itself
        return "" if limits == FOLDED_LIMITS[0] else "some detail was left out"
    return (
        "the evidence was left out"
        if limits.findings == FOLDED_LIMITS[0].findings
        else "the evidence and some findings were left out"
    )


def _footer(view: View, left_out: str) -> str:
    reports = reports_on_head(view)
    compared, jobs = sum(map(count_judged_jobs, reports)), sum(map(count_started_jobs, reports))
    acceptable = view.reply_to is None and not view.after_merge and any(report.has_findings for report in reports)
    footer = join_with_dots(
        f"{compared:,} of {pluralise(jobs, 'job')} compared" if reports else "",
        left_out and f"{left_out} to fit GitHub's size limit",
        link("details", view.details_url) if view.details_url else "",
        "intended? `/ci-compare accept`" if view.command_hints and acceptable else "",
        "`/ci-compare help`" if view.command_hints else "",
    )
    return footer and f"<sub>{footer}</sub>"
