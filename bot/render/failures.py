"""Failed jobs: which they are, why they failed, and the evidence for their kind."""

from collections.abc import Sequence

from bot.analysis.baseline import Source
from bot.analysis.failures.causes import find_failed_step
from bot.analysis.failures.errors import REPEATED_PUSHES
from bot.model.failures import Error, FailureGroup
from bot.model.run import Job
from bot.render.provenance import source_name
from bot.render.text import code, code_block, join_with_and, join_with_dots, link, paragraphs, pluralise
from bot.render.view import Section

JOB_LIMIT = 60
# The first failure of a list shows its whole excerpt, and the others this much of theirs.
SHORT_EXCERPT_LINES = 3
TITLES = {"new": "New failure", "inherited": "Inherited failure", "flaky": "Flaky failure"}


def failure_list(section: Section, groups: Sequence[FailureGroup]) -> str:
    errors = {id(error.failure): error for error in section.report.errors if error.failure}
    return paragraphs(
        *(
            _entry(group, errors.get(id(group)), section.source, SHORT_EXCERPT_LINES if index else len(group.lines))
            for index, group in enumerate(groups)
        )
    )


def failed_step_url(job: Job) -> str:
    step = find_failed_step(job)
    return f"{job.url}#step:{step.number}:1" if job.url and step and step.number else job.url


def failed_job_link(job: Job) -> str:
    return link(code(job.name, JOB_LIMIT), failed_step_url(job))


def name_jobs(jobs: Sequence[Job]) -> str:
    return join_with_and(jobs, failed_job_link)


def describe_axis(values: Sequence[str]) -> str:
    return f", those with {join_with_and(values, lambda value: code(value, 40))}" if values else ""


def _entry(group: FailureGroup, error: Error | None, source: Source, most_lines: int) -> str:
    step = find_failed_step(group.example)
    facts = join_with_dots(
        f"**{TITLES[group.kind]}** in {_extent(group)}",
        f"step {link(code(step.name, JOB_LIMIT), failed_step_url(group.example))}" if step else "",
        _evidence(group, source),
        f"on {error.pushes} pushes in a row" if error and error.pushes >= REPEATED_PUSHES else "",
        f"accepted by {code(error.accepted_by)}" if error and error.accepted_by else "",
    )
    lines = list(group.lines[:most_lines] if group.message else group.lines[-most_lines:])
    if group.message and group.message not in lines:
        lines = [group.message, *lines[:-1]]
    introduction = "" if group.message else f"No cause was found. {failed_job_link(group.example)} ended with:"
    return paragraphs(facts, introduction, code_block(lines), _inference(group))


def _extent(group: FailureGroup) -> str:
    if len(group.jobs) == 1:
        return name_jobs(group.jobs)
    return f"{len(group.jobs):,} jobs{describe_axis(group.values)}: {name_jobs(group.jobs)}"


def _evidence(group: FailureGroup, source: Source) -> str:
    if group.kind == "flaky":
        times = "once" if group.cured_by_rerun == 1 else f"{group.cured_by_rerun:,} times"
        return f"a re-run has cured this {times} before"
    where = {
        "baseline": f"on {source_name(source)}",
        "stacked_on": "on the pull request below",
        "others": "on other pull requests",
    }[group.evidence_from]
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


def _inference(group: FailureGroup) -> str:
    inferred = group.inferred_jobs
    read = len(group.jobs) - len(inferred)
    sample = f"Read in {pluralise(read, 'log')}, and inferred" if read else "Inferred"
    return f"{sample} for {name_jobs(inferred)}." if inferred else ""
