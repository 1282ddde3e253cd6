"""What a view amounts to: its counts, its state and its headline."""

from collections import Counter
from collections.abc import Sequence
from typing import get_args

from bot.analysis.counts import (
    acceptors,
    count_failed_jobs,
    count_judged_jobs,
    distinct_errors,
    failed_without_jobs,
    has_failed,
    has_gaps,
    is_unread,
    lacks_history,
)
from bot.model.failures import FailureKind
from bot.model.report import Report
from bot.model.timing import Timing
from bot.render.after_merge import after_merge_headline, count_slower_jobs
from bot.render.durations import describe_removed_jobs
from bot.render.figures import signed_duration
from bot.render.marker import Marker, State
from bot.render.text import join_with_and, join_with_dots, pluralise, short_sha
from bot.render.view import View


def marker_of(view: View) -> Marker:
    reports = reports_on_head(view)
    slow = sum(len(report.slow_jobs) for report in reports)
    errors = len(distinct_errors(reports))
    artifacts = sum(len(report.flagged_artifacts) for report in reports)
    added = sum(len(report.timing.added_work) for report in reports)
    after_merge = count_slower_jobs(view.after_merge)
    failed = count_failed_jobs(reports)
    state: State = "clear"
    if slow or errors or artifacts or added or after_merge:
        state = "findings"
    elif view.awaiting_baseline or all(map(is_unread, reports)) or _has_unchecked_workflow(view):
        state = "pending"
    elif _lack_history(reports):
        state = "no-baseline"
    return Marker(
        view.head,
        state,
        slow,
        errors,
        artifacts,
        view.reply_to,
        added=added,
        after_merge=after_merge,
        failed_new=failed["new"],
        failed_inherited=failed["inherited"],
        failed_flaky=failed["flaky"],
    )


def headline(view: View) -> str:
    reports = reports_on_head(view)
    if view.after_merge:
        return after_merge_headline(view.after_merge)
    if any(report.has_findings for report in reports):
        return join_with_dots(summarise_findings(reports), _summarise_failures(reports))
    if not reports:
        return f"No result for {short_sha(view.head)} yet"
    if all(map(failed_without_jobs, reports)):
        return "CI failed before any job ran"
    failure = _summarise_failures(reports) or ("CI failed" if any(map(has_failed, reports)) else "")
    if _lack_history(reports):
        return join_with_dots("Too little history for a verdict", failure)
    if not any(map(count_judged_jobs, reports)):
        return join_with_dots("No job could be compared", failure)
    verdict = "No open findings" if any(map(acceptors, reports)) else "No findings"
    if view.running or view.awaiting_baseline:
        return join_with_dots(f"{verdict} so far", failure)
    if failure and all(report.failures and report.failures[0].kind != "new" for report in filter(has_failed, reports)):
        return join_with_dots(f"{verdict} or new failures", failure)
    if failure:
        return f"{verdict}, but {failure}"
    if any(describe_removed_jobs(report.timing) for report in reports):
        return f"{verdict}, but some jobs no longer run"
    if len(reports) < len(view.sections) or any(map(has_gaps, reports)):
        return f"{verdict} in what could be compared"
    return verdict if any(map(acceptors, reports)) else "All clear: no slowdowns or new repeated errors"


def summarise_findings(reports: Sequence[Report]) -> str:
    """The open findings in a few words, all of them the bot's own."""
    extra = sum(change.extra for report in reports for change in report.slowdowns)
    slower = any(report.slowdowns for report in reports)
    errors = distinct_errors(reports)
    problems = Counter(state.problem for report in reports for state in report.flagged_artifacts)
    return join_with_dots(
        f"CI got slower: {signed_duration(extra)} of runner time" if slower else "",
        _summarise_added_work([report.timing for report in reports if report.timing.added_work]),
        pluralise(len(errors), "new repeated error" if all(errors.values()) else "repeated error") if errors else "",
        f"{pluralise(problems['expired'], 'artifact')} expired" if problems["expired"] else "",
        f"{pluralise(problems['missing'], 'artifact')} missing" if problems["missing"] else "",
        f"{pluralise(problems['grown'], 'artifact')} grew" if problems["grown"] else "",
    )


def _summarise_added_work(timings: Sequence[Timing]) -> str:
    """By its runner time, unless it costs more in waiting: one long job may replace several short ones."""
    if not timings:
        return ""
    seconds, wait = sum(timing.added_seconds for timing in timings), max(timing.added_wait for timing in timings)
    cost = f"{signed_duration(seconds)} of runner time" if seconds >= wait else f"{signed_duration(wait)} to the wait"
    return f"{pluralise(sum(len(timing.added_work) for timing in timings), 'job')} added: {cost}"


def _summarise_failures(reports: Sequence[Report]) -> str:
    counts = count_failed_jobs(reports)
    kinds = [f"{counts[kind]:,} {kind}" for kind in get_args(FailureKind) if counts[kind]]
    which = "" if counts["new"] == counts.total() else f": {join_with_and(kinds, str)}"
    return f"{pluralise(counts.total(), 'job')} failed{which}" if counts else ""


def reports_on_head(view: View) -> list[Report]:
    """The reports that say something about the head."""
    reports = (section.report for section in view.sections)
    return [report for report in reports if report.run.sha == view.head and report.run.has_result]


def _has_unchecked_workflow(view: View) -> bool:
    return any(one.report.run.sha == view.head and failed_without_jobs(one.report) for one in view.sections)


def _lack_history(reports: Sequence[Report]) -> bool:
    return not any(map(count_judged_jobs, reports)) and any(map(lacks_history, reports))
