"""A failed step's output, and which of its lines belong together."""

import re
from collections.abc import Sequence

from bot.analysis.failures.fingerprint import fingerprint
from bot.analysis.failures.log_lines import Line
from bot.analysis.failures.signals import LONGEST_EXAMINED, Signal, classify_line, strip_prefix

# Further up than this, only lines with a telling word are looked at, and only so many of them.
NEAR_LINES, MAX_DISTANT_LINES = 400, 2000
# How far a test's assertion, or the name of an error's file, may stand from it.
MAX_BLOCK_LINES = 150
MAX_DETAILS = 2

_TELLING_WORD = re.compile(r"fail|error|fatal|exception|panic|assert|not ok|^\s*+(?:[●✕✗✘×✖]|\d+\) |e  |\[-\]|___)")
_BARE_POSITION = re.compile(r"\s++\d++:\d++ ")
_ENDS_BLOCK = (Signal.FAILED_TEST, Signal.PASSED, Signal.SUMMARY, Signal.EXIT)


class Output:
    """Lines are referred to by their index. Each is classified when it is first asked about."""

    def __init__(self, lines: Sequence[Line]) -> None:
        self.lines = lines
        self._signals: dict[int, Signal] = {}
        self._words: dict[int, frozenset[str]] = {}
        near = max(len(lines) - NEAR_LINES, 0)
        distant = [index for index in range(near) if _TELLING_WORD.search(lines[index].text.lower())]
        self.candidates = [*distant[-MAX_DISTANT_LINES:], *range(near, len(lines))]

    def signal(self, index: int) -> Signal:
        if index not in self._signals:
            signal = classify_line(self.lines[index].text)
            vague = signal in (Signal.PLAIN, Signal.MENTION, Signal.COMPLAINT)
            self._signals[index] = Signal.ERROR if vague and self.lines[index].annotated else signal
        return self._signals[index]

    def words(self, index: int) -> frozenset[str]:
        """Without those that vary from run to run."""
        if index not in self._words:
            text = fingerprint(strip_prefix(self.lines[index].text[:LONGEST_EXAMINED])).removeprefix("E ")
            self._words[index] = frozenset(filter(None, (word.strip("_") for word in re.findall(r"\w++", text))))
        return self._words[index]

    def find_context(self, index: int) -> list[int]:
        """The lines that complete this one: its file's name, a test's assertion, or indented details."""
        if _BARE_POSITION.match(self.lines[index].text):
            above = range(index - 1, max(index - MAX_BLOCK_LINES, -1), -1)
            return [line for line in above if not self.lines[line].text.startswith(" ")][:1]
        assertion = self._find_assertion(index) if self.signal(index) == Signal.FAILED_TEST else None
        context = [] if assertion is None else [assertion]
        while len(context) < MAX_DETAILS and self._continues(last := context[-1] if context else index):
            context.append(last + 1)
        return context

    def find_values(self, index: int) -> list[int]:
        """What the assertion on this line expected, and what it got."""
        below = range(index + 1, min(index + 3, len(self.lines)))
        return [line for line in below if self.signal(line) == Signal.VALUE]

    def _find_assertion(self, test: int) -> int | None:
        for index in range(test + 1, min(test + MAX_BLOCK_LINES, len(self.lines))):
            if self.signal(index) in _ENDS_BLOCK:
                break
            if self.signal(index) >= Signal.LOCATED:
                return index
        return None

    def _continues(self, index: int) -> bool:
        """Whether the next line says more about this one."""
        if index + 1 == len(self.lines):
            return False
        if self.signal(index + 1) in (*_ENDS_BLOCK, Signal.NOISE, Signal.FRAME, Signal.VALUE):
            return False
        text, below = self.lines[index].text, self.lines[index + 1].text
        return _indentation(below) > _indentation(text) or below.startswith("> ") or text.endswith(":")


def _indentation(text: str) -> int:
    return len(text) - len(text.lstrip())
