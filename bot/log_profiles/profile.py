"""A log's profile: two hashes and the seconds of each line. It is built as the log streams past, in bounded memory."""

import heapq
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from zlib import crc32

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from bot.analysis.failures.log_lines import LONGEST_RAW_LINE, plain_text
from bot.analysis.failures.redaction import find_private_keys, redact_start
from bot.analysis.shifts.runner_images import read_runner_image
from bot.log_profiles import caches
from bot.log_profiles.caches import CacheUse, Work

# `text` hashes a line as it is, and `shape` without its numbers and hashes. `seconds` are since the line before.
LINE = np.dtype([("text", "<u4"), ("shape", "<u4"), ("seconds", "<f4"), ("work", "u1")])

CHUNK_BYTES = 2**20
MAX_LOG_BYTES, MAX_LINES = 256 * 2**20, 1_000_000
MAX_SECTIONS, MAX_SCRIPT_LINES, MAX_CACHE_LINES, MAX_QUOTES = 500, 50, 2000, 2000
QUOTE_LENGTH = 200
# Only lines that took this long are read as text, and only so many of each chunk. The rest are just hashed.
MIN_READ_SECONDS, MAX_READ_LINES = 0.02, 500

_STAMP = np.frombuffer(b"0000-00-00T00:00:00.0000000Z", dtype=np.uint8)
_IS_DIGIT = ord("0") == _STAMP
# What each digit of a timestamp's time of day is worth, in seconds.
_DIGIT_SECONDS = np.array([36000, 3600, 0, 600, 60, 0, 10, 1, 0, 0.1, 0.01, 0.001])
_HEX = b"0123456789abcdef"
_BOM, _ECHO = "\ufeff".encode(), b"\x1b[36;1m"  # in that colour the runner repeats a step's script
_HEADINGS = re.compile(rb"Z (?:##\[group\]Run |Post job cleanup\.)")


class LogTooLong(Exception):
    pass


@dataclass(frozen=True, slots=True, kw_only=True)
class Profile:
    """Lines are counted from 0."""

    lines: NDArray[np.void]  # of `LINE`
    headings: Sequence[int] = ()  # each starts a section: a step, or a step of a composite action
    caches: Sequence[CacheUse] = ()
    image: str | None = None
    quotes: Mapping[int, str] = field(default_factory=dict)  # the text of the slowest lines, not yet redacted
    is_stored: bool = False  # then it has only the quotes that an explanation used

    def quote(self, line: int) -> str:
        return redact_start(self.quotes.get(line, ""), LONGEST_RAW_LINE).strip()[:QUOTE_LENGTH]


