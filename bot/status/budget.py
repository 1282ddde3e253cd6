"""What a commit's open findings add to each push, and the status that follows from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from bot.analysis.overview import count_judged_jobs
from bot.config import Config
from bot.model.finding import AnyFinding
from bot.model.result import Overview, Result
from bot.model.timing import Timing
from bot.render.figures import duration, signed_duration
from bot.render.text import plain, shortened

State = Literal["success", "failure", "pending"]

LONGEST_NAME = 40  # GitHub refuses a description of over 140 characters


@dataclass(frozen=True, slots=True)
class Status:
    state: State
    description: str
    url: str = ""


def judge(overview: Overview, config: Config) -> Status:
    """Never `pending`: only GitHub knows what is still to come."""
    findings = _costly(overview.findings)
    if not findings:
        return Status("success", _explain_pass(overview))
    measures = [
        ("runner time", sum(finding.size for finding in findings), 60 * config.budget.runner_minutes),
        ("wait", _added_wait(overview.judged), 60 * config.budget.wait_minutes),
    ]
    exceeded = [(what, added, budget) for what, added, budget in measures if added > budget]
    what, added, budget = (exceeded or measures)[0]
    figures = f"{signed_duration(added)} of {what} (budget {duration(budget)}), from {_name(findings)}"
    if not exceeded:
        return Status("success", f"Within budget: {figures}")
    if config.status != "enforce":
        return Status("success", f"Over budget, not enforced: {figures}")
    return Status("failure", f"{figures}. Intended? /ci-compare accept")


def _costly(findings: Sequence[AnyFinding]) -> list[AnyFinding]:
    return [finding for finding in findings if finding.is_open and finding.kind in ("slowdown", "added")]


def _added_wait(results: Sequence[Result]) -> float:
    """Workflows run side by side, so the author waits only for the longest."""
    waits = [_waits(result) for result in results]
    return max(now for now, _ in waits) - max(without for _, without in waits)


def _waits(result: Result) -> tuple[float, float]:
    """With its open findings, and without. A queue for runners is not theirs, nor is a job off the critical path."""
    now, usual = _wait_and_usual(result.timing)
    most = sum(
        result.timing.added_wait if finding.kind == "added" else finding.size / len(finding.subjects)
        for finding in _costly(result.findings)
    )
    return now, now - min(most, max(now - usual, 0))


def _wait_and_usual(timing: Timing) -> tuple[float, float]:
    if timing.wait and timing.wait.usual is not None:
        return timing.wait.now, timing.wait.usual
    # A re-run has no wait of its own, so its longest job stands in.
    now = max((one.job.seconds for one in timing.jobs), default=0)
    return now, max((one.usual or 0 for one in timing.jobs), default=0)


def _name(findings: Sequence[AnyFinding]) -> str:
    largest = max(findings, key=lambda finding: finding.size)
    name = "new jobs" if largest.kind == "added" else shortened(plain(largest.key), LONGEST_NAME)
    name = "".join(character if ord(character) <= 0xFFFF else "?" for character in name)  # GitHub refuses emoji here
    return name + (f" and {len(findings) - 1} more" if len(findings) > 1 else "")


def _explain_pass(overview: Overview) -> str:
    """A status that passes for want of data says so."""
    if not overview.judged:
        return "No run to compare"
    if any(finding.accepted and finding.kind in ("slowdown", "added") for finding in overview.findings):
        return "Slowdowns and added work were accepted"
    compared, jobs = (
        sum(map(count_judged_jobs, overview.judged)),
        sum(len(one.run.unskipped_jobs) for one in overview.judged),
    )
    return (
        f"No slowdown in the {compared:,} of {jobs:,} jobs that could be compared"
        if compared
        else "No job could be compared"
    )
