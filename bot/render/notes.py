"""What the findings leave unsaid. Each kind of note is one line, however many workflows it is about."""

from collections.abc import Sequence

from bot.analysis.counts import (
    acceptors,
    failed_jobs,
    failed_without_jobs,
    failures_to_explain,
    has_failed,
    lacks_history,
    old_baseline_age,
    unjudged_jobs,
)
from bot.config import Problem
from bot.model.options import MIN_BASELINE_RUNS
from bot.model.report import Report
from bot.render.after_merge import inherited_shifts_note
from bot.render.durations import describe_change
from bot.render.failures import name_jobs
from bot.render.figures import date_and_time, signed_duration
from bot.render.provenance import WORKFLOW_LIMIT, job_link, workflow_link
from bot.render.text import bullets, code, join_with_and, pluralise, short_sha
from bot.render.verdict import reports_on_head
from bot.render.view import View

MOST_PROBLEMS = 3


def notes(view: View, reports: Sequence[Report]) -> str:
    """`reports` are the view's, in the order in which to name them."""
    on_head = [report for report in reports if report.run.sha == view.head]
    judged = [report for report in on_head if report.run.has_result]
    unfinished = [report for report in on_head if not report.run.has_result]
    fixed = sorted({message for report in reports_on_head(view) for message in report.fixed_errors})
    return bullets(
        [
            *_failures(judged),
            _deadline(judged),
            inherited_shifts_note(view.inherited_shifts, view.repository_url),
            _old_baselines(view),
            _note("Still running", join_with_and(sorted(view.running), _workflow)),
            _note("Waiting for its baseline to be fetched", join_with_and(sorted(view.awaiting_baseline), _workflow)),
            _note("Not compared", join_with_and(unfinished, _unfinished)),
            _note(
                f"Too little history to judge durations, which takes {MIN_BASELINE_RUNS} successful runs",
                join_with_and(
                    [report for report in judged if lacks_history(report) and report.run.jobs], workflow_link
                ),
            ),
            _unjudged(judged),
            _gaps(judged, ["jobs"] if view.from_files else ["jobs", "annotations", "artifacts"]),
            "Saved jobs hold no errors or artifacts, so only durations were judged" if view.from_files else "",
            _note("Left out by `ignore.workflows`", join_with_and(sorted(view.ignored), _workflow)),
            _note(
                "From an earlier commit, and not counted",
                join_with_and([report for report in reports if report.run.sha != view.head], _earlier),
            ),
            _accepted(judged),
            _note("Fixed", join_with_and(fixed, lambda message: code(message, 80), 2)),
        ]
    )


def settings_problems(problems: Sequence[Problem]) -> str:
    if not problems:
        return ""
    lines = [f"- {_problem(problem)}" for problem in problems[:MOST_PROBLEMS]]
    if len(problems) > MOST_PROBLEMS:
        lines.append(f"- and {len(problems) - MOST_PROBLEMS:,} more")
    return "\n".join(["**Some settings need attention:**", *lines])


def _note(title: str, subjects: str) -> str:
    return subjects and f"{title}: {subjects}"


def _workflow(name: str) -> str:
    return code(name, WORKFLOW_LIMIT)


def _failures(reports: Sequence[Report]) -> list[str]:
    """The failed jobs that no entry above names."""
    explained = {id(group) for report in reports for group in failures_to_explain(report, "new")}
    groups = [group for report in reports for group in report.failures]
    new, inherited, flaky = (
        [job for group in groups if group.kind == kind and id(group) not in explained for job in group.jobs]
        for kind in ("new", "inherited", "flaky")
    )
    jobless = list(filter(failed_without_jobs, reports))
    otherwise = [one for one in reports if has_failed(one) and not one.failures and not failed_without_jobs(one)]
    return [
        _note(f"{pluralise(len(new), 'job')} failed", name_jobs(new)),
        _note("Failing without this change too", name_jobs(inherited)),
        _note("Flaky, so a re-run is likely to pass", name_jobs(flaky)),
        _note("Failed only because other jobs did", name_jobs([job for group in groups for job in group.gates])),
        _note("Failed before any job ran, so nothing was checked", join_with_and(jobless, workflow_link)),
        _note("Failed", join_with_and(otherwise, workflow_link)),
    ]


def _old_baselines(view: View) -> str:
    """Whoever asks for a commit or a run knows how old it is."""
    ages = [
        f"{workflow_link(section.report)} ({pluralise(age.days, 'day')})"
        for section in view.sections
        if section.report.run.sha == view.head and section.source.kind in ("branch", "queue", "pulls")
        if (age := old_baseline_age(section.report))
    ]
    return _note("The baseline is old, so a difference may have other causes", join_with_and(sorted(ages), str))


def _unjudged(reports: Sequence[Report]) -> str:
    """Beside findings, the footer's count is enough."""
    if any(report.has_findings for report in reports):
        return ""
    jobs = [job for report in reports if not lacks_history(report) for job in unjudged_jobs(report)]
    return _note("Without enough history of their own", join_with_and(jobs, lambda job: job_link(job, 60)))


def _deadline(reports: Sequence[Report]) -> str:
    failed = [report for report in reports if failed_jobs(report)]
    if any(state.problem in ("expired", "lapsed") for report in failed for state in report.artifacts):
        return "If a failed job needs an artifact that has expired, re-run all jobs to rebuild it"
    if deadline := min((report.rerun_by for report in reports if report.rerun_by), default=None):
        return f"Re-run failed jobs before {date_and_time(deadline)}, when an artifact expires; after that, rebuild"
    return ""


def _unfinished(report: Report) -> str:
    reasons = {"cancelled": "was cancelled", "action_required": "awaits approval", "startup_failure": "did not start"}
    conclusion = report.run.conclusion
    return f"{workflow_link(report)} {reasons.get(conclusion) or f'ended as {code(conclusion, 30)}'}"


def _gaps(reports: Sequence[Report], expected: Sequence[str]) -> str:
    gaps = [
        f"the {join_with_and(parts, str)} of {workflow_link(report)}"
        for report in reports
        if (parts := [part for part in expected if part in report.run.incomplete])
    ]
    return _note("Could not be read in full, so findings may be missing", join_with_and(gaps, str))


def _earlier(report: Report) -> str:
    outcome = " (had findings)" if report.has_findings else "" if report.run.has_result else " (no result)"
    return f"{workflow_link(report)} at {short_sha(report.run.sha)}{outcome}"


def _accepted(reports: Sequence[Report]) -> str:
    people = sorted({person for report in reports for person in acceptors(report)})
    things = []
    for report in reports:
        changes = [change for change in report.timing.changes if change.accepted_by]
        things += [f"{signed_duration(change.extra)} in {describe_change(change)}" for change in changes]
        things += ["the added jobs"] if report.timing.added_work_accepted_by else []
        things += [f"the error {code(error.message, 50)}" for error in report.errors if error.accepted_by]
        things += [f"the artifact {code(one.artifact.name, 50)}" for one in report.artifacts if one.accepted_by]
    return _note(f"Accepted by {join_with_and(people, code)}", join_with_and(things, str))


def _problem(problem: Problem) -> str:
    where = f"{code(problem.key, 60)} in {code(problem.file)}" if problem.key else code(problem.file)
    return f"{where}: {code(problem.advice, 240)}"
