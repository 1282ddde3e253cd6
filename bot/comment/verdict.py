"""What a view amounts to: its counts, its state and its headline."""

from collections import Counter
from collections.abc import Sequence

from bot.analysis.fingerprint import fingerprint
from bot.analysis.model import Job
from bot.analysis.options import LEAST_RUNS
from bot.analysis.report import Report
from bot.comment.figures import signed_duration
from bot.comment.marker import Marker, State
from bot.comment.text import code, counted, dotted
from bot.comment.view import View


def marker_of(view: View) -> Marker:
    reports = results(view)
    slow = sum(len(report.slow_jobs) for report in reports)
    errors = len(_distinct_errors(reports))
    artifacts = sum(len(report.flagged_artifacts) for report in reports)
    state: State = "clear"
    if slow or errors or artifacts:
        state = "findings"
    elif view.awaiting_baseline or all(map(_is_unread, reports)):
        state = "pending"
    elif _lack_history(reports):
        state = "no-baseline"
    return Marker(view.head, state, slow, errors, artifacts, view.reply_to)


def headline(view: View) -> str:
    reports = results(view)
    if any(report.has_findings for report in reports):
        return findings(reports)
    if not reports:
        return f"No result for {commit(view.head)} yet"
    failed = sum(len(failed_jobs(report)) for report in reports)
    failure = f"{counted(failed, 'job')} failed" if failed else "CI failed" if any(map(has_failed, reports)) else ""
    if _lack_history(reports):
        return dotted("Too little history for a verdict", failure)
    if not any(map(judged_jobs, reports)):
        return dotted("No job could be compared", failure)
    verdict = "No open findings" if any(map(acceptors, reports)) else "No findings"
    if view.running or view.awaiting_baseline:
        return dotted(f"{verdict} so far", failure)
    if failure:
        return f"{verdict}, but {failure}"
    if len(reports) < len(view.sections) or any(map(_has_gaps, reports)):
        return f"{verdict} in what could be compared"
    return verdict if any(map(acceptors, reports)) else "All clear: no slowdowns or new repeated errors"


def findings(reports: Sequence[Report]) -> str:
    """The open findings in a few words, all of them the bot's own."""
    extra = sum(change.extra for report in reports for change in report.slowdowns)
    slower = any(report.slowdowns for report in reports)
    errors = _distinct_errors(reports)
    problems = Counter(state.problem for report in reports for state in report.flagged_artifacts)
    return dotted(
        f"CI got slower: {signed_duration(extra)} of runner time" if slower else "",
        counted(len(errors), "new repeated error" if all(errors.values()) else "repeated error") if errors else "",
        f"{counted(problems['expired'], 'artifact')} expired" if problems["expired"] else "",
        f"{counted(problems['missing'], 'artifact')} missing" if problems["missing"] else "",
        f"{counted(problems['grown'], 'artifact')} grew" if problems["grown"] else "",
    )


def results(view: View) -> list[Report]:
    """The reports that say something about the head."""
    reports = (section.report for section in view.sections)
    return [report for report in reports if report.run.sha == view.head and report.run.has_result]


def commit(sha: str) -> str:
    return code(sha[:7])


def judged_jobs(report: Report) -> int:
    return len(report.timing.jobs) - len(unjudged_jobs(report))


def unjudged_jobs(report: Report) -> list[Job]:
    """Those that got no verdict, alone or in a group, although they ran to their end."""
    return [timing.job for timing in report.timing.jobs if not (timing.judged or timing.level)]


def started_jobs(report: Report) -> int:
    return len(report.run.unskipped_jobs)


def failed_jobs(report: Report) -> list[Job]:
    failed = (job for job in report.run.jobs if job.conclusion == "failure" or job.timed_out)
    return sorted(failed, key=lambda job: (job.name, job.url))


def has_failed(report: Report) -> bool:
    return report.run.has_result and report.run.conclusion != "success"


def lacks_history(report: Report) -> bool:
    too_few_runs = len(report.baseline) + len(report.others) < LEAST_RUNS
    return not judged_jobs(report) and (too_few_runs or any(one.basis != "ambiguous" for one in report.timing.jobs))


def acceptors(report: Report) -> set[str]:
    names = [change.accepted_by for change in report.timing.changes]
    names += [error.accepted_by for error in report.errors] + [state.accepted_by for state in report.artifacts]
    return set(filter(None, names))


def _lack_history(reports: Sequence[Report]) -> bool:
    return not any(map(judged_jobs, reports)) and any(map(lacks_history, reports))


def _is_unread(report: Report) -> bool:
    return "jobs" in report.run.incomplete and not report.timing.jobs


def _has_gaps(report: Report) -> bool:
    return bool(report.run.incomplete) or judged_jobs(report) < started_jobs(report)


def _distinct_errors(reports: Sequence[Report]) -> dict[str, bool]:
    """Whether each open error is known to be new. One that two workflows show is one error."""
    errors: dict[str, bool] = {}
    for error in (error for report in reports for error in report.open_errors):
        key = fingerprint(error.message)
        errors[key] = errors.get(key, False) or error.origin == "new"
    return errors
