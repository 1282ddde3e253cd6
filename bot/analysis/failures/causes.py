"""A failed job's cause, from its log or from its annotations, and when two causes are the same."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import islice
from posixpath import basename

from bot.analysis.failures.annotations import full_message, identify_annotation, is_at_cap
from bot.analysis.failures.faults import LONGEST_LINE, find_fault_lines, identify_faults, show_line
from bot.analysis.failures.fingerprint import FINGERPRINT_VERSION, digest, normalise_path
from bot.analysis.failures.log_lines import read_failed_step
from bot.analysis.failures.output import EXCERPT_LINES, Output, choose_lines
from bot.analysis.failures.signals import Signal, classify_line
from bot.model.run import Annotation, Cause, Job, Step

MAX_FAULTS, MAX_FAULT_LINES = 40, 200

_DIGITS = re.compile(r"\d++")


def read_cause(log: str, *, failed_at: datetime | None = None) -> Cause:
    """The cause in a failed job's log, or in the end of one. `failed_at` is about when the failed step ended."""
    output = Output(read_failed_step(log, failed_at))
    chosen = choose_lines(output)
    fault_lines = find_fault_lines(output, chosen)
    faults = identify_faults(output, fault_lines[:MAX_FAULT_LINES])
    if rest := fault_lines[MAX_FAULT_LINES:]:  # too many to take apart, but they must still make a difference
        faults[digest(_DIGITS.sub("", "".join(sorted(output.lines[index].text for index in rest))))] = ""
    if not faults:  # only the last output, which reads best as it was printed
        chosen.sort()
    return _make_cause((show_line(output.lines[index].text) for index in chosen), faults, truncated=bool(rest))


def find_cause(job: Job) -> Cause | None:
    """What the job's log says or, if that names no fault, its annotations. Neither explains a timeout."""
    if job.timed_out:
        return None
    cause = job.cause and refresh_cause(job.cause)
    if cause and cause.faults:
        return cause
    faults = {
        digest(f"{identify_annotation(annotation)} {basename(normalise_path(annotation.path))}"): _as_one_line(
            annotation
        )
        for annotation in telling_annotations(job)
    }
    return _make_cause(islice(faults.values(), EXCERPT_LINES), faults, truncated=is_at_cap(job)) if faults else cause


def refresh_cause(cause: Cause) -> Cause:
    """With today's fingerprints. The log is gone, so they are taken from the excerpt."""
    if cause.version == FINGERPRINT_VERSION:
        return cause
    return replace(read_cause("\n".join(cause.lines)), lines=cause.lines, inferred=cause.inferred)


def is_explained_by(cause: Cause, known: Sequence[Cause]) -> bool:
    """Whether all its faults are known. One more failed test than the base branch has makes it another cause."""
    if not cause.faults:
        return False
    if any(other.fingerprint == cause.fingerprint for other in known):
        return True
    return not cause.truncated and all(any(fault in other.faults for other in known) for fault in cause.faults)


def telling_annotations(job: Job) -> list[Annotation]:
    """Errors that say what failed, unlike an exit code or "Tests failed"."""
    errors = (annotation for annotation in job.annotations if identify_annotation(annotation))
    return [error for error in errors if error.path or not _is_summary(full_message(error))]


def find_failed_step(job: Job) -> Step | None:
    return next((step for step in job.unsuccessful_steps if step.conclusion == "failure"), None)


def estimate_failure_time(job: Job) -> datetime | None:
    """When the failed step ended, going by the steps' durations."""
    step, names = find_failed_step(job), list(job.steps)
    if not (step and job.finished and step.name in job.steps):
        return None
    return job.finished - timedelta(seconds=sum(job.steps[name] for name in names[names.index(step.name) + 1 :]))


def _make_cause(lines: Iterable[str], faults: Mapping[str, str], *, truncated: bool = False) -> Cause:
    return Cause(
        lines=tuple(filter(None, lines)),
        faults=dict(islice(faults.items(), MAX_FAULTS)),
        truncated=truncated or len(faults) > MAX_FAULTS,
        fingerprint=digest(" ".join(sorted(faults))) if faults else "",
        version=FINGERPRINT_VERSION,
    )


def _as_one_line(annotation: Annotation) -> str:
    return " ".join(full_message(annotation)[: 2 * LONGEST_LINE].split())[:LONGEST_LINE]


def _is_summary(message: str) -> bool:
    return len(message) < 80 and classify_line(message) in (Signal.SUMMARY, Signal.EXIT)
