"""Gathers the cases that an artifact's files list, and merges those that are tries of one test."""

import hashlib
import re
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import nan

import numpy as np

from bot.analysis.failures.redaction import find_private_keys, redact_start
from bot.model.tests import Unread, UnreadReason
from bot.test_reports.report import FAILED, FLAKY, PASSED, Report

MAX_CASES, MAX_NAME, MAX_TEXT_OF_NAMES = 2_000_000, 500, 200 * 2**20
MAX_MESSAGES = 2000
MAX_DETAIL = 4000  # characters of a failure to look at, of which the start is kept:
MESSAGE_LINES, MAX_MESSAGE = 4, 300
LONGEST_SECONDS = 18 * 3600  # the most that the store's 16-bit floats hold

# As they come, as the XML reader leaves them, and as pytest escapes them.
_COLOUR_CODE = re.compile("(?:\x1b|\N{SYMBOL FOR ESCAPE}|#x1B)\\[[0-9;]*[A-Za-z]")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_CLOCK = re.compile(r"(?:(\d{1,3})\.)?(\d\d?):(\d\d):(\d\d(?:\.\d+)?)")


class Unreadable(Exception):
    def __init__(self, reason: UnreadReason) -> None:
        self.reason = reason


@dataclass(frozen=True, slots=True, eq=False)
class Suite:
    """A stretch of a file within which a name that repeats is another try of the same test."""

    file: str
    name: str = ""
    host: str = ""


class Cases:
    def __init__(self) -> None:
        self._names: list[str] = []
        self._suites: list[Suite] = []
        self._outcomes, self._seconds = bytearray(), array("d")
        self._messages: dict[int, str] = {}
        self._text_of_names = 0

    def __len__(self) -> int:
        return len(self._names)

    def add(self, suite: Suite, name: str, outcome: int, seconds: float, message: str = "") -> None:
        if len(name) > MAX_NAME or not name.isprintable():
            name = _storable_name(name)
        self._text_of_names += len(name)
        if self._text_of_names > MAX_TEXT_OF_NAMES or len(self._names) == MAX_CASES:
            raise Unreadable("too-many")
        if message and outcome >= FLAKY and len(self._messages) < MAX_MESSAGES:
            self._messages[len(self._names)] = _summarise(message)
        self._names.append(name)
        self._suites.append(suite)
        self._outcomes.append(outcome)
        self._seconds.append(seconds)

    def to_report(self, unread: Sequence[Unread]) -> Report:
        names, outcomes = np.array(self._names, object), np.array(self._outcomes, np.uint8)
        given = np.array(self._seconds)
        seconds = np.where((given >= 0) & np.isfinite(given), given.clip(0, LONGEST_SECONDS), nan).astype(np.float32)
        kept, messages = np.ones(len(names), bool), dict(self._messages)
        repeated = []
        for name, tries in self._repeated_tests():
            first = tries[0]
            kept[tries[1:]] = False
            names[first], outcomes[first], seconds[first] = name, self._merge(tries), np.fmax.reduce(seconds[tries])
            messages[first] = next((messages[index] for index in tries if index in messages), "")
            if outcomes[first] == FLAKY and FAILED in (self._outcomes[index] for index in tries):
                repeated.append(name)
        by_name = {names[index]: message for index, message in messages.items() if message and kept[index]}
        return Report(names[kept], outcomes[kept], seconds[kept], by_name, unread, repeated=repeated)

    def _repeated_tests(self) -> Iterator[tuple[str, list[int]]]:
        """Namesakes in different suites of one file are different tests, so each gets its suite into its name."""
        if len(set(self._names)) == len(self._names):
            return
        last = dict(zip(self._names, range(len(self._names)), strict=True))
        namesakes = defaultdict(list)
        for index, name in enumerate(self._names):
            if last[name] != index or name in namesakes:
                namesakes[name].append(index)
        for name, indices in namesakes.items():
            suites = [self._suites[index] for index in indices]
            files = len({suite.file for suite in suites})
            by_name = len({(suite.file, suite.name) for suite in suites}) > files
            by_host = len({(suite.file, suite.host) for suite in suites}) > files
            tests = defaultdict(list)
            for index, suite in zip(indices, suites, strict=True):
                label = " ".join(filter(None, [suite.name * by_name, suite.host * by_host]))
                qualified = _storable_name(f"{name} [{label}]") if label else name
                tests[name if qualified in last else qualified].append(index)
            yield from tests.items()

    def _merge(self, indices: Sequence[int]) -> int:
        by_suite = defaultdict(list)
        for index in indices:
            by_suite[self._suites[index]].append(self._outcomes[index])
        return max(_outcome_of_tries(tries, suite) for suite, tries in by_suite.items())


def _outcome_of_tries(tries: Sequence[int], suite: Suite) -> int:
    """Retries stop at the first pass. Any other mixture is of namesakes, or of a test that was run several times."""
    *earlier, last = tries
    # pytest has no namesakes, and pytest-rerunfailures writes a failed try as if it had passed.
    failed_tries = {FAILED, PASSED} if suite.name == "pytest" else {FAILED}
    return FLAKY if earlier and last == PASSED and set(earlier) <= failed_tries else max(tries)


def qualify(owner: str, name: str) -> str:
    """The name with that of its class, unless it has it already."""
    if not (owner and name):
        return name or owner
    if name.startswith(owner) and name[len(owner) : len(owner) + 1] in ("", ".", " ", ":", "/"):
        return name
    return f"{owner}.{name}"


def parse_seconds(text: str) -> float:
    """Such as `1.5`, `0,160`, `1,024.5`, `1.024,5`, `1 024,5`, `12ms` or `00:01:30.5`. NaN if it is none of these."""
    try:
        return float(text)
    except ValueError:
        text = re.sub(r"[\s'\N{RIGHT SINGLE QUOTATION MARK}]", "", text[:50])
    if clock := _CLOCK.fullmatch(text):
        days, hours, minutes, seconds = (float(part or 0) for part in clock.groups())
        return ((days * 24 + hours) * 60 + minutes) * 60 + seconds
    unit, text = 0.001 if text.endswith("ms") else 1, text.removesuffix("ms").removesuffix("s")
    separators = re.findall("[.,\N{ARABIC DECIMAL SEPARATOR}]", text)
    if separators and separators.count(separators[-1]) == 1:  # one that repeats groups thousands
        whole, _, fraction = text.rpartition(separators[-1])
    else:
        whole, fraction = text, "0"
    try:
        return unit * float(f"{re.sub('[.,]', '', whole)}.{fraction}")
    except ValueError:
        return nan


def _storable_name(name: str) -> str:
    """On one line. A long one ends in a digest, so that it stays apart from others that begin alike."""
    name = " ".join(_clean(name).split())
    if len(name) <= MAX_NAME:
        return name
    return f"{name[: MAX_NAME - 13]}…{hashlib.sha256(name.encode()).hexdigest()[:12]}"


def _summarise(message: str) -> str:
    lines = [" ".join(line.split()) for line in _clean(message[:MAX_DETAIL]).splitlines()]
    keys = find_private_keys(lines)
    telling = [line for index, line in enumerate(lines) if line and index not in keys and not line.startswith("at ")]
    return redact_start(" ".join(telling[:MESSAGE_LINES]), MAX_MESSAGE)


def _clean(text: str) -> str:
    return _UNSTORABLE.sub("\N{REPLACEMENT CHARACTER}", _COLOUR_CODE.sub("", text))
