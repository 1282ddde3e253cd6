"""Which lines of a failed step are its faults, and what tells one fault from another."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from bot.analysis.failures.fingerprint import digest, fingerprint
from bot.analysis.failures.log_lines import LONGEST_RAW_LINE, LoggedStep
from bot.analysis.failures.output import Output, choose_lines
from bot.analysis.failures.redaction import redact_start
from bot.analysis.failures.signals import (
    Signal,
    is_generic,
    is_separate_failure,
    is_stop,
    is_vague,
    says_error,
    strip_prefix,
)

LONGEST_LINE = 300
MAX_FAULT_LINES = 200
# A watchdog's words count as a fault among this many last lines, and a stopped step shows as many.
LAST_LINES = 3
# Lines of these forms name what is wrong. Any other may be one that every failure ends with.
SPECIFIC = (Signal.FAILED_TEST, Signal.DIAGNOSTIC, Signal.LOCATED)
# It starts the fingerprint of the fault that says how far a step had come when it was stopped.
STOPPED_AT = "at:"

_POSITION = re.compile(r"(?:\.[A-Za-z]\w{0,9}(?:[:(]\[?| line )|^)\d++(?:[:,]\d++)?", re.MULTILINE)
_DIGITS = re.compile(r"\d++")
_BOUND = re.compile(
    r"(?i)\d\S{0,5} [<>]=? -?\d|(?:: |want |expected )[<>]=? ?\d|±"
    r"|(?:less|greater|more|slower|faster|longer)[ _]?than|close ?to|almost ?equal"
    r"|\b(?:at (?:most|least)|exceed(?:s|ed)|(?:be|is) (?:below|above|under|over)|too (?:slow|long)|took|within)\b"
)
_NUMBER = re.compile(r"(?<![\w\[./#])-?\d++(?:\.\d++)?(?:e-?\d++)?(?![\]_])")
_PROCESS_ID = re.compile(r"\d++ (?=Killed|Segmentation fault|Aborted)")
# What a test's name is followed by, where its message stands on the same line.
_AFTER_NAME = re.compile(r" - |(?<!FAIL)(?<!ERROR): |$")


@dataclass(frozen=True, slots=True)
class StepFailure:
    lines: list[str]  # the excerpt
    faults: dict[str, str]  # each one's line by its fingerprint, the most telling first
    is_specific: bool  # it names a test, or a place in the code
    is_explained: bool  # all its output was examined, and it says more than that something failed


def show_line(text: str) -> str:
    text = _redact_line(text)
    return text if len(text) <= LONGEST_LINE else text[: LONGEST_LINE - 1] + "…"


def read_step_failure(step: LoggedStep) -> StepFailure:
    output = Output(step.read_lines())
    chosen = choose_lines(output)
    found = _find_fault_lines(output, chosen)
    is_specific = bool(found) and output.signal(found[0]) in SPECIFIC
    faults = _identify_faults(output, found[:MAX_FAULT_LINES], is_specific)
    if rest := found[MAX_FAULT_LINES:]:  # too many to take apart, but they must still make a difference
        faults |= sum_up([_DIGITS.sub("", output.lines[index].text) for index in rest])
    # Without a fault there is only the last output, which reads best as it was printed.
    lines = [show_line(output.lines[index].text) for index in (chosen if found else sorted(chosen))]
    says_why = is_specific or any(
        output.signal(index) >= Signal.MENTION and not is_generic(output.lines[index].text) for index in found
    )
    if step.stop_notice:
        notice, progress = show_line(step.stop_notice), output.describe_progress(len(output.lines))
        stop = {STOPPED_AT + digest(fingerprint(_redact_line(progress))): notice}
        if found and "exit code" in notice:
            faults |= stop
        else:  # an error further up may be one that a passing test printed
            last = [show_line(line.text) for line in output.lines[-LAST_LINES:]]
            faults, lines = stop | faults, [notice, *(lines if is_specific else last)]
        says_why = True
    return StepFailure(lines, faults, is_specific, says_why and output.is_examined)


def sum_up(identities: Collection[str]) -> dict[str, str]:
    """One fault that stands for these, so that only a failure with exactly the same ones matches."""
    return {digest(" ".join(sorted(identities))): "More errors than the bot keeps apart"}


def without_measurements(lines: Sequence[str], *, names_test: bool) -> list[str]:
    """A value that is checked against a bound, such as a time or a size, is another one in every run."""
    name = _AFTER_NAME.split(lines[0], maxsplit=1)[0] if names_test else ""
    rest = [lines[0].removeprefix(name), *lines[1:]]
    if not any(map(_BOUND.search, rest)):
        return list(lines)
    return [name + _NUMBER.sub("", rest[0]), *(_NUMBER.sub("", line) for line in rest[1:])]


def _redact_line(text: str) -> str:
    return redact_start(text, LONGEST_RAW_LINE).strip()


def _find_fault_lines(output: Output, chosen: Sequence[int]) -> list[int]:
    """The lines that tell this failure from another, the most telling first. `chosen` are those of the excerpt."""
    telling = [index for index in chosen if output.signal(index) >= Signal.MENTION]
    if not telling:
        return []
    first = output.signal(telling[0])

    def always_counts(index: int) -> bool:
        """Shown or not. What is indented belongs to another line, and a logger's errors differ from run to run."""
        signal, line = output.signal(index), output.lines[index]
        if signal in (first, Signal.FAILED_TEST, Signal.DIAGNOSTIC) or is_separate_failure(line.text):
            return True
        if line.text.startswith(" ") or signal < Signal.PLAIN:
            return False
        if signal == Signal.LOCATED or (index >= len(output.lines) - LAST_LINES and is_stop(line.text)):
            return True
        is_error = signal >= Signal.ERROR and (line.annotated or says_error(line.text))
        return is_error and not output.is_from_passing_test(index)

    everywhere = list(filter(always_counts, output.candidates))
    if first in SPECIFIC:
        return list(dict.fromkeys([*filter(always_counts, telling), *everywhere]))
    # Any other line may be one that every run prints, so the rest of the excerpt has to agree too.
    around = [index for index in chosen if output.signal(index) in (Signal.PLAIN, Signal.WARNING)]
    return list(dict.fromkeys([*telling, *everywhere, *(around if first < Signal.ERROR else ())]))


