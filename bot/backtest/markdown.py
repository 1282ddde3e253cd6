"""A backtest in Markdown, for the terminal and for the page."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import starmap

from bot.advice.model import TITLES, Advice
from bot.analysis.overview import lacks_history
from bot.backtest.summary import SENSITIVITIES, Backtest, ReplayedShift, WorkflowProfile
from bot.config import Problem
from bot.model.options import MIN_BASELINE_RUNS, Sensitivity
from bot.render.durations import describe_change, history_sparkline, short_name, varying_axes
from bot.render.figures import day, duration, percent_change, signed_duration
from bot.render.findings import count_kinds, told_once
from bot.render.html.labels import link_commits, name_jobs, name_shifted_steps
from bot.render.notes import settings_problems
from bot.render.provenance import WORKFLOW_LIMIT, job_link, workflow_link, workflow_name
from bot.render.text import code, join_with_and, join_with_dots, link, paragraphs, pluralise, table

NOISIEST, LISTED_ADVICE = 5, 10
NOISY_FROM_SECONDS = 60  # a shorter job varies much, and matters little
LONG_SECONDS = 300


@dataclass(frozen=True, slots=True)
class SuggestedSettings:
    path: str
    reasons: str
    file: str


@dataclass(frozen=True, slots=True, kw_only=True)
class BacktestView:
    backtest: Backtest
    repository: str
    repository_url: str
    sensitivity: Sensitivity
    problems: Sequence[Problem]  # in the settings file
    suggestion: SuggestedSettings
    incomplete_because: str = ""


def name_workflow(workflow: WorkflowProfile) -> str:
    return workflow_name(workflow.runs[-1].result.run)


def render_overview(view: BacktestView) -> str:
    return paragraphs(
        _summarise(view),
        view.incomplete_because and f"**Incomplete:** {code(view.incomplete_because, 500)}",
        settings_problems(view.problems),
        _tabulate_sensitivities(view.backtest, view.sensitivity),
        _section("Which pull requests", _tabulate_commented_pulls(view)),
        _section("Shifts on the default branch", _tabulate_shifts(view)),
        _section("What to change", paragraphs(*map(_describe_advice, view.backtest.advice[:LISTED_ADVICE]))),
    )


def render_details(view: BacktestView) -> str:
    """It ends where the settings file is to follow."""
    smallest, suggestion = paragraphs(*map(_tabulate_thresholds, view.backtest.workflows)), view.suggestion
    return paragraphs(
        _section("Noisiest jobs", _tabulate_noisiest_jobs(view.backtest)),
        _section(f"Smallest slowdown that `{view.sensitivity}` sees in one job", smallest),
        _section(f"Suggested `{suggestion.path}`", f"{suggestion.reasons} Keep any other keys that your file has."),
    )


def _section(title: str, body: str) -> str:
    return body and paragraphs(f"### {title}", body)


def _summarise(view: BacktestView) -> str:
    backtest = view.backtest
    first, last = backtest.period
    commented, pulls = len(backtest.comments[view.sensitivity]), len(backtest.pulls)
    verdict = f"{commented:,} of {pluralise(pulls, 'pull request')} would have got a comment"
    return paragraphs(
        f"### {verdict if pulls else 'No pull request among these runs'}",
        f"{link(code(view.repository), view.repository_url)}: "
        f"{pluralise(len(backtest.runs), 'run')} "
        f"of {pluralise(len(backtest.workflows), 'workflow')}, from {day(first)} to {day(last)}.",
        _note_unjudged_pulls(backtest),
        _note_partly_read_runs(backtest),
    )


def _note_unjudged_pulls(backtest: Backtest) -> str:
    short = [replayed for replayed in backtest.runs if replayed.pull and lacks_history(replayed.result)]
    if not short:
        return ""
    workflows = sorted({workflow_name(replayed.result.run) for replayed in short})
    return (
        f"{pluralise(len({replayed.pull for replayed in short}), 'pull request')} had too little history to judge "
        f"durations in {join_with_and(workflows, code)}, which takes {MIN_BASELINE_RUNS} successful runs."
    )


def _note_partly_read_runs(backtest: Backtest) -> str:
    gaps = [replayed.result.run.incomplete for replayed in backtest.runs if replayed.result.run.incomplete]
    if not gaps:
        return ""
    parts = sorted({part for gap in gaps for part in gap})
    hint = " Annotations take a token that can read checks, and then a new cache." if "annotations" in parts else ""
    runs = pluralise(len(gaps), "run")
    return f"**Findings may be missing:** the {join_with_and(parts, str)} of {runs} were not all read.{hint}"


def _tabulate_sensitivities(backtest: Backtest, current: Sensitivity) -> str:
    rows = (
        [
            f"**{level}** (current)" if level == current else level,
            f"{len(comments):,}",
            f"{len(comments) / len(backtest.pulls):.0%}",
        ]
        for level, comments in backtest.comments.items()
        if backtest.pulls
    )
    return table(["Sensitivity", "Comments", "Share"], rows, figures=("Comments", "Share"))


def _tabulate_commented_pulls(view: BacktestView) -> str:
    backtest = view.backtest

    def row(pull: int, quietest: Sensitivity) -> list[str]:
        result = backtest.comments[view.sensitivity].get(pull) or backtest.comments[quietest][pull]
        found = count_kinds(told_once(one for one in result.findings if one.is_open))
        return [
            f"{link(f'#{pull}', f'{view.repository_url}/pull/{pull}')} {found}",
            join_with_dots(workflow_link(result.run), join_with_and(result.slowdowns, describe_change, 2)),
            quietest,
        ]

    quietest: dict[int, Sensitivity] = {}
    for level in SENSITIVITIES:
        for pull in sorted(backtest.comments[level], reverse=True):
            quietest.setdefault(pull, level)
    return table(["Pull request", "Where", "Quietest level"], starmap(row, quietest.items()))


def _tabulate_shifts(view: BacktestView) -> str:
    def row(workflow: WorkflowProfile, found: ReplayedShift) -> list[str]:
        shift, steps = found.shift, name_shifted_steps(found.shift)
        commits, url = link_commits([run.sha for run in found.candidates], view.repository_url)
        return [
            join_with_dots(link(day(found.began), found.candidates[-1].url), link(code(commits), url)),
            join_with_dots(
                code(name_workflow(workflow), WORKFLOW_LIMIT) if len(view.backtest.workflows) > 1 else "",
                code(name_jobs([job.name for job in shift.jobs]), 200),
                steps and f"in {code(steps)}",
            ),
            duration(shift.before),
            duration(shift.after),
            percent_change(shift.after, shift.before),
        ]

    shifts = [(workflow, found) for workflow in view.backtest.workflows for found in workflow.shifts]
    shifts.sort(key=lambda pair: pair[1].began, reverse=True)
    figures = ("Before", "After", "Change")
    return table(["Began", "Jobs", *figures], starmap(row, shifts), figures=figures)


def _describe_advice(advice: Advice) -> str:
    savings = {"waiting": advice.wait_seconds, "runner time": advice.runner_seconds}
    saved = " and ".join(f"{duration(seconds)} of {what}" for what, seconds in savings.items() if seconds)
    commits = link(pluralise(len(advice.evidence), "commit"), advice.evidence[0].run.url)
    return paragraphs(
        f"**{TITLES[advice.kind]}:** {code(name_jobs(advice.jobs))} · would have saved {saved} on {commits}",
        advice.problem,
        advice.change,
        advice.fenced_snippet,
    )


def _tabulate_noisiest_jobs(backtest: Backtest) -> str:
    jobs = [
        (workflow, job) for workflow in backtest.workflows for job in workflow.jobs if job.usual >= NOISY_FROM_SECONDS
    ]
    rows = (
        [
            job_link(job.timing.job, 300),  # in full, to be copied into `ignore.jobs`
            code(name_workflow(workflow), WORKFLOW_LIMIT) if len(backtest.workflows) > 1 else "",
            " – ".join(map(duration, job.usual_range)),
            pluralise(job.flagged_pulls, "PR") if job.flagged_pulls else "",
            history_sparkline(job.timing.history),
        ]
        for workflow, job in sorted(jobs, key=lambda pair: -pair[1].noise)[:NOISIEST]
    )
    return table(["Job", "Where", "Usual range", "Flagged", "History"], rows, figures=("Usual range", "Flagged"))


def _tabulate_thresholds(workflow: WorkflowProfile) -> str:
    varying = varying_axes([job.timing for job in workflow.jobs])
    rows = (
        [
            link(code(short_name(job.timing, varying), 120), job.timing.job.url),
            duration(job.usual),
            signed_duration(job.slower_from - job.usual),
            percent_change(job.slower_from, job.usual),
        ]
        for job in workflow.jobs
        if job.usual >= LONG_SECONDS
    )
    figures = ("Usually", "Seen from", "Change")
    return table([f"Jobs of {code(name_workflow(workflow), WORKFLOW_LIMIT)}", *figures], rows, figures=figures)
