"""Jobs that fail only because others did."""

import re
from collections.abc import Sequence

from bot.analysis.failures.causes import find_cause
from bot.analysis.failures.signals import Signal, classify_line, is_generic
from bot.model.run import Job

LONGEST_GATE_SECONDS = 120
# Too short to check out a repository and do any work on it.
LONGEST_IDLE_SECONDS = 10

_GATE_NAME = re.compile(
    r"(?i)(?<![a-z])(?:gate|alls?[ _-]?(?:green|good|done|jobs|checks|tests)|required|conclusion|results?"
    r"|status|summary|success(?:ful)?|pass(?:ed)?|ok|green|done|finish|complete)(?![a-z])"
)
_ABOUT_OTHER_JOBS = re.compile(
    r"(?i)\b(?:(?:required|needed|upstream|dependent|previous|some|all|more)\b.{0,30}\bjobs?\b"
    r"|needs\b\W.{0,80}(?:result|fail)|(?:required|upstream) (?:checks|check (?:has )?failed)"
    r"|jobs\b.{0,40}\b(?:failed|cancell?ed|did not (?:succeed|pass)))"
    r"|\"result\": \"failure\""
)
_FILE = re.compile(r"\w/[\w-]++\.[a-z]")
_SAYS_NOTHING = (Signal.NOISE, Signal.EXIT, Signal.SUMMARY)
_FAIL_FAST = "The strategy configuration was canceled"


def find_gates(jobs: Sequence[Job]) -> list[Job]:
    """Among one attempt's jobs, the failed ones that only pass on another's failure.

    GitHub's API does not say what a job needs, so a gate is known by being short, and by its words, name and place.
    """
    failed = [job for job in jobs if job.failed]
    gates = [job for job in failed if _is_gate(job, failed)]
    return gates if len(gates) < len(failed) else []


def _is_gate(job: Job, failed: Sequence[Job]) -> bool:
    if any(annotation.message.startswith(_FAIL_FAST) for annotation in job.annotations):
        return True
    if job.seconds > LONGEST_GATE_SECONDS:
        return False
    cause = find_cause(job)
    faults = list(cause.faults.values()) if cause else []
    lines = faults or (cause.lines if cause else ())
    if any(classify_line(line) >= Signal.EXCEPTION for line in faults) or any(map(_FILE.search, lines)):
        return False
    # Created, and not merely started, afterwards: any job may have to wait for a runner.
    waited = any(_was_created_after(job, other) for other in failed if other is not job)
    named = _GATE_NAME.search(job.name) is not None
    if any(map(_ABOUT_OTHER_JOBS.search, lines)):
        return named or waited or job.seconds <= LONGEST_IDLE_SECONDS
    if not all(map(is_generic, faults)):  # it has a complaint of its own
        return False
    # A log that could not be read may have said anything.
    silent = cause is not None and all(classify_line(line) in _SAYS_NOTHING or is_generic(line) for line in lines)
    return named + waited + silent >= 2


def _was_created_after(job: Job, other: Job) -> bool:
    return bool(job.started and other.finished and (job.started - other.finished).total_seconds() >= job.queued)
