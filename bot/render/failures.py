"""Failed jobs: which they are, why they failed, and the evidence for their kind."""

from collections.abc import Iterator, Sequence
from typing import get_args

from bot.analysis.failures.causes import find_failed_step
from bot.analysis.overview import count_findings
from bot.model.failures import FailureGroup, FailureKind
from bot.model.finding import Finding, Source
from bot.model.result import Overview
from bot.model.run import Job, LogGap
from bot.render.provenance import describe_axis, describe_elsewhere, file_link, name_workflow_among, source_name
from bot.render.text import code, code_block, join_with_and, join_with_dots, link, paragraphs, pluralise

Failures = Sequence[Finding[FailureGroup]]

JOB_LIMIT = 60
# The first failure of a list shows its whole excerpt, and the others this much of theirs.
SHORT_EXCERPT_LINES = 3

LOG_GAPS: dict[LogGap, str] = {
    "off": "Reading logs is turned off, so {} was not read.",
    "skipped": "Only a sample of logs is read, and {} was not in it.",
    "unavailable": "GitHub failed to send {}.",
    "refused": "GitHub refused to send {}.",
    "missing": "GitHub does not have {}: it has expired, or was never uploaded.",
    "cut": "Only the end of {} was read.",
    "too-long": "Only the end of {} was read, since it is too long.",
}


def count_failures(findings: Failures) -> str:
    counts = count_findings(findings)
    by_kind = {kind: counts[f"failed_{kind}"] for kind in get_args(FailureKind)}
    return join_with_dots(*(pluralise(count, f"{kind} failure") for kind, count in by_kind.items() if count))


def show_failures(findings: Failures, overview: Overview) -> str:
    return paragraphs(
        *(
            _entry(finding, overview, SHORT_EXCERPT_LINES if index else len(finding.evidence.lines))
            for index, finding in enumerate(findings)
        )
    )


def advise_on_failures(findings: Failures, _overview: Overview) -> str:
    kinds, first = {finding.evidence.kind for finding in findings}, findings[0].evidence
    if "new" not in kinds:
        advice = {"inherited": "an inherited failure needs no change here", "flaky": "re-run the flaky jobs"}
        return "; ".join(advice[kind] for kind in sorted(kinds)) + "."
    log = link("its log", failed_step_url(first.example))
    if first.example.timed_out:
        return f"see in {log} where the job was when its time ran out."
    if not first.message:
        return f"look for the cause in {log}."
    if first.evidence in ("none", "fails"):
        return f"check in {log} whether this change caused it."
    return "fix the cause above, and push."


def failed_step_url(job: Job) -> str:
    step = find_failed_step(job)
    return f"{job.url}#step:{step.number}:1" if job.url and step and step.number else job.url


def failed_job_link(job: Job) -> str:
    return link(code(job.name, JOB_LIMIT), failed_step_url(job))


def name_jobs(jobs: Sequence[Job]) -> str:
    return join_with_and(jobs, failed_job_link)


def describe_evidence(group: FailureGroup, source: Source | None) -> str:
    if group.kind == "flaky":
        if not group.cured_by_rerun:
            return f"has come and gone {group.recoveries:,} times on {source_name(source)}"
        times = "once" if group.cured_by_rerun == 1 else f"{group.cured_by_rerun:,} times"
        return f"a re-run has cured this {times} before"
    if group.elsewhere:
        return describe_elsewhere("fails the same way", group.elsewhere)
    where = _where(group, source)
    phrase = {
        "passes": f"passes {where}",
        "fails-alike": f"fails the same way {where}",
        "fails-differently": f"fails {where} too, but not with this",
        "fails": f"fails {where} too, perhaps for another reason",
        "not-run": f"not run {where}",
        "none": "no earlier run to tell if it is new",
    }[group.evidence]
    return join_with_dots(
        link(phrase, failed_step_url(group.evidence_job)) if group.evidence_job else phrase,
        f"has spread from {pluralise(group.spread_from, 'job')} that had it already" if group.spread_from else "",
    )


def _where(group: FailureGroup, source: Source | None) -> str:
    return {
        "baseline": f"on {source_name(source)}",
        "stacked_on": "on the pull request below",
        "others": "on other pull requests",
    }[group.evidence_from]


def _entry(finding: Finding[FailureGroup], overview: Overview, most_lines: int) -> str:
    group, step = finding.evidence, find_failed_step(finding.evidence.example)
    error = next((one.evidence for one in overview.findings if one.part_of == finding.key), None)
    facts = join_with_dots(
        f"**{group.kind.capitalize()} failure** in {_extent(group)}",
        name_workflow_among(finding, overview),
        "timed out" if group.example.timed_out else "",
        f"step {code(step.name, JOB_LIMIT)}" if step else "",
        file_link(error, finding, overview) if error else "",
        describe_evidence(group, finding.source),
        f"on {error.pushes} pushes in a row" if error and error.pushes > 2 else "",
    )
    lines = list(group.lines[:most_lines] if group.message else group.lines[-most_lines:])
    if group.message and group.message not in lines:
        lines = [group.message, *lines[:-1]]
    gates = f"Failed only because other jobs did: {name_jobs(group.gates)}." if group.gates else ""
    notes = [gates] if group.from_reports else [_inference(group), *_log_gaps(group, finding.source), gates]
    return paragraphs(facts, _without_cause(group), code_block(lines), " ".join(filter(None, notes)))


def _extent(group: FailureGroup) -> str:
    if len(group.jobs) == 1:
        return name_jobs(group.jobs)
    return f"{len(group.jobs):,} jobs{describe_axis(group.values)}: {name_jobs(group.jobs)}"


def _without_cause(group: FailureGroup) -> str:
    if group.message or group.example.timed_out:
        return ""
    if group.lines:
        return f"No cause was found. {failed_job_link(group.example)} ended with:"
    return "Its log names no cause." if group.example.cause else "The cause is unknown."


def _log_gaps(group: FailureGroup, source: Source | None) -> Iterator[str]:
    """Why logs were not read, where that leaves open what failed or whose failure it is."""
    is_open = group.kind == "new" and group.evidence == "fails"
    unread = [job for job in group.jobs if not (job.log_gap == "skipped" and job.cause)]  # those are inferred
    for gap, reason in LOG_GAPS.items():
        if (jobs := [job for job in unread if job.log_gap == gap]) and (is_open or not group.message):
            yield reason.format("the log" if len(group.jobs) == 1 else f"the log of {name_jobs(jobs)}")
    theirs = group.evidence_job and group.evidence_job.log_gap
    if is_open and theirs and theirs != "off":
        yield LOG_GAPS[theirs].format(f"the log {_where(group, source)}")
    if is_open and group.message and not (group.conclusive or any(job.log_gap for job in group.jobs)):
        yield "These lines may not be the whole failure, so they cannot excuse it."


def _inference(group: FailureGroup) -> str:
    inferred = group.inferred_jobs
    read = len(group.jobs) - len(inferred)
    sample = f"Read in {pluralise(read, 'log')}, and inferred" if read else "Inferred"
    return f"{sample} for {name_jobs(inferred)}." if inferred else ""
