"""Findings that a maintainer called intended. They stop counting unless they grow."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, replace
from statistics import median

from bot.analysis.artifact_names import without_versions
from bot.analysis.failures.fingerprint import fingerprint
from bot.model.finding import Accepted, AnyFinding, Finding
from bot.model.identity import JobKey
from bot.model.result import Overview
from bot.model.timing import Change, JobTiming

# How far past the accepted amount is still noise. A job's own history sets its factor, within these bounds.
NOTICE_DIGEST = "after-merge"
JOB_NOISE, GROUP_NOISE = (1.15, 1.5), (1.05, 1.25)
JOB_NOISE_SECONDS = 60
ADDED_NOISE, ADDED_NOISE_SECONDS = 1.25, 600

# By kind of finding, how a stored name becomes a finding's key.
_KEYS: dict[str, Callable[[str], str]] = {"error": fingerprint, "artifact": without_versions}


def accept_findings(findings: Iterable[AnyFinding], by: str, reason: str = "") -> list[Accepted]:
    """What to remember so that the open ones stop counting."""
    return [
        Accepted(**asdict(subject), by=by, reason=reason, finding=finding.key)
        for finding in findings
        if finding.is_open
        for subject in finding.subjects
    ]


def list_acceptable(overview: Overview) -> list[AnyFinding]:
    """What a comment shows that can be accepted, or has been. After a push, that includes the earlier commit's."""
    earlier = (one for result in overview.results if result.run.sha != overview.head for one in result.findings)
    return [finding for finding in (*overview.findings, *earlier) if finding.owner == "author" and finding.subjects]


def digest_of(finding: AnyFinding) -> str:
    """It changes with whatever accepting the finding would cover."""
    amounts = sorted((subject.kind, subject.name, round(subject.amount)) for subject in finding.subjects)
    return hashlib.sha256(ascii((finding.workflow_id, amounts)).encode()).hexdigest()[:16]


def list_digests(overview: Overview) -> list[str]:
    """Of what a comment shows."""
    return [*map(digest_of, list_acceptable(overview)), *[NOTICE_DIGEST] * overview.tells_of_merge]


def apply_accepted(findings: Iterable[AnyFinding], accepted: Iterable[Accepted]) -> list[AnyFinding]:
    """The findings, with `accepted` set on those that have not grown beyond noise since."""
    largest_first = sorted(accepted, key=lambda entry: (entry.amount, entry.by), reverse=True)

    def apply(finding: AnyFinding) -> AnyFinding:
        kinds = {subject.kind for subject in finding.subjects}
        entries = [entry for entry in largest_first if entry.kind in kinds]
        if not (finding.is_open and entries):
            return finding
        return replace(finding, accepted=_RULES.get(finding.kind, _cover_by_name)(finding, entries))

    return list(map(apply, findings))


def is_accepted(accepted: Iterable[Accepted], key: JobKey, name: str, seconds: float) -> bool:
    """Whether this job was accepted at about this duration, or a longer one."""
    return any(
        entry.kind == "job"
        and _is_about(entry, key, [name])
        and seconds <= max(entry.amount * JOB_NOISE[1], entry.amount + JOB_NOISE_SECONDS)
        for entry in accepted
    )


def _cover_by_name(finding: AnyFinding, entries: Sequence[Accepted]) -> Accepted | None:
    to_key, amount = _KEYS.get(finding.kind, str), sum(subject.amount for subject in finding.subjects)
    fitting = (entry for entry in entries if finding.key in (entry.name, to_key(entry.name)))
    return next((entry for entry in fitting if amount / finding.tolerance <= entry.amount), None)


def _cover_slowdown(finding: Finding[Change], entries: Sequence[Accepted]) -> Accepted | None:
    """A group's members vary from push to push, so most of them must be accepted, and the rest about usual."""
    change = finding.evidence
    by_job = [
        next((entry for entry in entries if _is_about(entry, timing.key, timing.former_names)), None)
        for timing in change.jobs
    ]
    known = [entry for entry in by_job if entry]
    if len(known) * 2 <= len(by_job):
        return None
    amounts = [_compare_amounts(timing, entry, change) for timing, entry in zip(change.jobs, by_job, strict=True)]
    if any(_job_grew(timing, *pair) for timing, pair in zip(change.jobs, amounts, strict=True)):
        return None
    now, level = map(sum, zip(*amounts, strict=True))
    if len(change.jobs) > 1 and now > level * _group_noise(change):
        return None
    return min(known, key=entries.index)


def _is_about(entry: Accepted, key: JobKey, other_names: Sequence[str]) -> bool:
    names = {key.name, *other_names}
    return entry.labels in (None, key.labels) and not names.isdisjoint([entry.name, *entry.former_names])


def _compare_amounts(timing: JobTiming, entry: Accepted | None, change: Change) -> tuple[float, float]:
    """Seconds now and as accepted. A finding about a step goes by that step, since the job's total may be erratic."""
    job = timing.job
    if change.step and change.step_usual is not None and change.step in job.steps:
        if not entry:  # it goes with the rest of its group
            return 0, 0
        if entry.step == change.step:
            return job.steps[change.step], entry.step_amount
        if entry.step:  # another step than the accepted one
            return change.step_usual + change.step_seconds, change.step_usual
    return job.seconds, entry.amount if entry else timing.usual or 0


def _job_grew(timing: JobTiming, now: float, level: float) -> bool:
    noise = timing.slower_from / timing.usual if timing.slower_from and timing.usual else 1
    return now > max(level * _clamp(JOB_NOISE, noise), level + JOB_NOISE_SECONDS)


def _group_noise(change: Change) -> float:
    """Siblings share their runners' bad days, so their mean is about as noisy as one of them."""
    noise = [timing.usual_range[1] / timing.usual for timing in change.jobs if timing.usual_range and timing.usual]
    return _clamp(GROUP_NOISE, median(noise or [1]))


def _clamp(bounds: tuple[float, float], factor: float) -> float:
    return min(max(factor, bounds[0]), bounds[1])


def _cover_added_work(finding: AnyFinding, entries: Sequence[Accepted]) -> Accepted | None:
    """New jobs may be renamed freely. They count again once they take clearly longer, or more work has joined them."""
    amounts = {(entry.name, entry.labels): entry.amount for entry in reversed(entries)}
    unknown = sum(job.amount for job in finding.subjects if (job.name, job.labels) not in amounts)
    renamed = sum(amounts[key] for key in amounts.keys() - {(job.name, job.labels) for job in finding.subjects})
    now = sum(job.amount for job in finding.subjects)
    grew = now > sum(amounts.values()) * ADDED_NOISE or unknown > renamed * ADDED_NOISE + ADDED_NOISE_SECONDS
    return None if grew else entries[0]


# The entry that covers a finding, where a name and an amount are not enough. Entries are largest first.
_RULES: dict[str, Callable[[AnyFinding, Sequence[Accepted]], Accepted | None]] = {
    "slowdown": _cover_slowdown,
    "added": _cover_added_work,
}
