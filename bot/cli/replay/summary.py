"""A replay in Markdown, for the terminal and for the page."""

from itertools import starmap

from bot.analysis.counts import lacks_history
from bot.cli.replay.advice import Advice
from bot.cli.replay.judging import SENSITIVITIES
from bot.cli.replay.tally import ReplaySummary, WorkflowProfile
from bot.cli.terminal.connection import Connection
from bot.model.options import MIN_BASELINE_RUNS, Sensitivity
from bot.render.durations import describe_change, history_sparkline
from bot.render.figures import day, duration, percent_change, signed_duration
from bot.render.notes import settings_problems
from bot.render.provenance import WORKFLOW_LIMIT, job_link, workflow_link, workflow_name
from bot.render.text import code, join_with_and, join_with_dots, link, paragraphs, pluralise, table
from bot.render.verdict import summarise_findings
from bot.services.settings_files import PATH

NOISIEST = 5
NOISY_FROM_SECONDS = 60  # a shorter job varies much, and matters little
LONG_SECONDS = 300


def overview(github: Connection, replayed: ReplaySummary, gap: str) -> str:
    return paragraphs(
        _opening(github, replayed),
        gap and f"**Incomplete:** {code(gap, 500)}",
        settings_problems(github.problems),
        _counts(replayed, github.config.sensitivity),
        _titled("Which pull requests", _commented(replayed, github)),
    )


def details(replayed: ReplaySummary, sensitivity: Sensitivity, advice: Advice) -> str:
    """It ends where the settings file is to follow."""
    smallest = paragraphs(*map(_smallest, replayed.workflows))
    return paragraphs(
        _titled("Noisiest jobs", _noisiest(replayed)),
        _titled(f"Smallest slowdown that `{sensitivity}` sees in one job", smallest),
        _titled(f"Suggested `{PATH}`", f"{advice.reasons} Keep any other keys that your file has."),
    )


def _titled(title: str, body: str) -> str:
    return body and paragraphs(f"### {title}", body)


def _opening(github: Connection, replayed: ReplaySummary) -> str:
    first, last = replayed.period
    commented, pulls = len(replayed.comments[github.config.sensitivity]), len(replayed.pulls)
    verdict = f"{commented:,} of {pluralise(pulls, 'pull request')} would have got a comment"
    return paragraphs(
        f"### {verdict if pulls else 'No pull request among these runs'}",
        f"{link(code(github.repository.full_name), github.repository.html_url)}: "
        f"{pluralise(len(replayed.outcomes), 'run')} "
        f"of {pluralise(len(replayed.workflows), 'workflow')}, from {day(first)} to {day(last)}.",
        _unjudged(replayed),
        _partly_read(replayed),
    )


def _unjudged(replayed: ReplaySummary) -> str:
    short = [outcome for outcome in replayed.outcomes if outcome.pull and lacks_history(outcome.report)]
    if not short:
        return ""
    workflows = sorted({workflow_name(outcome.report.run) for outcome in short})
    return (
        f"{pluralise(len({outcome.pull for outcome in short}), 'pull request')} had too little history to judge "
        f"durations in {join_with_and(workflows, code)}, which takes {MIN_BASELINE_RUNS} successful runs."
    )


def _partly_read(replayed: ReplaySummary) -> str:
    gaps = [outcome.report.run.incomplete for outcome in replayed.outcomes if outcome.report.run.incomplete]
    if not gaps:
        return ""
    parts = sorted({part for gap in gaps for part in gap})
    hint = " Annotations take a token that can read checks, and then a new cache." if "annotations" in parts else ""
    runs = pluralise(len(gaps), "run")
    return f"**Findings may be missing:** the {join_with_and(parts, str)} of {runs} were not all read.{hint}"


def _counts(replayed: ReplaySummary, current: Sensitivity) -> str:
    rows = (
        [
            f"**{level}** (current)" if level == current else level,
            f"{len(comments):,}",
            f"{len(comments) / len(replayed.pulls):.0%}",
        ]
        for level, comments in replayed.comments.items()
        if replayed.pulls
    )
    return table(["Sensitivity", "Comments", "Share"], rows, figures=("Comments", "Share"))


def _commented(replayed: ReplaySummary, github: Connection) -> str:
    def row(pull: int, quietest: Sensitivity) -> list[str]:
        report = replayed.comments[github.config.sensitivity].get(pull) or replayed.comments[quietest][pull]
        return [
            f"{link(f'#{pull}', f'{github.repository.html_url}/pull/{pull}')} {summarise_findings([report])}",
            join_with_dots(workflow_link(report), join_with_and(report.slowdowns, describe_change, 2)),
            quietest,
        ]

    quietest: dict[int, Sensitivity] = {}
    for level in SENSITIVITIES:
        for pull in sorted(replayed.comments[level], reverse=True):
            quietest.setdefault(pull, level)
    return table(["Pull request", "Where", "Quietest level"], starmap(row, quietest.items()))


def _noisiest(replayed: ReplaySummary) -> str:
    jobs = [
        (workflow, job) for workflow in replayed.workflows for job in workflow.jobs if job.usual >= NOISY_FROM_SECONDS
    ]
    rows = (
        [
            job_link(job.timing.job, 300),  # in full, to be copied into `ignore.jobs`
            code(workflow.name, WORKFLOW_LIMIT) if len(replayed.workflows) > 1 else "",
            " – ".join(map(duration, job.usual_range)),
            pluralise(job.flagged_in, "PR") if job.flagged_in else "",
            history_sparkline(job.timing.history),
        ]
        for workflow, job in sorted(jobs, key=lambda pair: -pair[1].noise)[:NOISIEST]
    )
    return table(["Job", "Where", "Usual range", "Flagged", "History"], rows, figures=("Usual range", "Flagged"))


def _smallest(workflow: WorkflowProfile) -> str:
    rows = (
        [
            link(code(job.name, 120), job.timing.job.url),
            duration(job.usual),
            signed_duration(job.slower_from - job.usual),
            percent_change(job.slower_from, job.usual),
        ]
        for job in workflow.jobs
        if job.usual >= LONG_SECONDS
    )
    figures = ("Usually", "Seen from", "Change")
    return table([f"Jobs of {code(workflow.name, WORKFLOW_LIMIT)}", *figures], rows, figures=figures)
