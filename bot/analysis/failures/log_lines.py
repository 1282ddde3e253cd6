"""What the failed step printed, without the runner's own lines."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import pairwise

from bot.analysis.failures.fingerprint import TERMINAL_CODE, is_noise
from bot.analysis.failures.redaction import cut_between_words, without_private_keys

# Nothing past this is looked at, so no pattern can take long on one line.
LONGEST_RAW_LINE = 2000
MAX_LINES = 30_000
MIN_LINES_BEFORE_ERROR = 200

_TIMESTAMP = re.compile(r"\ufeff?(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.\d{1,9})?Z ?")
_RED = re.compile(r"\x1b\[(?:\d{1,2};){0,3}(?:31|91|41|38;5;9)(?:;\d{1,2}){0,3}m")
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufeff]")
_STEP_START, _GROUP_END, _ERROR_MARK = "##[group]Run ", "##[endgroup]", "##[error]"
_STEP_DEFINITION = re.compile(r".{1,2}\[36;1m|(?:with|env|shell):|##\[endgroup\]")
_CLEAN_UP = ("Post job cleanup.", "Cleaning up orphan processes", "Stop and remove container")
_EXIT = f"{_ERROR_MARK}Process completed with exit code"
_RUNNER_MARKS = ("##[", "[command]")


@dataclass(frozen=True, slots=True)
class Line:
    text: str  # with its indentation
    red: bool = False
    annotated: bool = False  # the runner marked it as an error


@dataclass(slots=True)
class _Step:
    lines: list[str] = field(default_factory=list)
    failed_at: str | None = None  # the time of its last error mark; empty if the log has no times
    cleans_up: bool = False


def read_failed_step(log: str, failed_at: datetime | None = None) -> list[Line]:
    """The output of the step that failed the job. `log` may be only the end of a log.

    A step with `continue-on-error` leaves the same marks, and so does one that fails afterwards.
    `failed_at` tells them apart. Without it, the first step with an error is taken.
    """
    steps = list(_split_steps(log))
    failed = [step for step in steps if step.failed_at is not None]
    if not failed:  # the runner died before it could say so
        failed = [step for step in steps if step.lines and not step.cleans_up][-1:]
    step = min(failed, key=lambda step: _seconds_between(step.failed_at, failed_at), default=_Step())
    return [line for raw in without_private_keys(step.lines[-MAX_LINES:]) if (line := _clean(raw))]


def reaches_failure(tail: str, failed_at: datetime | None = None) -> bool:
    """Whether the end of a log goes back far enough to hold the failure, and what led up to it."""
    error_at = tail.find(_ERROR_MARK)
    if error_at < 0 or tail.count("\n", 0, error_at) < MIN_LINES_BEFORE_ERROR:
        return False
    stamp = _TIMESTAMP.match(tail)
    return not (failed_at and stamp and stamp[1] > f"{failed_at.astimezone(UTC):%Y-%m-%dT%H:%M:%S}")


def _split_steps(log: str) -> Iterator[_Step]:
    step, echoing = _Step(), False
    for raw, following in pairwise([*log.split("\n"), ""]):
        stamp = _TIMESTAMP.match(raw)
        text = raw[stamp.end() :] if stamp else raw
        if text.startswith(_STEP_START) and _is_echo(following, text.removeprefix(_STEP_START)):
            yield step
            step, echoing = _Step(), True
        elif text.startswith(_GROUP_END):
            echoing = False
        elif text.startswith(_ERROR_MARK):
            step.failed_at, echoing = stamp[1] if stamp else "", False
            if text.startswith(_EXIT):
                yield step
                step = _Step()
            elif not is_noise(text.removeprefix(_ERROR_MARK)):
                step.lines.append(text)
        elif text.startswith(_CLEAN_UP):
            yield step
            step = _Step(cleans_up=True)
        elif not echoing and not text.startswith(_RUNNER_MARKS):
            step.lines.append(text)
    yield step


def _is_echo(raw: str, command: str) -> bool:
    """A script can open a group called "Run tests" too. Only the runner follows that with the step's definition."""
    stamp = _TIMESTAMP.match(raw)
    text = raw[stamp.end() :] if stamp else raw
    return text == command or _STEP_DEFINITION.match(text) is not None


def _seconds_between(stamp: str | None, moment: datetime | None) -> float:
    try:
        return abs((datetime.fromisoformat(f"{stamp}Z") - moment).total_seconds()) if moment else 0
    except ValueError:
        return float("inf")


def _clean(raw: str) -> Line | None:
    annotated = raw.startswith(_ERROR_MARK)
    # A progress bar redraws its line, and only the last state stays on the screen.
    text = raw.removeprefix(_ERROR_MARK).rstrip("\r").rpartition("\r")[2]
    text = cut_between_words(text, LONGEST_RAW_LINE)
    red = False
    if not text.isprintable():
        red = _RED.search(text) is not None
        text = _UNPRINTABLE.sub("", TERMINAL_CODE.sub("", text)).replace("\t", "    ")
    return Line(text.rstrip(), red, annotated) if text.strip() else None
