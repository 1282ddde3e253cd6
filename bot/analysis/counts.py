"""What reports amount to: how many jobs were judged or failed, and which errors are open."""

from collections.abc import Sequence

from bot.analysis.failures.fingerprint import fingerprint
from bot.model.options import MIN_BASELINE_RUNS
from bot.model.report import Report
from bot.model.run import Job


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


def has_failed(report: Report) -> bool:
    return report.run.has_result and report.run.conclusion != "success"


def lacks_history(report: Report) -> bool:
    too_few_runs = len(report.baseline) + len(report.others) < MIN_BASELINE_RUNS
    return not count_judged_jobs(report) and (
        too_few_runs or any(one.basis != "ambiguous" for one in report.timing.jobs)
    )


def acceptors(report: Report) -> set[str]:
    names = [change.accepted_by for change in report.timing.changes]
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
