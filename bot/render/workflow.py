"""One workflow's figures: what it was compared with, its totals, and every job and artifact."""

from functools import partial

from bot.analysis.cost import estimate_run_cost
from bot.analysis.overview import has_failed, lacks_history
from bot.model.result import Overview, Result
from bot.model.timing import Total
from bot.render.artifacts import artifacts_summary, artifacts_table, by_urgency
from bot.render.durations import (
    added_and_removed_summary,
    added_and_removed_tables,
    by_difference,
    changes_table,
    jobs_table,
)
from bot.render.errors import single_errors_fold
from bot.render.figures import dollars, duration
from bot.render.findings import count_kinds, show_kinds, told_once
from bot.render.grid import grids
from bot.render.provenance import WORKFLOW_LIMIT, heading, runs_used, workflow_name
from bot.render.tests import describe_tally, tests_fold
from bot.render.text import (
    bullets,
    code,
    fold,
    html_code,
    indented,
    join_with_dots,
    paragraphs,
    pluralise,
    show_first,
)
from bot.render.timeline import timeline


def workflow_fold(result: Result, overview: Overview, most_findings: int, most: int) -> str:
    """The head's findings are shown above the folds. Those of an earlier commit are only in here."""
    run, timing, is_earlier = result.run, result.timing, result.run.sha != overview.head
    found = told_once(finding for finding in result.findings if finding.is_open)
    summary = join_with_dots(
        html_code(workflow_name(run), WORKFLOW_LIMIT),
        f"earlier commit {html_code(run.sha[:7])}" if is_earlier else "",
        count_kinds(found) if is_earlier else "",
        pluralise(len(run.unskipped_jobs), "job"),
        "too little history" if lacks_history(result) else "",
        "failed" if has_failed(result) else "",
    )
    fixed = () if is_earlier else result.fixed_errors  # what an earlier commit fixed may have come back since
    folds = [
        tests_fold(result.tests, most),
        _other_changes(result, most),
        ("The matrix", grids(timing, most)),
        (
            f"{pluralise(len(timing.jobs), 'job')} in detail",
            show_first(by_difference(timing.jobs), partial(jobs_table, "Job", timing), most),
        ),
        (added_and_removed_summary(timing), added_and_removed_tables(timing, most)),
        ("Timeline of the jobs that decided the wait", timeline(result) if most else ""),
        (
            pluralise(len(fixed), "fixed error"),
            show_first(fixed, lambda shown: bullets(code(message, 200) for message in shown), most),
        ),
        single_errors_fold(result, overview, most),
        (artifacts_summary(result), show_first(by_urgency(result.artifacts), artifacts_table, most)),
        ("Runs compared with", runs_used(result, most_findings if overview.asked else most)),
    ]
    body = paragraphs(
        heading(result, overview.head),
        show_kinds(found, overview, most_findings) if is_earlier else "",
        totals(result, overview),
        *(fold(title, content) for title, content in folds),
    )
    return fold(summary, indented(body))


def differences(result: Result, overview: Overview, rows: int) -> str:
    """Whoever asks gets figures, even where nothing stands out or no verdict is possible."""
    shown_above = {job.execution for job in result.slow_jobs} if result.run.sha == overview.head else set()
    jobs = by_difference([timing for timing in result.timing.jobs if timing.job.execution not in shown_above])
    title = "Largest differences" if any(timing.usual is not None for timing in jobs) else "Longest jobs"
    return paragraphs(
        heading(result, overview.head), jobs_table(title, result.timing, jobs[:rows]), totals(result, overview)
    )


def totals(result: Result, overview: Overview) -> str:
    timing, cost = result.timing, estimate_run_cost(result, overview.prices)
    if not timing.runner_time.now:
        return ""
    jobs = len(result.run.unskipped_jobs)
    scope = "" if cost.priced_jobs == jobs else f" for {cost.priced_jobs} of {jobs} jobs"
    extra = f", {dollars(cost.from_slowdowns)} of it from the slowdown" if cost.from_slowdowns > 0 else ""
    return join_with_dots(
        _total("Runner time", timing.runner_time),
        _total("wait for the run", timing.wait),
        _total("longest queue", timing.queue_time),
        f"tests: {tally}" if (tally := describe_tally(result.tests)) else "",
        f"estimated cost {dollars(cost.dollars)}{scope}{extra}" if cost.priced_jobs else "",
    )


def _total(name: str, total: Total | None) -> str:
    if total is None or not (total.now or total.usual):
        return ""
    return f"{name} {duration(total.now)}" + ("" if total.usual is None else f" (usually {duration(total.usual)})")


def _other_changes(result: Result, most: int) -> tuple[str, str]:
    summaries, bodies = [], []
    for level, title in (("above", "Above the usual range"), ("faster", "Faster")):
        changes = [change for change in result.timing.changes if change.level == level]
        if changes:
            summaries.append(f"{pluralise(sum(len(change.jobs) for change in changes), 'job')} {title.lower()}")
            bodies.append(show_first(changes, partial(changes_table, title), most))
    return join_with_dots(*summaries), paragraphs(*bodies)
