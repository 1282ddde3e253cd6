"""A failed job's cause, from its log and its annotations, and how far it can be trusted."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import islice

from bot.analysis.failures.annotations import full_message, identify_annotation, is_at_cap, is_shortened
from bot.analysis.failures.faults import (
    LONGEST_LINE,
    SPECIFIC,
    StepFailure,
    read_step_failure,
    sum_up,
    without_measurements,
)
from bot.analysis.failures.fingerprint import FINGERPRINT_VERSION, digest, fingerprint, is_noise, normalise_path
from bot.analysis.failures.log_lines import LoggedStep, find_failed_steps, split_steps
from bot.analysis.failures.output import EXCERPT_LINES
from bot.analysis.failures.signals import Signal, classify_line
from bot.analysis.matrix import parse_with_numbers
from bot.model.run import TIMEOUT_MESSAGE, Annotation, Cause, Job, Step

MAX_FAULTS, MAX_STEPS = 40, 20
# What the excerpt keeps for each further step that failed.
LINES_PER_STEP = 2
# A step that prints no more than this may only be giving the verdict on an earlier one.
VERDICT_LINES = 10

_STEP_TIMEOUT = re.compile(r"The action (?:'.{0,200}' )?has timed out")
_LOST_RUNNER = re.compile(
    r"The (?:(?:self-)?hosted )?runner.{0,200} (?:lost communication|encountered an error|received a shutdown signal)"
    r"|GitHub Actions has encountered an internal error"
)


def read_cause(log: str, *, failed_at: datetime | Sequence[datetime] | None = None, from_start: bool = True) -> Cause:
    """The cause in a failed job's log. `failed_at` is about when each failed step ended."""
    moments = [failed_at] if isinstance(failed_at, datetime) else failed_at or ()
    steps = list(split_steps(log))
    failed = find_failed_steps(steps, moments)
    failures = [read_step_failure(step) for step in failed[:MAX_STEPS]]
    unseen = not len(moments) <= len(failed) <= MAX_STEPS or (not from_start and steps[0] in failed)
    if vague := [step for step, failure in zip(failed, failures, strict=False) if not failure.is_specific]:
        before = [step for step in steps[: steps.index(vague[-1])] if step not in failed]
        tolerated = _read_tolerated(before, verdict=vague[-1])
        # A step that only exits, or says that something failed, has its cause in those.
        failures = [failure for failure in failures if failure.is_explained or not tolerated] + tolerated
        unseen = unseen or not from_start or (len(vague) > 1 and bool(tolerated))
    return _combine(failures, unseen=unseen)


def find_cause(job: Job) -> Cause | None:
    """What the job's log and its annotations say together."""
    from_log = job.cause and refresh_cause(job.cause)
    in_log = from_log is not None and bool(from_log.faults)
    # The log repeats an annotation's message, but not its file or title.
    errors = [error for error in telling_annotations(job) if error.path or error.title or not in_log]
    annotated = {_identify_fault(error): _as_one_line(error) for error in errors}
    stop = _describe_stop(job)
    if not (stop or annotated):
        return from_log
    if from_log and in_log:
        # The log's own notice of the stop says less.
        lines = [*stop.values(), *(line for line in from_log.lines if not (stop and is_noise(line)))]
        known = {**stop, **from_log.faults, **annotated}
        whole = digest(" ".join([from_log.fingerprint, *sorted(stop | annotated)]))
        return replace(from_log, lines=tuple(lines[:EXCERPT_LINES]), faults=known, fingerprint=whole)
    if stop:  # a runner that was lost leaves no log
        lines = [*stop.values(), *annotated.values(), *(from_log.lines if from_log else ())]
        return _make_cause(lines, stop | annotated, partial=job.log_gap not in (None, "missing"))
    return _make_cause(annotated.values(), annotated, partial=not _annotations_suffice(job, errors))


def refresh_cause(cause: Cause) -> Cause:
    """With today's fingerprints. The log is gone, so they are taken from the excerpt, which may lack some faults."""
    if cause.version == FINGERPRINT_VERSION:
        return cause
    again = _read_excerpt("\n".join(cause.lines))
    partial = again.partial or cause.partial or len(cause.faults) > len(again.faults)
    return replace(again, lines=cause.lines, inferred=cause.inferred, partial=partial)


def is_conclusive(cause: Cause | None) -> bool:
    """Whether its faults are the whole failure, so that finding them all elsewhere excuses it."""
    return cause is not None and bool(cause.faults) and not (cause.partial or cause.inferred)


def is_unread(job: Job) -> bool:
    """Whether its log may still be had, and say more than is known."""
    if job.log_gap:
        return job.log_gap in ("off", "skipped", "unavailable", "cut")
    return bool(job.id) and (not job.cause or job.cause.inferred or job.cause.version != FINGERPRINT_VERSION)


def is_annotated(job: Job, line: str) -> bool:
    """Whether this line of its cause is from one of its annotations."""
    words = " ".join(line.removesuffix("…").split())
    return any(words in " ".join(full_message(error).split()) for error in telling_annotations(job))


