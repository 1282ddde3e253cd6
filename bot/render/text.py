"""Markdown in which a stranger's text stays text.

Whoever opens a pull request chooses the names of workflows, jobs, steps, labels, branches and artifacts, and every
message. Such text enters a comment only through `code`, `code_block`, `html_code` or `diagram_label`.
"""

import html
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from typing import TypeVar
from urllib.parse import quote

from bot.analysis.failures.fingerprint import TERMINAL_CODE

T = TypeVar("T")

NAME_LIMIT, LINE_LIMIT = 100, 300
LONGEST_URL = 400
# Controls, direction overrides and other invisible formatting, and halves of surrogate pairs.
_INVISIBLE = ("Cc", "Cf", "Cs")
_MOST_STACKED_MARKS = 3


def plain(untrusted: str) -> str:
    """One line without terminal codes or invisible characters."""
    text = " ".join(TERMINAL_CODE.sub("", untrusted).split())
    if text.isascii() and text.isprintable():
        return text
    kept, stacked = [], 0
    for character in text:
        category = unicodedata.category(character)
        if category not in _INVISIBLE:
            stacked = stacked + 1 if category in ("Mn", "Me") else 0
            if stacked <= _MOST_STACKED_MARKS:  # a taller pile of accents spills over the lines around it
                kept.append(character)
    return " ".join("".join(kept).split())


def shortened(text: str, limit: int) -> str:
    """Cut from the middle: matrix jobs differ at the end of their names, and tracebacks end with their cause."""
    if len(text) <= limit:
        return text
    start, end = text[: (limit - 1) // 2], text[len(text) - limit // 2 :]
    # Half a word misleads: `3.11` must not read as `11`.
    return re.sub(r"(?<= )\S{1,24}$", "", start) + "…" + re.sub(r"^\S{1,24}(?= )", "", end)


def code(untrusted: str, limit: int = NAME_LIMIT) -> str:
    """A code span of at most `limit` characters. In a table, it must go through `table`."""
    text = _inert(untrusted, limit)
    taken = {len(run) for run in re.findall("`+", text)}
    fence = "`" * next(length for length in count(1) if length not in taken)
    return f"{fence} {text} {fence}" if taken else f"{fence}{text}{fence}"


def short_sha(sha: str) -> str:
    return code(sha[:7])


def code_block(untrusted: Sequence[str], limit: int = LINE_LIMIT) -> str:
    """Lines of at most `limit` characters, in a fence that none of them can close."""
    text = "\n".join(_inert(line, limit) for line in untrusted)
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}text\n{text}\n{fence}" if untrusted else ""


def html_code(untrusted: str, limit: int = NAME_LIMIT) -> str:
    """The same for the summary of a `fold`, where Markdown is not read."""
    return f"<code>{html.escape(_inert(untrusted, limit))}</code>"


def diagram_label(untrusted: str, limit: int = NAME_LIMIT) -> str:
    """Mermaid has no escape that works everywhere, so only harmless characters get in."""
    return shortened(" ".join(re.sub(r"[^\w.,()/+=-]", " ", plain(untrusted)).split()), limit)


def _inert(untrusted: str, limit: int) -> str:
    # A reply by email quotes the text without its code span, and would then mention people.
    return shortened(plain(untrusted), limit).replace("@", "@\N{ZERO WIDTH SPACE}") or "(blank)"


def link(markdown: str, url: str) -> str:
    """`markdown` as a link, or as it is if there is no web address to link to."""
    address = quote(url, safe=":/?#&=%+", errors="replace")
    if not address.startswith(("https://", "http://")) or len(address) > LONGEST_URL:
        return markdown
    return f"[{markdown}]({address})"


def table(columns: Sequence[str], rows: Iterable[Sequence[str]], *, figures: Sequence[str] = ()) -> str:
    """A table without its empty columns. Those named in `figures` are aligned to the right."""
    body = list(rows)
    if not body:
        return ""
    used = [index for index in range(len(columns)) if any(row[index] for row in body)]
    rule = ["--:" if column in figures else ":--" for column in columns]
    return "\n".join(
        "| " + " | ".join(row[index].replace("|", r"\|") for index in used) + " |" for row in (columns, rule, *body)
    )


def fold(summary: str, body: str) -> str:
    """`summary` is HTML, and `body` Markdown. There is no fold without a body."""
    return f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>" if body else ""


def indented(body: str) -> str:
    """A definition list indents without greying the text, as a quotation would."""
    return f"<dl><dd>\n\n{body}\n\n</dd></dl>" if body else ""


def paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items if item)


def join_with_dots(*parts: str) -> str:
    return " · ".join(filter(None, parts))


def pluralise(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def join_with_and(items: Sequence[T], show: Callable[[T], str], most: int = 3) -> str:
    """Such as "a, b and c", or "a, b, c and 4 more"."""
    shown = [show(item) for item in items[:most]]
    if len(items) > most:
        shown.append(f"{len(items) - most:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def show_first(items: Sequence[T], show: Callable[[Sequence[T]], str], most: int) -> str:
    """The first `most` items as a block, and a line that owns up to the rest."""
    if not items or not most:
        return ""
    return paragraphs(show(items[:most]), f"{len(items) - most:,} more left out." if len(items) > most else "")
