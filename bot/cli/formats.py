"""A comparison for people, for a job summary, and as JSON for scripts."""

import json
from dataclasses import asdict, replace

from bot.analysis.failures.causes import find_failed_step
from bot.model.artifacts import ArtifactState
from bot.model.failures import Error, FailureGroup
from bot.model.result import Overview, Result
from bot.model.tests import SuiteResult
from bot.model.timing import JobTiming
from bot.render.artifacts import show_artifact_differences
from bot.render.comment import render_comment
from bot.render.durations import added_and_removed_summary
from bot.render.errors import show_single_errors
from bot.render.failures import failed_step_url
from bot.render.findings import show_kinds, told_once
from bot.render.headline import headline
from bot.render.marker import marker_of
from bot.render.notes import notes, settings_problems
from bot.render.provenance import workflow_name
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


def as_json(overview: Overview) -> str:
    """The shape is documented in docs/terminal.md. Fields may be added, but none may change."""
    marker = marker_of(overview)
    on_head = [result.run for result in overview.on_head]
    facts = dict(
        head=marker.head or None,
        state=marker.state,
        slow=marker.slow,
        errors=marker.errors,
        artifacts=marker.artifacts,
        added=marker.added,
        failed_new=marker.failed_new,
        failed_inherited=marker.failed_inherited,
        failed_flaky=marker.failed_flaky,
        slow_tests=marker.slow_tests,
        runs=list(map(_run, overview.judged)),
        running=list(overview.caveats.running),
        not_compared=[
            dict(workflow=workflow_name(run), conclusion=run.conclusion) for run in on_head if not run.has_result
        ],
        required_artifacts=list(map(_artifact, overview.caveats.required_artifacts)),
        settings_problems=list(map(asdict, overview.caveats.problems)),
    )
    return json.dumps(facts, indent=2)


def _run(result: Result) -> dict[str, object]:
    run, tests = result.run, asdict(result.tests or SuiteResult())
    return dict(
        workflow=workflow_name(run),
        id=run.id,
        attempt=run.attempt,
        url=run.url,
        conclusion=run.conclusion,
        incomplete=list(run.incomplete),
        baseline=[past.id for past in result.baseline],
        others=[past.id for past in result.others],
        jobs=list(map(_job, result.timing.jobs)),
        errors=list(map(_error, result.errors)),
        single_errors=list(map(_error, result.single_errors)),
        failures=list(map(describe_failure, result.failures)),
        artifacts=list(map(_artifact, result.artifacts)),
        tests=tests["tally"],
        failed_tests=tests["failed"],
        slow_tests=tests["slow"],
        unread_reports=tests["unread"],
    )


def _job(timing: JobTiming) -> dict[str, object]:
    return dict(
        name=timing.job.name,
        labels=list(timing.job.labels),
        url=timing.job.url,
        seconds=round(timing.job.seconds),
        usual=_whole(timing.usual),
        slower_from=_whole(timing.slower_from),
        verdict=timing.level or ("usual" if timing.judged else None),
        reason=timing.reason,
        explanation=asdict(timing.explanation) if timing.explanation else None,
    )


def _error(error: Error) -> dict[str, object]:
    return dict(message=error.message, origin=error.origin, count=error.count, jobs=[job.name for job, _ in error.jobs])


def describe_failure(group: FailureGroup) -> dict[str, object]:
    step = find_failed_step(group.example)
    return dict(
        kind=group.kind,
        cause=group.message or None,
        lines=list(group.lines),
        step=step and step.name,
        url=failed_step_url(group.example),
        jobs=[job.name for job in group.jobs],
        inferred=[job.name for job in group.inferred_jobs],
        gates=[job.name for job in group.gates],
        values=list(group.values),
        evidence=group.evidence,
        cured_by_rerun=group.cured_by_rerun,
    )


def _artifact(state: ArtifactState) -> dict[str, object]:
    size = None if state.absent else state.artifact.size
    return dict(
        name=state.artifact.name,
        size=size,
        usual_size=state.usual_size,
        problem=state.problem,
        new=state.new,
        unjudged=state.doubt,
    )


def _whole(seconds: float | None) -> int | None:
    return None if seconds is None else round(seconds)
