"""Which lines of a failed step are its faults, and what tells one fault from another."""

import re
from collections import defaultdict
from collections.abc import Sequence

from bot.analysis.failures.fingerprint import digest, fingerprint
from bot.analysis.failures.output import Output
from bot.analysis.failures.redaction import cut_between_words, redact
from bot.analysis.failures.signals import Signal, is_separate_failure, strip_prefix

LONGEST_LINE = 300

_POSITION = re.compile(r"(?:\.[A-Za-z]\w{0,9}(?:[:(]\[?| line )|^)\d++(?:[:,]\d++)?", re.MULTILINE)


def show_line(text: str) -> str:
    text = redact(cut_between_words(text.strip(), 2 * LONGEST_LINE))
    return text if len(text) <= LONGEST_LINE else text[: LONGEST_LINE - 1] + "…"


def find_fault_lines(output: Output, chosen: Sequence[int]) -> list[int]:
    """The lines that tell this failure from another, the most telling first. `chosen` are those of the excerpt."""
    telling = [index for index in chosen if output.signal(index) >= Signal.MENTION]
    if not telling:
        return []
    first = output.signal(telling[0])

    def always_counts(index: int) -> bool:
        """Shown or not. Errors of other forms may be what passing tests print, as may a place that is indented."""
        signal, text = output.signal(index), output.lines[index].text
        if signal in (first, Signal.FAILED_TEST, Signal.DIAGNOSTIC):
            return True
        return (signal == Signal.LOCATED and not text.startswith(" ")) or is_separate_failure(text)

    everywhere = list(filter(always_counts, output.candidates))
    if first in (Signal.FAILED_TEST, Signal.DIAGNOSTIC, Signal.LOCATED):
        return list(dict.fromkeys([*filter(always_counts, telling), *everywhere]))
    # Any other line may be one that every run prints, so the rest of the excerpt has to agree too.
    around = [index for index in chosen if output.signal(index) in (Signal.PLAIN, Signal.WARNING)]
    return list(dict.fromkeys([*telling, *everywhere, *(around if first < Signal.ERROR else ())]))


def identify_faults(output: Output, fault_lines: Sequence[int]) -> dict[str, str]:
    """Each fault's line by its fingerprint, which covers its details, its values and its place."""
    faults: dict[str, str] = {}
    positions: dict[str, list[str]] = defaultdict(list)
    for index in fault_lines:
        signal, block = output.signal(index), [index, *output.find_context(index)]
        lines = [show_line(output.lines[line].text) for line in (*block, *output.find_values(block[-1]))]
        place = show_line(output.describe_place(index)) if signal in (Signal.EXCEPTION, Signal.ERROR) else ""
        parts = [*map(strip_prefix, lines), place]
        identity = "\n".join(map(fingerprint, parts))
        if signal in (Signal.DIAGNOSTIC, Signal.LOCATED):
            # Line numbers shift with any edit, so only how many lines have this error counts.
            position, seen = " ".join(_POSITION.findall("\n".join(parts))), positions[identity]
            if position not in seen:
                seen.append(position)
            identity += f"\n{seen.index(position)}"
        faults.setdefault(digest(identity), lines[0])
    return faults