def _identify_faults(output: Output, fault_lines: Sequence[int], is_specific: bool) -> dict[str, str]:
    """Each fault's line by its fingerprint, which covers its details, its values and its place."""
    faults: dict[str, str] = {}
    positions: dict[str, list[str]] = defaultdict(list)
    for index in fault_lines:
        signal, text, block = output.signal(index), output.lines[index].text, [index, *output.find_context(index)]
        lines = [strip_prefix(_redact_line(output.lines[n].text)) for n in (*block, *output.find_values(block[-1]))]
        if signal in (Signal.FAILED_TEST, Signal.EXCEPTION):
            lines = without_measurements(lines, names_test=signal == Signal.FAILED_TEST)
        place = output.describe_place(index) if signal in (Signal.EXCEPTION, Signal.ERROR) else ""
        is_anywhere = is_stop(text) or (signal == Signal.ERROR and not is_specific and is_vague(text))
        if is_anywhere and signal not in SPECIFIC and not place:
            place = output.describe_progress(index)
        parts = [*lines, _redact_line(place)]
        identity = _PROCESS_ID.sub("", "\n".join(map(fingerprint, parts)))
        if signal in (Signal.DIAGNOSTIC, Signal.LOCATED):
            # Line numbers shift with any edit, so only how many lines have this error counts.
            position, seen = " ".join(_POSITION.findall("\n".join(parts))), positions[identity]
            if position not in seen:
                seen.append(position)
            identity += f"\n{seen.index(position)}"
        faults.setdefault(digest(identity), show_line(text))
    return faults
