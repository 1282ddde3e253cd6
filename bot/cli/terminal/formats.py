"""A comparison for people, for a job summary, and for scripts."""

from dataclasses import replace

from bot.analysis.counts import failures_to_explain
from bot.render.comment import render_comment
from bot.render.durations import added_and_removed_summary
from bot.render.failures import failure_list
from bot.render.notes import notes, settings_problems
from bot.render.provenance import workflow_name
from bot.render.text import paragraphs
from bot.render.verdict import headline
from bot.render.view import Section, View
from bot.render.workflow import EXCUSED_KINDS, VisibleLimits, WorkflowSection

# Findings are never cut. Other jobs fill a workflow's table up to this many rows.
ROWS_ALONE, ROWS_AMONG_SEVERAL = 10, 3


def for_terminal(view: View) -> str:
    """Markdown without folds: what the comment shows at once, with room for every finding."""
    sections = sorted(view.sections, key=lambda one: (not one.report.has_findings, workflow_name(one.report.run)))
    shown = [one for one in sections if one.report.run.sha == view.head and one.report.run.has_result]
    return paragraphs(
        f"### {headline(view)}",
        *(_workflow(view, section, ROWS_ALONE if len(shown) == 1 else ROWS_AMONG_SEVERAL) for section in shown),
        notes(view, [section.report for section in sections]),
        settings_problems(view.problems),
    )


def as_markdown(view: View) -> str:
    return render_comment(replace(view, command_hints=False))


def _workflow(view: View, section: Section, rows: int) -> str:
    report = section.report
    visible = VisibleLimits(
        max(rows, len(report.slowdowns)), len(report.errors) + len(report.failures), len(report.artifacts)
    )
    workflow = WorkflowSection(view, section, visible)
    return paragraphs(
        workflow.unfolded(),
        failure_list(section, [group for kind in EXCUSED_KINDS for group in failures_to_explain(report, kind)]),
        added_and_removed_summary(report.timing),
        workflow.totals().replace(" · ", "<br>"),
    )
