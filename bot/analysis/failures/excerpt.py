"""The few lines of a failed step that say why it failed.

Each line scores by its form, and by how close it stands to the failure. The best lines are shown, and a failed test
is followed by its assertion.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache

from bot.analysis.failures.fingerprint import fingerprint
from bot.analysis.failures.log_lines import Line
from bot.analysis.failures.signals import LONGEST_EXAMINED, Signal, classify_line, strip_prefix

EXCERPT_LINES = 8
# Further up than this, only lines with a telling word are looked at, and only so many of them.
NEAR_LINES, MAX_DISTANT_LINES = 400, 2000
_TELLING_WORD = re.compile(r"fail|error|fatal|exception|panic|assert|not ok|^\s*+(?:[●✕✗✘×✖]|\d{1,3}\) |e  |\[-\]|___)")

RED_BONUS, ANNOTATION_BONUS = 2, 3
# A line gains NEAR_BONUS just above an exit code or the step's end, and half of that HALF_DISTANCE lines higher.
NEAR_BONUS, HALF_DISTANCE = 4, 8
# Errors of one form this close together are a series. Its first is the likeliest root, and scores as its last does.
SERIES_GAP = 200
# What a line loses for each line of its form that is shown already.
REPEAT_PENALTY = 1.5
# A line that scores this much less than the best would only distract from it.
MAX_SCORE_GAP = 8
# How far below a test's name its assertion may stand.
MAX_TRACEBACK_LINES = 60


class Output:
    """A step's lines. Each is classified when it is first asked about."""

    def __init__(self, lines: Sequence[Line]) -> None:
        self.lines = lines
        self._signals: dict[int, Signal] = {}
        near = max(len(lines) - NEAR_LINES, 0)
        distant = [index for index in range(near) if _TELLING_WORD.search(lines[index].text.lower())]
        self.candidates = [*distant[-MAX_DISTANT_LINES:], *range(near, len(lines))]

    def signal(self, index: int) -> Signal:
        if index not in self._signals:
            self._signals[index] = classify_line(self.lines[index].text)
        return self._signals[index]

    def find_explanation(self, index: int) -> int | None:
        """The line below that says more: a test's assertion, an indented detail, or what follows a colon."""
        is_test = self.signal(index) == Signal.FAILED_TEST
        if is_test and (assertion := self._find_assertion(index)):
            return assertion
        below, text = index + 1, self.lines[index].text
        if below == len(self.lines) or self.signal(below) in _NO_EXPLANATION:
            return None
        detail = self.lines[below].text
        continues = _indentation(detail) > _indentation(text) or detail.startswith("> ") or text.endswith(":")
        return below if continues else None

    def _find_assertion(self, test: int) -> int | None:
        for index in range(test + 1, min(test + MAX_TRACEBACK_LINES, len(self.lines))):
            signal = self.signal(index)
            if signal in (Signal.FAILED_TEST, Signal.PASSED, Signal.SUMMARY, Signal.EXIT):
                break
            if signal >= Signal.LOCATED:
                return index
        return None


_NO_EXPLANATION = (Signal.PASSED, Signal.NOISE, Signal.EXIT, Signal.FRAME, Signal.SUMMARY, Signal.FAILED_TEST)


def choose_lines(output: Output) -> list[int]:
    """The indexes of the lines to show, the most telling first."""
    scores = _score_lines(output)
    queues: dict[Signal, list[int]] = defaultdict(list)  # the best last
    for index in sorted(scores, key=lambda index: (scores[index], -index)):
        queues[output.signal(index)].append(index)
    summary = queues[Signal.SUMMARY][-1:]
    floor = max(scores.values(), default=0) - MAX_SCORE_GAP
    queues = {signal: [index for index in queue if scores[index] >= floor] for signal, queue in queues.items()}

    chosen: list[int] = []
    shown: Counter[Signal] = Counter()
    while len(chosen) < EXCERPT_LINES and (waiting := [signal for signal, queue in queues.items() if queue]):
        signal = max(waiting, key=lambda signal: scores[queues[signal][-1]] - REPEAT_PENALTY * shown[signal])
        index = queues[signal].pop()
        if not _repeats(output, index, chosen):
            shown[signal] += 1
            details = _find_details(output, index) if not chosen or signal == Signal.FAILED_TEST else []
            chosen += [index, *(detail for detail in details if not _repeats(output, detail, [index, *chosen]))]
    if summary and summary[0] not in chosen[:EXCERPT_LINES]:  # "45 failed" tells how much more there is
        chosen[EXCERPT_LINES - 1 :] = summary
    return chosen[:EXCERPT_LINES]


def _score_lines(output: Output) -> dict[int, float]:
    scores: dict[int, float] = {}
    exit_at = len(output.lines)
    next_of_form: dict[Signal, int] = {}
    for index in reversed(output.candidates):
        line, signal = output.lines[index], output.signal(index)
        if signal == Signal.EXIT:
            exit_at = index
        elif signal > Signal.EXIT:
            nearness = HALF_DISTANCE / (HALF_DISTANCE + exit_at - index - 1)
            score = signal + NEAR_BONUS * nearness + RED_BONUS * line.red + ANNOTATION_BONUS * line.annotated
            following = next_of_form.get(signal)
            if signal >= Signal.EXCEPTION and following and following - index <= SERIES_GAP:
                score = max(score, scores[following])
            scores[index], next_of_form[signal] = score, index
    return scores


def _find_details(output: Output, index: int) -> list[int]:
    """A line's explanation, and the expected and actual values below that."""
    explanation = output.find_explanation(index)
    if explanation is None:
        return []
    below = range(explanation + 1, min(explanation + 3, len(output.lines)))
    return [explanation, *(index for index in below if output.signal(index) == Signal.VALUE)]


def _repeats(output: Output, index: int, chosen: Sequence[int]) -> bool:
    """Tools say things again: a failed test is named as it fails, above its details, and in the summary."""
    words = _words(output.lines[index].text[:LONGEST_EXAMINED])
    return any(words <= _words(output.lines[other].text[:LONGEST_EXAMINED]) for other in chosen)


@lru_cache(maxsize=64)
def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"[^\W_]++", fingerprint(strip_prefix(text)).removeprefix("E ")))


def _indentation(text: str) -> int:
    return len(text) - len(text.lstrip())
