"""A job's log as steps and their lines, without the runner's own."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import pairwise

from bot.analysis.failures.fingerprint import TERMINAL_CODE, is_noise
from bot.analysis.failures.redaction import find_private_keys

# Nothing past this is looked at, so no pattern can take long on one line.
LONGEST_RAW_LINE = 2000
MIN_LINES_BEFORE_ERROR = 200
# GitHub gives steps' times in whole seconds, so they cannot tell apart steps that end closer together than this.
CLOCK_SECONDS = 3

_TIMESTAMP = re.compile(r"\ufeff?(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.\d{1,9})?Z ?")
_RED = re.compile(r"\x1b\[(?:\d{1,2};){0,3}(?:31|91|41|38;5;9)(?:;\d{1,2}){0,3}m")
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufeff]")
_STEP_START, _GROUP_END, _ERROR_MARK = "##[group]Run ", "##[endgroup]", "##[error]"
_STEP_DEFINITION = re.compile(r".{1,2}\[36;1m|(?:with|env|shell):|##\[endgroup\]")
_CLEAN_UP = ("Post job cleanup.", "Cleaning up orphan processes", "Stop and remove container")
_EXIT = f"{_ERROR_MARK}Process completed with exit code"
_RUNNER_MARKS = ("##[", "[command]")
# `timeout` exits with 124, and a shell reports a fatal signal as 128 and its number.
_STOP_NOTICE = re.compile(r"has timed out|maximum execution time|operation was cancell?ed|code (?:124|13[2-9]|143)\.$")


@dataclass(frozen=True, slots=True)
class Line:
    text: str  # with its indentation
    red: bool = False
    annotated: bool = False  # the runner marked it as an error


@dataclass(slots=True, eq=False)
class LoggedStep:
    raw_lines: list[str] = field(default_factory=list)
    failed_at: str | None = None  # the time of its last error mark; empty if the log has no times
    stop_notice: str = ""  # the runner's, if the step did not get to its end
    cleans_up: bool = False

    def read_lines(self) -> list[Line]:
        lines = [line for raw in self.raw_lines if (line := _clean(raw))]
        secret = find_private_keys([line.text for line in lines])
        return [line for index, line in enumerate(lines) if index not in secret]


def split_steps(log: str) -> Iterator[LoggedStep]:
    """The first holds whatever precedes a step's heading: the job's set-up, or the rest of a step that was cut."""
    step, echoing, exited = LoggedStep(), False, False
    for raw, following in pairwise([*log.split("\n"), ""]):
        stamp = _TIMESTAMP.match(raw)
        text = raw[stamp.end() :] if stamp else raw
        if text.startswith(_ERROR_MARK):
            step.failed_at, echoing, exited = stamp[1] if stamp else "", False, exited or text.startswith(_EXIT)
            if not is_noise(message := text.removeprefix(_ERROR_MARK).strip()):
                step.raw_lines.append(text)
            elif _STOP_NOTICE.search(message):
                step.stop_notice = step.stop_notice or message
            continue
        begins = text.startswith(_STEP_START) and _is_echo(following, text.removeprefix(_STEP_START))
        if begins or exited or text.startswith(_CLEAN_UP):
            yield step
            step, echoing, exited = LoggedStep(cleans_up=text.startswith(_CLEAN_UP)), begins, False
        if text.startswith(_GROUP_END):
            echoing = False
        elif not echoing and not text.startswith((*_RUNNER_MARKS, *_CLEAN_UP)):
            step.raw_lines.append(text)
    yield step


def find_failed_steps(steps: Sequence[LoggedStep], failed_at: Sequence[datetime]) -> list[LoggedStep]:
    """A step with `continue-on-error` leaves the same marks as one that failed the job. Only times tell them apart."""
    marked = [step for step in steps if step.failed_at is not None]
    if not marked:  # the runner died before it could say so
        return [step for step in steps if step.raw_lines and not step.cleans_up][-1:]
    nearest: set[LoggedStep] = set()
    for moment in failed_at:
        distances = {step: _seconds_between(step.failed_at, moment) for step in marked}
        reach = min(distances.values()) + CLOCK_SECONDS
        nearest.update(step for step in marked if distances[step] <= reach)
    return [step for step in marked if step in nearest] if len(nearest) >= len(failed_at) > 0 else marked


def reaches_failure(tail: str, failed_at: Sequence[datetime]) -> bool:
    """Whether the end of a log goes back far enough to hold the last failure, and what led up to it."""
    error_at = tail.find(_ERROR_MARK)
    if error_at < 0 or tail.count("\n", 0, error_at) < MIN_LINES_BEFORE_ERROR:
        return False
    stamp = _TIMESTAMP.match(tail)
    return not (failed_at and stamp and stamp[1] > f"{max(failed_at).astimezone(UTC):%Y-%m-%dT%H:%M:%S}")


def plain_text(text: str) -> str:
    """Without colours and control characters, which could hide a secret from the patterns that look for it."""
    return _UNPRINTABLE.sub("", TERMINAL_CODE.sub("", text))


def _is_echo(raw: str, command: str) -> bool:
    """A script can open a group called "Run tests" too. Only the runner follows that with the step's definition."""
    stamp = _TIMESTAMP.match(raw)
    text = raw[stamp.end() :] if stamp else raw
    return text == command or _STEP_DEFINITION.match(text) is not None


def _seconds_between(stamp: str | None, moment: datetime) -> float:
    try:
        return abs((datetime.fromisoformat(f"{stamp}Z") - moment).total_seconds())
    except ValueError:
        return float("inf")


def _clean(raw: str) -> Line | None:
    annotated = raw.startswith(_ERROR_MARK)
    # A progress bar redraws its line, and only the last state stays on the screen.
    text = raw.removeprefix(_ERROR_MARK).rstrip("\r").rpartition("\r")[2]
    red = False
    if not text.isprintable():
        red = _RED.search(text) is not None
        text = plain_text(text).replace("\t", "    ")
    return Line(text.rstrip()[:LONGEST_RAW_LINE], red, annotated) if text.strip() else None
