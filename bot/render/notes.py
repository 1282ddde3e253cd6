"""What the findings leave unsaid. Each kind of note is one line, however many workflows it is about."""

from collections import defaultdict
from collections.abc import Sequence

from bot.analysis.overview import (
    failed_without_jobs,
    has_failed,
    lacks_history,
    list_unanswered,
    old_baseline_age,
    opens_comment,
    unjudged_jobs,
)
from bot.model.options import MIN_BASELINE_RUNS
from bot.model.result import Overview, Problem, Result
from bot.render.after_merge import inherited_shifts_note
from bot.render.artifacts import artifact_notes
from bot.render.durations import describe_removed_jobs
from bot.render.errors import error_notes
from bot.render.figures import date_and_time, duration
from bot.render.findings import count_kinds
from bot.render.provenance import WORKFLOW_LIMIT, job_link, workflow_link
from bot.render.tests import unread_reports_note
from bot.render.text import bullets, code, join_with_and, join_with_dots, pluralise, short_sha

MOST_PROBLEMS = MOST_WORKFLOWS = 3
MOST_DECISIONS, REASON_LIMIT = 5, 200
LONG_QUEUE_SECONDS = 600
WITHOUT_RESULT = {
    "cancelled": "was cancelled",
    "action_required": "awaits approval",
    "startup_failure": "did not start",
}


def notes(overview: Overview) -> str:
    judged, caveats = overview.judged, overview.caveats
    fixed = sorted({message for result in judged for message in result.fixed_errors})
    young = [result for result in judged if lacks_history(result) and result.run.jobs]
    return bullets(
        [
            *_removed_jobs(overview),
            *_unexplained_failures(judged),
            _without_runner(overview.on_head),
            _deadline(judged),
            inherited_shifts_note(
                [one for result in judged for one in result.inherited_shifts], overview.repository_url
            ),
            _old_baselines(judged),
            _note("Still running", _workflows(caveats.running)),
            _note("Waiting for its baseline to be fetched", _workflows(caveats.awaiting_baseline)),
            _note("Not compared", join_with_and([one for one in overview.on_head if not one.run.has_result], _ending)),
            _note(
                f"Too little history to judge durations, which takes {MIN_BASELINE_RUNS} successful runs", _links(young)
            ),
            _unjudged(overview),
            *error_notes(overview),
            *artifact_notes(overview),
            unread_reports_note(judged),
            _gaps(judged, ["jobs"] if overview.from_files else ["jobs", "annotations", "artifacts"]),
            "Saved jobs hold no errors or artifacts, so only durations were judged" if overview.from_files else "",
            _note("Left out by `ignore.workflows`", _workflows(caveats.ignored) if overview.asked else ""),
            *_earlier_commits(overview),
            *_accepted(overview),
            _note("Fixed", join_with_and(fixed, lambda message: code(message, 80), 2)),
        ]
    )


def muted_notice(overview: Overview) -> str:
    if not overview.muted:
        return ""
    by = overview.muted_by and f" by {code(overview.muted_by)}"
    return f"> This comment was muted{by} and may be out of date. `/ci-compare unmute` resumes it."


def settings_problems(problems: Sequence[Problem], most: int = MOST_PROBLEMS) -> str:
    if not problems:
        return ""
    lines = [f"- {_problem(problem)}" for problem in problems[:most]]
    if len(problems) > most:
        lines.append(f"- and {len(problems) - most:,} more")
    return "\n".join(["**Some settings need attention:**", *lines])


def _problem(problem: Problem) -> str:
    where = f"{code(problem.key, 60)} in {code(problem.file)}" if problem.key else code(problem.file)
    return f"{where}: {code(problem.advice, 240)}"


def _note(title: str, subjects: str) -> str:
    return subjects and f"{title}: {subjects}"


def _workflows(names: Sequence[str]) -> str:
    return join_with_and(sorted(names), lambda name: code(name, WORKFLOW_LIMIT))


def _links(results: Sequence[Result]) -> str:
    return join_with_and([result.run for result in results], workflow_link)


def _removed_jobs(overview: Overview) -> list[str]:
    """A green run without its tests proves little, so these are never only in a fold."""
    return [
        join_with_dots(removed, workflow_link(result.run))
        for result in overview.judged
        if not overview.tells_of_merge and (removed := describe_removed_jobs(result.timing))
    ][:MOST_WORKFLOWS]


