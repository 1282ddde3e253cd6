"""What reports amount to: how many jobs were judged or failed, and which errors are open."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import timedelta

from bot.analysis.failures.fingerprint import fingerprint
from bot.model.failures import FailureGroup, FailureKind
from bot.model.options import MIN_BASELINE_RUNS
from bot.model.report import Report
from bot.model.run import Job

# A baseline whose newest run is older may describe other code, runners and caches.
OLD_BASELINE = timedelta(days=30)


def count_judged_jobs(report: Report) -> int:
    return len(report.timing.jobs) - len(unjudged_jobs(report))


def unjudged_jobs(report: Report) -> list[Job]:
    """Those that got no verdict, alone or in a group, although they ran to their end."""
    return [timing.job for timing in report.timing.jobs if not (timing.judged or timing.level)]


def count_started_jobs(report: Report) -> int:
    return len(report.run.unskipped_jobs)


def failed_jobs(report: Report) -> list[Job]:
    failed = (job for job in report.run.jobs if job.conclusion == "failure" or job.timed_out)
    return sorted(failed, key=lambda job: (job.name, job.url))


def count_failed_jobs(reports: Iterable[Report]) -> Counter[FailureKind]:
    counts: Counter[FailureKind] = Counter()
    for group in (group for report in reports for group in report.failures):
        counts[group.kind] += len(group.jobs) + len(group.gates)
    return counts


def failures_to_explain(report: Report, kind: FailureKind) -> list[FailureGroup]:
    """Those that have lines to show, unless they are accepted, or repeated annotations say the same."""
    accepted = {id(error.failure) for error in report.errors if error.accepted_by}
    annotated = {
        id(job)
        for error in report.errors
        if not error.failure and (error.origin == "inherited") == (kind == "inherited")
        for job, _ in error.jobs
    }
    return [
        group
        for group in report.failures
        if group.kind == kind and group.lines and id(group) not in accepted
        if not all(id(job) in annotated for job in group.jobs)
    ]


def needs_attention(report: Report) -> bool:
    return report.has_findings or bool(failures_to_explain(report, "new"))


def failed_without_jobs(report: Report) -> bool:
    """As a broken workflow file does. Nothing has been checked."""
    return report.run.conclusion in ("failure", "startup_failure") and not report.run.unskipped_jobs


def old_baseline_age(report: Report) -> timedelta | None:
    """How long before this run the newest one that it was compared with began, if that is worth a warning."""
    runs = report.baseline or report.others
    age = report.run.started - runs[-1].started if runs else None
    return age if age and age >= OLD_BASELINE else None


def has_failed(report: Report) -> bool:
    return report.run.has_result and report.run.conclusion != "success"


def lacks_history(report: Report) -> bool:
    too_few_runs = len(report.baseline) + len(report.others) < MIN_BASELINE_RUNS
    return not count_judged_jobs(report) and (
        too_few_runs or any(one.reason in ("too-few-runs", "new-job") for one in report.timing.jobs)
    )


def acceptors(report: Report) -> set[str]:
    names = [change.accepted_by for change in report.timing.changes]
    names.append(report.timing.added_work_accepted_by)
    names += [error.accepted_by for error in report.errors] + [state.accepted_by for state in report.artifacts]
    return set(filter(None, names))


def is_unread(report: Report) -> bool:
    return "jobs" in report.run.incomplete and not report.timing.jobs


def has_gaps(report: Report) -> bool:
    return bool(report.run.incomplete) or count_judged_jobs(report) < count_started_jobs(report)


def distinct_errors(reports: Sequence[Report]) -> dict[str, bool]:
    """Whether each open error is known to be new. One that two workflows show is one error."""
    errors: dict[str, bool] = {}
    for error in (error for report in reports for error in report.open_errors):
        key = fingerprint(error.message)
        errors[key] = errors.get(key, False) or error.origin == "new"
    return errors
