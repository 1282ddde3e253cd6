"""A replay in Markdown, for the terminal and for the page."""

from itertools import starmap

from bot.analysis.counts import lacks_history
from bot.cli.replay.advice import Advice
from bot.cli.replay.judging import SENSITIVITIES
from bot.cli.replay.tally import Tally, WorkflowProfile
from bot.cli.terminal.connection import Connection
from bot.model.options import LEAST_RUNS, Sensitivity
from bot.render.durations import history, subject
from bot.render.figures import day, duration, percent_change, signed_duration
from bot.render.notes import settings_problems
from bot.render.provenance import WORKFLOW_LIMIT, job_link, workflow_link, workflow_name
from bot.render.text import code, counted, dotted, link, listed, paragraphs, table
from bot.render.verdict import findings
from bot.services.settings_files import PATH

NOISIEST = 5
NOISY_FROM_SECONDS = 60  # a shorter job varies much, and matters little
LONG_SECONDS = 300


def overview(github: Connection, tally: Tally, gap: str) -> str:
    return paragraphs(
        _opening(github, tally),
        gap and f"**Incomplete:** {code(gap, 500)}",
        settings_problems(github.problems),
        _counts(tally, github.config.sensitivity),
        _titled("Which pull requests", _commented(tally, github)),
    )


def details(tally: Tally, sensitivity: Sensitivity, advice: Advice) -> str:
    """It ends where the settings file is to follow."""
    smallest = paragraphs(*map(_smallest, tally.workflows))
    return paragraphs(
        _titled("Noisiest jobs", _noisiest(tally)),
        _titled(f"Smallest slowdown that `{sensitivity}` sees in one job", smallest),
        _titled(f"Suggested `{PATH}`", f"{advice.reasons} Keep any other keys that your file has."),
    )


def _titled(title: str, body: str) -> str:
    return body and paragraphs(f"### {title}", body)


def _opening(github: Connection, tally: Tally) -> str:
    first, last = tally.period
    commented, pulls = len(tally.comments[github.config.sensitivity]), len(tally.pulls)
    verdict = f"{commented:,} of {counted(pulls, 'pull request')} would have got a comment"
    return paragraphs(
        f"### {verdict if pulls else 'No pull request among these runs'}",
        f"{link(code(github.repository.full_name), github.repository.html_url)}: {counted(len(tally.outcomes), 'run')} "
        f"of {counted(len(tally.workflows), 'workflow')}, from {day(first)} to {day(last)}.",
        _unjudged(tally),
        _partly_read(tally),
    )


def _unjudged(tally: Tally) -> str:
    short = [outcome for outcome in tally.outcomes if outcome.pull and lacks_history(outcome.report)]
    if not short:
        return ""
    workflows = sorted({workflow_name(outcome.report.run) for outcome in short})
    return (
        f"{counted(len({outcome.pull for outcome in short}), 'pull request')} had too little history to judge "
        f"durations in {listed(workflows, code)}, which takes {LEAST_RUNS} successful runs."
    )


def _partly_read(tally: Tally) -> str:
    gaps = [outcome.report.run.incomplete for outcome in tally.outcomes if outcome.report.run.incomplete]
    if not gaps:
        return ""
    parts = sorted({part for gap in gaps for part in gap})
    hint = " Annotations take a token that can read checks, and then a new cache." if "annotations" in parts else ""
    return (
        f"**Findings may be missing:** the {listed(parts, str)} of {counted(len(gaps), 'run')} were not all read.{hint}"
    )


def _counts(tally: Tally, current: Sensitivity) -> str:
    rows = (
        [
            f"**{level}** (current)" if level == current else level,
            f"{len(comments):,}",
            f"{len(comments) / len(tally.pulls):.0%}",
        ]
        for level, comments in tally.comments.items()
        if tally.pulls
    )
    return table(["Sensitivity", "Comments", "Share"], rows, figures=("Comments", "Share"))


def _commented(tally: Tally, github: Connection) -> str:
    def row(pull: int, quietest: Sensitivity) -> list[str]:
        report = tally.comments[github.config.sensitivity].get(pull) or tally.comments[quietest][pull]
        return [
            f"{link(f'#{pull}', f'{github.repository.html_url}/pull/{pull}')} {findings([report])}",
            dotted(workflow_link(report), listed(report.slowdowns, subject, 2)),
            quietest,
        ]

    quietest: dict[int, Sensitivity] = {}
    for level in SENSITIVITIES:
        for pull in sorted(tally.comments[level], reverse=True):
            quietest.setdefault(pull, level)
    return table(["Pull request", "Where", "Quietest level"], starmap(row, quietest.items()))


def _noisiest(tally: Tally) -> str:
    jobs = [(workflow, job) for workflow in tally.workflows for job in workflow.jobs if job.usual >= NOISY_FROM_SECONDS]
    rows = (
        [
            job_link(job.timing.job, 300),  # in full, to be copied into `ignore.jobs`
            code(workflow.name, WORKFLOW_LIMIT) if len(tally.workflows) > 1 else "",
            " – ".join(map(duration, job.usual_range)),
            counted(job.flagged_in, "PR") if job.flagged_in else "",
            history(job.timing.history),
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