class Profiler:
    """`feed` it a log in pieces of any size, then `finish`."""

    def __init__(self) -> None:
        self._parts: list[NDArray[np.void]] = []
        self._bytes = self._count = 0
        self._unfinished = self._previous = b""
        self._clock = np.nan
        self._image: str | None = None
        self._headings: list[int] = []
        self._sections = [(0, Work.OTHER)]  # the hash and the work of each, with the set-up before the first heading
        self._caches: list[CacheUse] = []
        self._quotes: list[tuple[float, int, str]] = []

    def feed(self, data: bytes) -> None:
        self._bytes += len(data)
        whole, newline, rest = (self._unfinished + data).rpartition(b"\n")
        self._unfinished = rest[:CHUNK_BYTES]
        if self._bytes > MAX_LOG_BYTES or self._count + whole.count(b"\n") > MAX_LINES:
            raise LogTooLong
        if newline:
            self._read(whole)

    def finish(self) -> Profile:
        if self._unfinished:
            self._read(self._unfinished)
        by_section = defaultdict(list)
        for use in sorted(self._caches, key=lambda use: use.line):
            by_section[bisect_right(self._headings, use.line)].append(use)
        return Profile(
            lines=np.concatenate([np.empty(0, LINE), *self._parts]),
            headings=self._headings,
            caches=caches.merge_uses(by_section.values()),
            image=self._image,
            quotes={line: text for _, line, text in self._quotes},
        )

    def _read(self, chunk: bytes) -> None:
        chunk = chunk.replace(_BOM, b"") if _BOM[:1] in chunk else chunk  # each step's part may begin with one
        if not self._count:
            image = read_runner_image(chunk[: 2**14].decode(errors="replace"))
            self._image = image and redact_start(plain_text(image), QUOTE_LENGTH)
        raw = np.frombuffer(chunk + b"\n" + bytes(len(_STAMP)), dtype=np.uint8)
        ends = np.flatnonzero(raw == ord("\n"))
        starts = np.append(0, ends[:-1] + 1)
        moments = _read_timestamps(sliding_window_view(raw, len(_STAMP))[starts])
        spans = zip((starts + ~np.isnan(moments) * (len(_STAMP) + 1)).tolist(), ends.tolist(), strict=True)
        texts = [chunk[start:end] for start, end in spans]

        lines = np.zeros(len(texts), LINE)
        lines["text"] = np.fromiter(map(crc32, texts), np.uint32)
        lines["shape"] = np.fromiter(map(crc32, b"\n".join(texts).translate(None, _HEX + b" ").split(b"\n")), np.uint32)
        clock = np.fmax.accumulate(np.append(self._clock, moments))  # the two output streams can be out of order
        lines["seconds"], self._clock = np.nan_to_num(np.diff(clock)), clock[-1]

        def find_lines(*patterns: re.Pattern[bytes]) -> list[int]:
            places = [found.start() for pattern in patterns for found in pattern.finditer(chunk)]
            return list(np.unique(ends.searchsorted(places)).tolist())

        for n in find_lines(_HEADINGS)[: MAX_SECTIONS - len(self._headings)]:
            self._headings.append(self._count + n)
            echoed = list(takewhile(lambda text: text.startswith(_ECHO), texts[n + 1 : n + MAX_SCRIPT_LINES]))
            script = "\n".join(map(_decode, echoed or [texts[n]]))
            self._sections.append((int(lines["shape"][n]), caches.classify_section(script)))
        sections = np.searchsorted(self._headings, self._count + np.arange(len(lines)))
        lines["work"] = np.array([work for _, work in self._sections])[sections]
        for n in find_lines(*caches.CACHE_HINTS)[: MAX_CACHE_LINES - len(self._caches)]:
            if use := caches.read_cache_use(_decode(texts[n]), self._count + n, self._sections[sections[n]][0]):
                self._caches.append(replace(use, key=redact_start(use.key, LONGEST_RAW_LINE)[:QUOTE_LENGTH]))
        self._read_slow_lines(lines, [self._previous, *texts], has_key=b"PRIVATE KEY" in chunk)
        self._parts.append(lines)
        self._count, self._previous = self._count + len(lines), texts[-1]

    def _read_slow_lines(self, lines: NDArray[np.void], texts: Sequence[bytes], *, has_key: bool) -> None:
        """`texts` starts with the line before these."""
        secret = find_private_keys(list(map(_decode, texts))) if has_key else set()
        seconds = lines["seconds"]
        slowest = np.argsort(-seconds, kind="stable")[: min(MAX_READ_LINES, (seconds >= MIN_READ_SECONDS).sum())]
        for n in slowest.tolist():
            previous, text = ("" if at in secret else _decode(texts[at]) for at in (n, n + 1))
            of_section = Work(lines["work"][n])
            lines["work"][n] = caches.classify_line(text[:QUOTE_LENGTH], previous[:QUOTE_LENGTH], of_section)
            # A blank line, or the next step's heading, says less about a silence than the last words before it.
            if telling := [one for one in (text, previous) if one.strip() and not _is_from_runner(one)]:
                self._quotes.append((float(seconds[n]), self._count + n, telling[0]))
        self._quotes = heapq.nlargest(MAX_QUOTES, self._quotes)


def read_profile(log: bytes) -> Profile:
    profiler = Profiler()
    for start in range(0, len(log), CHUNK_BYTES):
        profiler.feed(log[start : start + CHUNK_BYTES])
    return profiler.finish()


def _read_timestamps(starts: NDArray[np.uint8]) -> NDArray[np.float64]:
    """Seconds from the first bytes of each line. NaN where it has no timestamp, as in a message of several lines."""
    digits = starts - np.uint8(ord("0"))
    is_stamped = np.where(_IS_DIGIT, digits <= 9, starts == _STAMP).all(1)
    year, month, day = (digits[:, a:b] @ 10 ** np.arange(b - a)[::-1] for a, b in ((0, 4), (5, 7), (8, 10)))
    days = ((year - 1970) * 12 + month - 1).astype("datetime64[M]").astype("datetime64[D]").astype(np.int64) + day
    return np.where(is_stamped, days * 86400 + digits[:, 11:23] @ _DIGIT_SECONDS, np.nan)


def _decode(text: bytes) -> str:
    """A progress bar redraws its line, and only the last state stays on the screen."""
    line = text.rstrip(b"\r").rpartition(b"\r")[2].decode(errors="replace")
    return (line if line.isprintable() else plain_text(line))[:LONGEST_RAW_LINE]


def _is_from_runner(text: str) -> bool:
    return text.startswith(("##[group]Run ", "##[endgroup]", "##[error]", "Post job cleanup."))
