"""A failed step's output: which of its lines belong together, and which few say why it failed."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import islice, takewhile

from bot.analysis.failures.fingerprint import fingerprint
from bot.analysis.failures.log_lines import Line
from bot.analysis.failures.signals import LONGEST_EXAMINED, Signal, classify_line, is_stop, strip_prefix

# Further up than this, only lines with a telling word are looked at, and only so many of them.
NEAR_LINES, MAX_DISTANT_LINES = 400, 20_000
# How far a test's assertion, or the name of an error's file, may stand from it.
MAX_BLOCK_LINES = 150
MAX_DETAILS = 2

# Not within a name or an option, such as `TestParseErrors` or `-Werror`.
_TELLING_WORD = re.compile(
    r"(?<![\w/-])(?i:fail|error|err!|fatal|exception|panic|assert|not ok|segmentation|would reformat|killed)"
    r"|(?:Error|Exception|Failure)\b|undefined reference|core dumped|\*\*\*Timeout|\.\w++:\d++:(?:\d++:)? "
    r"|^(?:[Dd]iff |\[warn|rspec )|^\s*+(?:[●✕✗✘×✖]|\d+\) |E  |\[-\]|___|\^-)"
)
# Playwright lists under this heading the tests that passed a retry. Others give each a line of its own.
_FLAKY_HEADING = re.compile(r"\s*+\d++ flaky$")
_FLAKY_TEST = re.compile(r"\s*+FLAKY\b.{0,200} (\S++)$")
_BARE_POSITION = re.compile(r"\s++\d++:\d++ ")
_CARET = re.compile(r"\s*+\^-++\^? \S")
_RAISED_WARNING = re.compile(r"[\w.]{1,200}Warning: ")
_GO_VERDICT = re.compile(r"\s*+--- FAIL: (\S++)")
_PYTHON_FRAME = re.compile(r'File "(?:[^"]*[/\\])?([^"/\\]++)", line \d++(.*)')
_PLACE_BELOW = re.compile(r"[\s│]*+(?:at|on) (?:.*?[\s(/\\])?([\w.-]+\.[a-z]++)(?::\d| line \d++(.*))")
_LIBRARY = re.compile(r"-packages[/\\]|[/\\][Ll]ib[/\\]python|hostedtoolcache|node_modules|node:|<frozen")
_ENDS_BLOCK = (Signal.FAILED_TEST, Signal.PASSED, Signal.SUMMARY, Signal.EXIT)


class Output:
    """Lines are referred to by their index. Each is classified when it is first asked about."""

    def __init__(self, lines: Sequence[Line]) -> None:
        self.lines = lines
        self._signals: dict[int, Signal] = {}
        self._words: dict[int, frozenset[str]] = {}
        near = max(len(lines) - NEAR_LINES, 0)
        distant = [index for index in range(near) if _TELLING_WORD.search(lines[index].text)]
        self.is_examined = len(distant) <= MAX_DISTANT_LINES
        candidates = [*distant[-MAX_DISTANT_LINES:], *range(near, len(lines))]
        retried = self._find_retried(candidates)
        self.candidates = [index for index in candidates if index not in retried]

    def signal(self, index: int) -> Signal:
        if index not in self._signals:
            signal = classify_line(self.lines[index].text)
            if _RAISED_WARNING.match(self.lines[index].text) and any(map(_PYTHON_FRAME.match, self._traceback(index))):
                signal = Signal.EXCEPTION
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
            return [line for line in self._above(index) if not self.lines[line].text.startswith(" ")][:1]
        if _CARET.match(self.lines[index].text):
            return [line for line in self._above(index) if self.lines[line].text.startswith("In ")][:1]
        assertion = None
        if self.signal(index) == Signal.FAILED_TEST:
            assertion = self._find_message_above(index) or self._find_assertion(index)
        context = [] if assertion is None else [assertion]
        while len(context) < MAX_DETAILS and self._continues(last := context[-1] if context else index):
            context.append(last + 1)
        return context

    def find_values(self, index: int) -> list[int]:
        """What the assertion on this line expected, and what it got."""
        below = range(index + 1, min(index + 3, len(self.lines)))
        return [line for line in below if self.signal(line) == Signal.VALUE]

    def describe_place(self, index: int) -> str:
        """Where the project's own code raised this error. Folders are left out, since they differ between runners."""
        traceback = self._traceback(index)
        for position, text in enumerate(traceback):
            if (frame := _PYTHON_FRAME.match(text)) and not _LIBRARY.search(text):
                source = traceback[position - 1] if position else ""
                return " ".join([*frame.groups(), "" if _PYTHON_FRAME.match(source) else source])
        below = [line.text[:LONGEST_EXAMINED] for line in self.lines[index + 1 : index + 5]]
        for text, source in zip(below, [*below[1:], ""], strict=False):
            if (place := _PLACE_BELOW.match(text)) and not _LIBRARY.search(text):
                return " ".join([place[1], place[2], source]) if place[2] else place[1]
        return ""

    def describe_progress(self, index: int) -> str:
        """How far the step had come before this line, such as the test that it was running."""
        earlier = (line for line in self._above(index) if self.signal(line) not in (Signal.EXIT, Signal.SUMMARY))
        return next((self.lines[line].text for line in earlier if not is_stop(self.lines[line].text)), "")

    def is_from_passing_test(self, index: int) -> bool:
        """Go's "ok" and two spaces is a whole package's verdict."""
        below = index + 1
        return below < len(self.lines) and self.signal(below) == Signal.PASSED and self.lines[below].text[:4] != "ok  "

    def _find_retried(self, candidates: Sequence[int]) -> set[int]:
        """The lines about failed tries of tests that passed in the end."""
        names, retried = [], set()
        for index, line in enumerate(self.lines[-MAX_DISTANT_LINES:], max(len(self.lines) - MAX_DISTANT_LINES, 0)):
            if _FLAKY_HEADING.match(line.text):
                listed = self._find_indented(index)
                names += [self.lines[name].text.strip(" ─") for name in listed]
                retried.update(listed)
            elif flaky := _FLAKY_TEST.match(line.text):
                names.append(flaky[1])
        if names:
            named = re.compile(rf"(?<!\S)(?:{'|'.join(map(re.escape, names[:MAX_BLOCK_LINES]))})(?:$| [(─-]| \.\.\.)")
            for index in filter(lambda index: named.search(self.lines[index].text), candidates):
                retried.update([index, *self._find_indented(index)])
        return retried

    def _find_indented(self, index: int) -> list[int]:
        depth = _indentation(self.lines[index].text)
        below = range(index + 1, min(index + MAX_BLOCK_LINES, len(self.lines)))
        return list(takewhile(lambda line: _indentation(self.lines[line].text) > depth, below))

    def _above(self, index: int) -> range:
        return range(index - 1, max(index - MAX_BLOCK_LINES, -1), -1)

    def _traceback(self, index: int) -> list[str]:
        """The indented lines above this one, the nearest first."""
        texts = (self.lines[line].text[:LONGEST_EXAMINED] for line in self._above(index))
        return [text.strip() for text in takewhile(lambda text: text.startswith("  "), texts)]

    def _find_message_above(self, test: int) -> int | None:
        """`go test -v` prints a test's messages under the line that starts it, and so before its verdict."""
        verdict, message = _GO_VERDICT.match(self.lines[test].text), None
        if not verdict:
            return None
        for index in self._above(test):
            text = self.lines[index].text
            if text.startswith("=== "):
                if message and text.endswith(f" {verdict[1]}"):
                    return message
                message = None
            elif not message and text.startswith(" ") and Signal.LOCATED <= self.signal(index) < Signal.FAILED_TEST:
                message = index
        return None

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


