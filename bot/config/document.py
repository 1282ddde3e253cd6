"""Reads YAML as a series of keys, each with a value or a fault, so that one mistake costs one key.

Scalars stay text until the model says what they are. YAML's own guesses would turn the pattern `3.10` into 3.1.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import yaml

from bot.config.model import LISTS, Key
from bot.config.patterns import Ambiguous, read_patterns, strip_quotes

MAX_BYTES = 64 * 1024
MAX_DEPTH = 8
MAX_PARTS = 20  # into which a broken file or section is cut; more than there are settings

QUOTE = "Put quotes around a value that starts with one of * ! & [ { @ % # or has a colon in it."
CUT_AT_COMMA = (
    'Within { }, a comma ends the value, and what follows this one is no "key: value". '
    "Write a number with a point, as in 0.006, a list within [ ], and a name that has a comma within quotes."
)
UNBOUNDED = "The file nests too deeply or its aliases expand too far. Write the settings out plainly."

_KEY_LINE = re.compile(r"^(?P<indent>[ \t]*)(?P<name>\w[\w.-]*):(?P<rest>.*)", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Entry:
    key: Key
    value: object  # text, None, or a list of values


@dataclass(frozen=True, slots=True)
class Fault:
    key: Key  # empty if the whole file is at fault
    advice: str


def read(raw: bytes) -> tuple[str | None, list[Entry | Fault]]:
    """The file's text, or None if it is refused whole, and what it holds."""
    if len(raw) > MAX_BYTES:
        return None, [Fault((), f"The file is over {MAX_BYTES // 1024} KB. Shorten it: one glob can match many names.")]
    try:
        text = yaml.reader.Reader(raw).buffer.strip("\ufeff\0")
        return text, _read(text, (), first_line=1)
    except (yaml.reader.ReaderError, ValueError, OverflowError):  # the last two from escapes that are no characters
        return None, [Fault((), "The file has a character that YAML cannot read. Save it as plain text in UTF-8.")]
    except RecursionError:
        return None, [Fault((), UNBOUNDED)]


def _read(text: str, key: Key, first_line: int) -> list[Entry | Fault]:
    """Read a whole file, or the part of one that starts with the name of `key`."""
    try:
        documents = list(yaml.compose_all(text, yaml.SafeLoader))  # a stray --- does no harm
    except yaml.MarkedYAMLError as error:
        return _read_broken(text, error, key, first_line)
    if not _is_bounded(documents):
        return [Fault(key, UNBOUNDED)]
    if key and isinstance(documents[0], yaml.ScalarNode):
        return [Fault(key, f"Line {first_line} needs a space after the colon.")]
    return [item for document in documents for item in _entries(document, key[:-1])]


def _is_bounded(documents: list[yaml.Node]) -> bool:
    """Whether the file stays small and shallow when its aliases are written out."""
    size, pending = 0, [(document, 0) for document in documents]
    while pending:
        node, depth = pending.pop()
        size += len(node.value.encode() if isinstance(node, yaml.ScalarNode) else node.value)
        if size > 2 * MAX_BYTES or depth > MAX_DEPTH:
            return False
        if isinstance(node, yaml.SequenceNode):
            pending += [(child, depth + 1) for child in node.value]
        elif isinstance(node, yaml.MappingNode):
            pending += [(child, depth + 1) for pair in node.value for child in pair]
    return True


def _entries(node: yaml.Node, key: Key) -> Iterator[Entry | Fault]:
    if isinstance(node, yaml.MappingNode):
        yield from _entries_of_section(node, key)
    elif key not in LISTS or _value(node) is None:
        yield Entry(key, _value(node))
    else:
        try:
            patterns, doubts = read_patterns(node, are_messages=key[-1] == "errors")
        except Ambiguous as doubt:
            yield Fault(key, str(doubt))
        else:
            yield from (Fault(key, advice) for advice in doubts)
            yield Entry(key, patterns)


def _entries_of_section(section: yaml.MappingNode, key: Key) -> Iterator[Entry | Fault]:
    seen: set[Key] = set()
    # Within braces a comma ends the value, and YAML takes what follows for a key without a colon.
    is_rest = [section.flow_style and _lacks_colon(name, child) for name, child in section.value]
    for (name, child), continues, is_cut in zip(section.value, is_rest, [*is_rest[1:], False], strict=False):
        if not isinstance(name, yaml.ScalarNode):
            yield Fault(key, QUOTE)
            continue
        inner = (*key, strip_quotes(name.value))
        if continues and not seen:
            yield Fault(key, 'Write "key: value", with a space after the colon.')
        elif is_cut and not continues:
            yield Fault(inner, CUT_AT_COMMA)
        elif not continues:
            if inner in seen:
                yield Fault(inner, "This key appears twice, and the later value counts. Merge the two.")
            yield from _entries(child, inner)
        seen.add(inner)


def _lacks_colon(name: yaml.Node, value: yaml.Node) -> bool:
    assert name.end_mark.buffer
    return value.value == "" and ":" not in name.end_mark.buffer[name.end_mark.index : value.end_mark.index]


def _value(node: yaml.Node) -> object:
    if isinstance(node, yaml.SequenceNode):
        return [_value(child) for child in node.value]
    if isinstance(node, yaml.MappingNode) or node.tag.startswith("!"):
        return node  # text that YAML took for syntax, which no setting accepts
    return None if node.tag.endswith(":null") else strip_quotes(node.value.strip())


def _read_broken(text: str, error: yaml.MarkedYAMLError, key: Key, first_line: int) -> list[Entry | Fault]:
    """Read each key within the broken text on its own, to find the one at fault and keep the others."""
    found = [
        item
        for name, start, end in _split_by_key(text, key)
        for item in _read(text[start:end], (*key, name), first_line + text.count("\n", 0, start))
    ]
    if any(isinstance(item, Fault) for item in found):
        return found
    return [*found, Fault(key, _syntax_advice(error, text, first_line))]


def _split_by_key(text: str, key: Key) -> list[tuple[str, int, int]]:
    """The name and extent of each key in a file, or in a section. Settings nest no deeper."""
    lines = list(_KEY_LINE.finditer(text))
    if key:
        is_section = len(key) == 1 and not lines[0]["rest"].partition("#")[0].strip()
        lines = lines[1:] if is_section else []
    outermost = [line for line in lines if len(line["indent"]) <= len(lines[0]["indent"])][:MAX_PARTS]
    extents = pairwise([*(line.start() for line in outermost), len(text)])
    return [(line["name"], start, end) for line, (start, end) in zip(outermost, extents, strict=True)]


def _syntax_advice(error: yaml.MarkedYAMLError, text: str, first_line: int) -> str:
    assert error.problem_mark
    line = first_line + text.rstrip().count("\n", 0, error.problem_mark.index)
    complaint = f"{error.context} {error.problem}"
    if r"'\t'" in complaint:
        return f"Line {line} has a tab, which YAML does not allow there. Use spaces."
    if "alias" in complaint:
        return f'Line {line} has a pattern that starts with *. Put it in quotes, as in "*-nightly".'
    if "escape" in complaint:
        return f"Line {line} has a backslash within double quotes. Use single quotes."
    return f"Line {line} is not valid YAML. Check its indentation, and that quotes and brackets are closed. {QUOTE}"
