"""Which commit was compared with which runs."""

from collections.abc import Sequence

from bot.analysis.baseline import Source
from bot.model.options import MIN_BASELINE_RUNS
from bot.model.report import Report
from bot.model.run import Job, Run
from bot.render.figures import day
from bot.render.text import code, join_with_and, join_with_dots, link, paragraphs, pluralise, short_sha
from bot.render.view import Section

WORKFLOW_LIMIT = 60


def workflow_name(run: Run) -> str:
    return run.workflow or run.workflow_path or "workflow"


def workflow_link(report: Report) -> str:
    return link(code(workflow_name(report.run), WORKFLOW_LIMIT), report.run.url)


def job_link(job: Job, limit: int = 120) -> str:
    return link(code(job.name, limit), job.url)


def heading(section: Section, head: str) -> str:
    run = section.report.run
    judged = short_sha(run.sha) if run.sha == head else f"earlier commit {short_sha(run.sha)}"
    attempt = f" (attempt {run.result_attempt})" if run.result_attempt > 1 else ""
    return join_with_dots(
        f"**{workflow_link(section.report)}**", f"{run.sha and judged}{attempt} {_against(section)}".strip()
    )


def source_name(source: Source) -> str:
    match source.kind:
        case "branch" | "pulls":
            return code(source.name, WORKFLOW_LIMIT)
        case "queue":
            return f"{code(source.name, WORKFLOW_LIMIT)} and its merge queue"
        case "commit":
            return f"commit {short_sha(source.name)}"
        case "pull":  # in code, or GitHub would note the mention on that pull request
            return f"pull request {code('#' + source.name.removeprefix('#'))}"
        case "run":
            return f"run {code(source.name)}"
        case "files":
            return "the baseline"


def runs_used(section: Section, most: int) -> str:
    def links(label: str, runs: Sequence[Run]) -> str:
        return f"{label}, newest first: {join_with_and(runs[::-1], _run_link, most)}" if runs and most else ""

    report = section.report
    return paragraphs(links("Baseline", report.baseline), links("Other pull requests", report.others))


def _run_link(run: Run) -> str:
    return link(f"run {run.number or run.id}", run.url)


def _against(section: Section) -> str:
    source, baseline, others = section.source, section.report.baseline, section.report.others
    name = source_name(source)
    # Other pull requests are always evidence, but are named only where the verdict rests on them.
    other_pulls = others if source.kind == "pulls" or len(baseline) < MIN_BASELINE_RUNS else ()
    runs = sorted([*baseline, *other_pulls], key=lambda run: (run.started, run.id))
    if not runs:
        return f"with no run of {name} to compare with"
    parts = [name if source.kind == "run" else f"{pluralise(len(baseline), 'run')} of {name}"] if baseline else []
    if other_pulls:
        parts.append(pluralise(len(other_pulls), "other pull request") + ("" if baseline else f" into {name}"))
    fallback = f", since {code(source.instead_of, WORKFLOW_LIMIT)} has too few" if source.instead_of else ""
    return f"against {' and '.join(parts)} {_dates(runs[0], runs[-1])}{fallback}"


def _dates(first: Run, last: Run) -> str:
    """Each date links to its run."""
    since, until = day(first.started), day(last.started)
    if since == until:
        return f"on {link(until, last.url)}"
    if since[-4:] == until[-4:]:
        since = since[:-5]
    return f"from {link(since, first.url)} to {link(until, last.url)}"