EXCERPT_LINES = 8

RED_BONUS, ANNOTATION_BONUS = 2, 3
# A line gains NEAR_BONUS just above an exit code or the step's end, and half of that HALF_DISTANCE lines higher.
NEAR_BONUS, HALF_DISTANCE = 4, 8
# Errors of one form this close together are a series. Its first is the likeliest root, and scores as its last does.
SERIES_GAPS = {Signal.FAILED_TEST: 200, Signal.DIAGNOSTIC: 200, Signal.EXCEPTION: 200, Signal.ERROR: 1}
# What a line loses for each line of its form that is shown already.
REPEAT_PENALTY = 1.5
# A line that scores this much less than the best would only distract from it.
MAX_SCORE_GAP = 8
# Bounds on the work for a log that says the same thing thousands of times.
MAX_PER_FORM, MAX_NAMESAKES = 300, 20


def choose_lines(output: Output) -> list[int]:
    """The indexes of the lines to show, the most telling first.

    Each line scores by its form, and by how close it stands to the failure. A failed test is followed by its assertion.
    """
    scores = _score_lines(output)
    queues = _queue_by_form(output, scores)
    chosen: list[int] = []
    shown: Counter[Signal] = Counter()
    while len(chosen) < EXCERPT_LINES and (waiting := [signal for signal, queue in queues.items() if queue]):
        signal = max(waiting, key=lambda signal: scores[queues[signal][-1]] - REPEAT_PENALTY * shown[signal])
        index = queues[signal].pop()
        if _repeats(output, index, chosen):
            continue
        if signal == Signal.FAILED_TEST:
            index = _find_fullest(output, index, queues[signal])
        context = output.find_context(index) if not chosen or signal == Signal.FAILED_TEST else []
        shown[signal] += 1
        for line in [index, *context, *(output.find_values(context[-1]) if context else ())]:
            if not _repeats(output, line, chosen):
                chosen.append(line)
    # "45 failed" tells how much more there is.
    summaries = [index for index in scores if output.signal(index) == Signal.SUMMARY and len(output.words(index)) > 1]
    if summaries and (summary := max(summaries, key=scores.__getitem__)) not in chosen[:EXCERPT_LINES]:
        chosen[EXCERPT_LINES - 1 :] = [summary]
    return chosen[:EXCERPT_LINES]


def _queue_by_form(output: Output, scores: Mapping[int, float]) -> dict[Signal, list[int]]:
    """The lines that are worth showing, the best last."""
    ranked = sorted(scores, key=lambda index: (scores[index], -index))
    queues: dict[Signal, list[int]] = defaultdict(list)
    # Beside a line that names the fault, ordinary output adds nothing.
    weakest = Signal.MENTION if ranked and output.signal(ranked[-1]) >= Signal.LOCATED else Signal.FRAME
    for index in ranked:
        if scores[index] >= scores[ranked[-1]] - MAX_SCORE_GAP and output.signal(index) >= weakest:
            queues[output.signal(index)].append(index)
    return {signal: queue[-MAX_PER_FORM:] for signal, queue in queues.items()}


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
            if following and following - index <= SERIES_GAPS.get(signal, 0):
                score = max(score, scores[following])
            scores[index], next_of_form[signal] = score, index
    return scores


def _find_fullest(output: Output, test: int, others: Sequence[int]) -> int:
    """A test is named as it fails, above its details and in the summary. One of those may have its message too."""
    name = max(sorted(output.words(test)), key=len, default="")
    namesakes = islice((other for other in others if name in output.lines[other].text), MAX_NAMESAKES)
    fuller = (other for other in namesakes if output.words(test) < output.words(other))
    return next(fuller, test)


def _repeats(output: Output, index: int, chosen: Sequence[int]) -> bool:
    return any(output.words(index) <= output.words(other) for other in chosen)
