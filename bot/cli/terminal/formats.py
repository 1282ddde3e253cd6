"""A comparison for people, and for a job summary."""

from dataclasses import replace

from bot.model.result import Overview
from bot.render.artifacts import show_artifact_differences
from bot.render.comment import render_comment
from bot.render.durations import added_and_removed_summary
from bot.render.errors import show_single_errors
from bot.render.findings import show_kinds, told_once
from bot.render.headline import headline
from bot.render.notes import notes, settings_problems
from bot.render.text import paragraphs
from bot.render.workflow import differences

# Findings are never cut. Each workflow's other jobs get this many rows.
ROWS_ALONE, ROWS_AMONG_SEVERAL = 10, 3


def for_terminal(overview: Overview) -> str:
    """Markdown without folds: what the comment shows at once, with room for every finding."""
    overview = replace(overview, command_hints=False, asked=True)
    findings, rows = told_once(overview.findings), ROWS_ALONE if len(overview.judged) == 1 else ROWS_AMONG_SEVERAL
    excused = show_kinds([one for one in findings if one.owner != "author"], overview, len(findings), advise=True)
    return paragraphs(
        f"### {headline(overview)}",
        show_kinds([one for one in findings if one.is_open], overview, len(findings), advise=True),
        excused and f"#### Not from this pull request\n\n{excused}",
        *(
            paragraphs(differences(result, overview, rows), added_and_removed_summary(result.timing))
            for result in overview.judged
        ),
        show_artifact_differences(overview),
        show_single_errors(overview),
        notes(overview),
        settings_problems(overview.caveats.problems),
    )


def as_markdown(overview: Overview) -> str:
    return render_comment(replace(overview, command_hints=False))