def telling_annotations(job: Job) -> list[Annotation]:
    """Errors that say what failed, unlike an exit code or "Tests failed"."""
    errors = (annotation for annotation in job.annotations if identify_annotation(annotation))
    return [error for error in errors if error.path or not _is_summary(full_message(error))]


def find_failed_step(job: Job) -> Step | None:
    return next(iter(_list_failed_steps(job)), None)


def estimate_failure_times(job: Job) -> list[datetime]:
    """When each failed step ended, going by the steps' durations."""
    names, seconds = list(job.steps), list(job.steps.values())
    failed = [names.index(step.name) for step in _list_failed_steps(job) if step.name in job.steps]
    return [job.finished - timedelta(seconds=sum(seconds[index + 1 :])) for index in failed] if job.finished else []


def _list_failed_steps(job: Job) -> list[Step]:
    """GitHub calls the step cancelled in which a job's time ran out."""
    cancelled = [step for step in job.unsuccessful_steps if step.conclusion == "cancelled" and job.timed_out]
    return [step for step in job.unsuccessful_steps if step.conclusion == "failure"] + cancelled[:1]


def _read_tolerated(steps: Sequence[LoggedStep], *, verdict: LoggedStep) -> list[StepFailure]:
    """Of steps that passed only by `continue-on-error`, or else by `|| true`, which leaves no mark."""
    if marked := [step for step in steps if step.failed_at is not None]:
        return [read_step_failure(step) for step in marked[-MAX_STEPS:]]
    unmarked = map(read_step_failure, steps[1:][-MAX_STEPS:] if len(verdict.raw_lines) <= VERDICT_LINES else ())
    return [failure for failure in unmarked if failure.lines and classify_line(failure.lines[0]) == Signal.FAILED_TEST]


def _combine(failures: Sequence[StepFailure], *, unseen: bool) -> Cause:
    shown = [failure for failure in failures if failure.faults] or failures[:1]
    lines: list[str] = []
    for position, failure in enumerate(shown, 1):
        for_later = min(LINES_PER_STEP * (len(shown) - position), EXCERPT_LINES // 2)
        lines += [line for line in failure.lines if line not in lines][: EXCERPT_LINES - for_later - len(lines)]
    return _make_cause(
        lines,
        {fault: line for failure in failures for fault, line in failure.faults.items()},
        partial=unseen or not all(failure.is_explained for failure in failures),
    )


def _make_cause(lines: Iterable[str], faults: Mapping[str, str], *, partial: bool) -> Cause:
    whole = digest(" ".join(sorted(faults))) if faults else ""
    if len(faults) > MAX_FAULTS:
        faults = dict(islice(faults.items(), MAX_FAULTS - 1)) | sum_up(faults)
    return Cause(
        lines=tuple(islice(filter(None, lines), EXCERPT_LINES)),
        faults=faults,
        partial=partial,
        fingerprint=whole,
        version=FINGERPRINT_VERSION,
    )


@lru_cache(maxsize=4096)
def _read_excerpt(text: str) -> Cause:
    return read_cause(text)


def _describe_stop(job: Job) -> dict[str, str]:
    """The fault that GitHub's own notice stands for, if there is one."""
    step = find_failed_step(job)
    timeout = digest(f"{parse_with_numbers(job.name).family} timed out in {step.name if step else ''}")
    for annotation in job.annotations:
        if _LOST_RUNNER.match(annotation.message):
            return {digest("lost its runner"): _as_one_line(annotation)}
        if _STEP_TIMEOUT.match(annotation.message) or (job.timed_out and TIMEOUT_MESSAGE in annotation.message):
            return {timeout: _as_one_line(annotation)}
    return {timeout: f"The job has {TIMEOUT_MESSAGE}"} if job.timed_out else {}


def _annotations_suffice(job: Job, errors: Sequence[Annotation]) -> bool:
    """They stand for the whole failure only where no log is to be had, and where none can be a catch-all."""
    if job.log_gap not in (None, "off") or is_at_cap(job) or any(map(is_shortened, errors)):
        return False
    signals = (classify_line(line) for error in errors for line in full_message(error).splitlines())
    is_specific = any(error.path for error in errors) or any(one in (*SPECIFIC, Signal.EXCEPTION) for one in signals)
    return is_specific and len(_list_failed_steps(job)) <= 1


def _identify_fault(error: Annotation) -> str:
    message = [full_message(error)]
    steady = without_measurements(message, names_test=True)
    words = identify_annotation(error) if steady == message else fingerprint(steady[0])
    return digest(f"{words} {normalise_path(error.path)}")


def _as_one_line(annotation: Annotation) -> str:
    return " ".join(full_message(annotation)[: 2 * LONGEST_LINE].split())[:LONGEST_LINE]


def _is_summary(message: str) -> bool:
    return len(message) < 80 and classify_line(message) in (Signal.SUMMARY, Signal.EXIT)