def _unexplained_failures(results: Sequence[Result]) -> list[str]:
    ignored = [name for result in results for name in result.ignored_failures]
    unexplained = [one for one in results if _is_unexplained(one) and all(job.got_runner for job in one.run.jobs)]
    return [
        _note("Failed, but left out by `ignore.jobs`", join_with_and(ignored, code)),
        _note("Failed before any job ran, so nothing was checked", _links(list(filter(failed_without_jobs, results)))),
        _note("Failed, though no job did", _links([one for one in unexplained if not failed_without_jobs(one)])),
    ]


def _is_unexplained(result: Result) -> bool:
    return has_failed(result) and not (result.failures or result.ignored_failures)


def _without_runner(results: Sequence[Result]) -> str:
    """A failure or a newer push also cancels queued jobs. That is worth a word only after a long wait."""
    jobs = [
        job
        for result in results
        for job in result.run.jobs
        if not job.got_runner and (job.queued >= LONG_QUEUE_SECONDS or _is_unexplained(result))
    ]
    waits = join_with_and(jobs, lambda job: f"{job_link(job, 60)} (waited {duration(job.queued)})")
    return _note("Not run, because no runner took the job", waits)


def _old_baselines(results: Sequence[Result]) -> str:
    """Whoever asks for a commit or a run knows how old it is."""
    ages = [
        f"{workflow_link(result.run)} ({pluralise(age.days, 'day')})"
        for result in results
        if result.source.kind in ("branch", "queue", "pulls") and (age := old_baseline_age(result))
    ]
    return _note("The baseline is old, so a difference may have other causes", join_with_and(ages, str))


def _unjudged(overview: Overview) -> str:
    """Beside findings, the footer's count is enough."""
    if opens_comment(overview):
        return ""
    jobs = [job for result in overview.judged if not lacks_history(result) for job in unjudged_jobs(result)]
    return _note("Without enough history of their own", join_with_and(jobs, lambda job: job_link(job, 60)))


def _deadline(results: Sequence[Result]) -> str:
    failed = [result for result in results if result.failures]
    if any(state.problem in ("expired", "lapsed") for result in failed for state in result.artifacts):
        return "If a failed job needs an artifact that has expired, re-run all jobs to rebuild it"
    if deadline := min((result.rerun_by for result in results if result.rerun_by), default=None):
        return f"Re-run failed jobs before {date_and_time(deadline)}, when an artifact expires; after that, rebuild"
    return ""


def _ending(result: Result) -> str:
    conclusion = result.run.conclusion
    return f"{workflow_link(result.run)} {WITHOUT_RESULT.get(conclusion) or f'ended as {code(conclusion, 30)}'}"


def _gaps(results: Sequence[Result], expected: Sequence[str]) -> str:
    gaps = [
        f"the {join_with_and(parts, str)} of {workflow_link(result.run)}"
        for result in results
        if (parts := [part for part in expected if part in result.run.incomplete])
    ]
    return _note("Could not be read in full, so findings may be missing", join_with_and(gaps, str))


def _earlier_commits(overview: Overview) -> list[str]:
    def at_commit(result: Result) -> str:
        return f"{workflow_link(result.run)} at {short_sha(result.run.sha)}"

    unanswered = list_unanswered(overview)
    rest = [result for result in overview.results if result.run.sha != overview.head and result not in unanswered]
    return [
        _note("Had findings, and has not reported on this commit yet", join_with_and(unanswered, at_commit)),
        _note("From an earlier commit, and not counted", join_with_and(rest, at_commit)),
    ]


def _accepted(overview: Overview) -> list[str]:
    by_decision = defaultdict(list)
    for finding in overview.findings:
        if finding.accepted:
            by_decision[finding.accepted.by, finding.accepted.reason].append(finding)
    lines = [
        _note(f"Accepted by {code(by)}", count_kinds(found)) + (reason and f", because {code(reason, REASON_LIMIT)}")
        for (by, reason), found in sorted(by_decision.items())
    ]
    rest = len(lines) - MOST_DECISIONS
    return [*lines[:MOST_DECISIONS], pluralise(rest, "more acceptance") if rest > 0 else ""]
