"""Names and links that say where a finding is, and which commit was compared with which runs."""

from collections.abc import Sequence
from urllib.parse import quote

from bot.model.failures import Error
from bot.model.finding import AnyFinding, Source
from bot.model.options import MIN_BASELINE_RUNS
from bot.model.result import Overview, Result
from bot.model.run import Job, RunSummary
from bot.model.symptom import Elsewhere
from bot.render.figures import day
from bot.render.text import code, join_with_and, join_with_dots, link, paragraphs, plain, pluralise, short_sha

WORKFLOW_LIMIT = 60


def workflow_name(run: RunSummary) -> str:
    return run.workflow or run.workflow_path or "workflow"


def workflow_link(run: RunSummary) -> str:
    return link(code(workflow_name(run), WORKFLOW_LIMIT), run.url)


def job_link(job: Job, limit: int = 120) -> str:
    return link(code(job.name, limit), job.url)


def name_workflow_among(finding: AnyFinding, overview: Overview) -> str:
    """Empty where there is only one."""
    return workflow_link(finding.run) if finding.run and len(overview.judged) > 1 else ""


def file_link(error: Error, finding: AnyFinding, overview: Overview) -> str:
    if not error.path:
        return ""
    path = plain(error.path).replace("\\", "/").removeprefix("./")
    label = code(f"{path}:{error.line}" if error.line else path, 60)
    # With `..`, a link could lead to any repository on the host.
    if not overview.repository_url or {"", ".", ".."} & set(path.split("/")):
        return label
    sha, anchor = finding.run.sha if finding.run else overview.head, f"#L{error.line}" if error.line else ""
    return link(label, f"{overview.repository_url}/blob/{sha}/{quote(path)}{anchor}")


def describe_axis(values: Sequence[str]) -> str:
    return f", those with {join_with_and(values, lambda value: code(value, 40))}" if values else ""


def offer_accept(overview: Overview) -> str:
    """A sentence to follow a next step. Only the pull request's own comment shows what `accept` would take."""
    return " Intended? `/ci-compare accept`" if overview.command_hints and overview.reply_to is None else ""


def heading(result: Result, head: str) -> str:
    run = result.run
    judged = short_sha(run.sha) if run.sha == head else f"earlier commit {short_sha(run.sha)}"
    attempt = f" (attempt {run.result_attempt})" if run.result_attempt > 1 else ""
    return join_with_dots(f"**{workflow_link(run)}**", f"{run.sha and judged}{attempt} {_against(result)}".strip())


def source_name(source: Source | None) -> str:
    if not source or source.kind == "files":
        return "the baseline"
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


def runs_used(result: Result, most: int) -> str:
    def links(label: str, runs: Sequence[RunSummary]) -> str:
        return f"{label}, newest first: {join_with_and(runs[::-1], _run_link, most)}" if runs and most else ""

    return paragraphs(links("Baseline", result.baseline), links("Other pull requests", result.others))


def _run_link(run: RunSummary) -> str:
    return link(f"run {run.number or run.id}", run.url)


def _against(result: Result) -> str:
    source, baseline, others = result.source, result.baseline, result.others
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


def _dates(first: RunSummary, last: RunSummary) -> str:
    """Each date links to its run."""
    since, until = day(first.started), day(last.started)
    if since == until:
        return f"on {link(until, last.url)}"
    if since[-4:] == until[-4:]:
        since = since[:-5]
    return f"from {link(since, first.url)} to {link(until, last.url)}"


def describe_elsewhere(what: str, elsewhere: Elsewhere) -> str:
    """Such as "as slow on 2 other pull requests". Other repositories go unnamed."""
    places = [
        "on a later run of the base branch" if elsewhere.on_branch else "",
        f"on {pluralise(elsewhere.pulls, 'other pull request')}" if elsewhere.pulls else "",
        f"on {pluralise(count, 'pull request')} in other repositories"
        if (count := elsewhere.in_other_repositories)
        else "",
    ]
    return link(f"{what} {' and '.join(filter(None, places))}", elsewhere.url)
