"""A view as one comment. The verdict and where to look come first, and the evidence is folded."""

from collections.abc import Sequence

from bot.analysis.counts import has_failed, judged_jobs, lacks_history, started_jobs
from bot.render.notes import notes, settings_problems
from bot.render.provenance import WORKFLOW_LIMIT, workflow_link, workflow_name
from bot.render.text import counted, dotted, fold, html_code, indented, listed, paragraphs
from bot.render.verdict import findings, headline, marker_of, results
from bot.render.view import Section, View
from bot.render.workflow import FOLDED, Room, Screen, Workflow

__all__ = ["LONGEST_COMMENT", "marker_of", "render"]

LONGEST_COMMENT = 65_535
# What each workflow may show unfolded, by how many share the screen.
SCREENS = {1: Screen(rows=5, errors=3, artifacts=4), 2: Screen(3, 1, 4), 3: Screen(2, 1, 2)}
MOST_WORKFLOW_FOLDS = 4
# Tried in order until the comment fits: evidence goes before any finding does.
ROOMS = (
    *(Room(findings=300, evidence=evidence) for evidence in (300, 100, 30, 10, 0)),
    *(Room(findings, evidence=0) for findings in (150, 80, 40, 20, 8, 3, 1)),
)


def render(view: View) -> str:
    """The whole body, marker first. The same view always gives the same text."""
    workflows = _arranged(view)
    top = f"{marker_of(view).line()}\n{_unfolded(view, workflows)}"
    for room in ROOMS:
        body = paragraphs(top, _folded(view, workflows, room), _footer(view, _left_out(room)))
        if len(body) <= LONGEST_COMMENT:
            return body
    # Every list in the unfolded part has a cap, so this fits.
    return paragraphs(top, _footer(view, "everything folded was left out"))


def _arranged(view: View) -> list[Workflow]:
    """The workflows, most pressing first. The first few that have something to show share the screen."""

    def urgency(section: Section) -> tuple[bool, bool, bool, float, str, int]:
        report, run = section.report, section.report.run
        extra = sum(change.extra for change in report.slowdowns)
        return run.sha != view.head, not report.has_findings, not run.has_result, -extra, run.workflow, run.workflow_id

    sections = sorted(view.sections, key=urgency)
    shown = [one for one in sections if one.report.run.has_result and (view.asked or one.report.run.sha == view.head)]
    if not view.asked:
        shown = [one for one in shown if one.report.has_findings] or shown
    featured = {id(section) for section in shown[: len(SCREENS)]}
    return [Workflow(view, one, SCREENS[len(featured)] if id(one) in featured else FOLDED) for one in sections]


def _unfolded(view: View, workflows: Sequence[Workflow]) -> str:
    featured = [workflow for workflow in workflows if workflow.screen != FOLDED]
    overflowing = [workflow.section.report for workflow in workflows if workflow.overflows()]
    return paragraphs(
        f"### {headline(view)}",
        *(workflow.unfolded() for workflow in featured),
        f"More findings in {listed(overflowing, workflow_link)} are folded below." if overflowing else "",
        featured[0].totals() if len(featured) == 1 else "",
        notes(view, [workflow.section.report for workflow in workflows]),
        settings_problems(view.problems),
    )


def _folded(view: View, workflows: Sequence[Workflow], room: Room) -> str:
    if len(workflows) == 1 and workflows[0].screen != FOLDED:
        return workflows[0].folded(room)
    folds = [_workflow_fold(view, workflow, room) for workflow in workflows if workflow.section.report.run.has_result]
    if len(folds) <= MOST_WORKFLOW_FOLDS + 1:
        return paragraphs(*folds)
    rest = folds[MOST_WORKFLOW_FOLDS:]
    return paragraphs(*folds[:MOST_WORKFLOW_FOLDS], fold(counted(len(rest), "more workflow"), paragraphs(*rest)))


def _workflow_fold(view: View, workflow: Workflow, room: Room) -> str:
    report = workflow.section.report
    summary = dotted(
        html_code(workflow_name(report.run), WORKFLOW_LIMIT),
        "" if report.run.sha == view.head else f"earlier commit {html_code(report.run.sha[:7])}",
        findings([report]) or ("too little history" if lacks_history(report) else "no open findings"),
        "failed" if has_failed(report) else "",
    )
    heading = workflow.heading() if workflow.screen == FOLDED else ""
    return fold(summary, indented(paragraphs(heading, workflow.totals(), workflow.folded(room))))


def _left_out(room: Room) -> str:
    if room.evidence:  # each list that was cut says so itself
        return "" if room == ROOMS[0] else "some detail was left out"
    return (
        "the evidence was left out"
        if room.findings == ROOMS[0].findings
        else "the evidence and some findings were left out"
    )


def _footer(view: View, left_out: str) -> str:
    reports = results(view)
    compared, jobs = sum(map(judged_jobs, reports)), sum(map(started_jobs, reports))
    acceptable = view.reply_to is None and any(report.has_findings for report in reports)
    footer = dotted(
        f"{compared:,} of {counted(jobs, 'job')} compared" if reports else "",
        left_out and f"{left_out} to fit GitHub's size limit",
        "intended? `/ci-compare accept`" if view.command_hints and acceptable else "",
        "`/ci-compare help`" if view.command_hints else "",
    )
    return footer and f"<sub>{footer}</sub>"
