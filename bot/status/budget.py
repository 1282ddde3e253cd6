"""What a commit's open findings add to each push, and the status that follows from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from bot.analysis.overview import count_judged_jobs
from bot.analysis.waits import measure_added_wait
from bot.config import Config
from bot.model.finding import AnyFinding
from bot.model.result import Overview
from bot.render.figures import duration, signed_duration
from bot.render.text import plain, shortened

State = Literal["success", "failure", "pending"]

LONGEST_NAME = 40  # GitHub refuses a description of over 140 characters


@dataclass(frozen=True, slots=True)
class Status:
    state: State
    description: str
    url: str = ""


def judge(overview: Overview, config: Config, *, with_wait: bool = True) -> Status:
    """Never `pending`: only GitHub knows what is still to come."""
    findings = _costly(overview.findings)
    if not findings:
        return Status("success", _explain_pass(overview))
    measures = [
        ("runner time", sum(finding.size for finding in findings), 60 * config.budget.runner_minutes),
        ("wait", measure_added_wait(overview.judged, findings) or 0, 60 * config.budget.wait_minutes),
    ]
    exceeded = [(what, added, budget) for what, added, budget in measures[: 1 + with_wait] if added > budget]
    what, added, budget = (exceeded or measures)[0]
    figures = f"{signed_duration(added)} of {what} (budget {duration(budget)}), from {_name(findings)}"
    if not exceeded:
        return Status("success", f"Within budget: {figures}")
    if config.status != "enforce":
        return Status("success", f"Over budget, not enforced: {figures}")
    return Status("failure", f"{figures}. Intended? /ci-compare accept")


def _costly(findings: Sequence[AnyFinding]) -> list[AnyFinding]:
    return [finding for finding in findings if finding.is_open and finding.kind in ("slowdown", "added")]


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
