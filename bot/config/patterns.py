"""Reads lists of patterns as people type them.

YAML accepts several slips, as an odd pattern that matches nothing or a cut one that matches too much. Each is read
as it was meant if that is certain, and is otherwise named.
"""

import re

import yaml

ONE_PER_LINE = 'Put each pattern on a line of its own, after a dash and a space, as in: - "lint"'

SPLIT_AT_COMMA = "Within [ ], a comma ends a pattern. Put quotes around each one that has a comma or a lone bracket."

_CURLY_QUOTES = "“”„‘’‚«»"  # noqa: RUF001
_APOSTROPHE = r"(?<=\w)’(?=\w)"  # noqa: RUF001
_QUOTED = re.compile(rf"([{_CURLY_QUOTES}\"'])((?:(?!\1)[^{_CURLY_QUOTES}]|{_APOSTROPHE})*)[{_CURLY_QUOTES}\"']")
_BULLETS = ("-", "–", "—", "−", "•", "* ")
_BRACKETED = re.compile(r"^[^(]*\)|\([^)]*\)?|\[[^\]]*\]?")  # a * may stand for either end
_NAME_GOES_ON = re.compile(r" #(\S| \d+\s*$)", re.MULTILINE)  # as in "Build #2", and unlike most comments


class Ambiguous(Exception):
    """YAML may have cut a pattern short, so the list must not apply."""


def read_patterns(node: yaml.Node, *, are_messages: bool) -> tuple[list[object], list[str]]:
    """The patterns, and advice on those that may be misread. Unlike a name, a message can hold anything."""
    is_list = isinstance(node, yaml.SequenceNode)
    patterns: list[object] = []
    advice = []
    for item in _rejoined(node) if isinstance(node, yaml.SequenceNode) else [node]:
        if not isinstance(item, yaml.ScalarNode) or item.tag.startswith("!") or item.tag.endswith(":null"):
            patterns.append(item)  # the model refuses it
        elif item.style in ("'", '"'):
            patterns.append(item.value)
        elif not item.style and _NAME_GOES_ON.match(_source(item), item.end_mark.index):
            raise Ambiguous(
                "A # starts a comment. Put straight quotes around a pattern that has one, or a space after it."
            )
        else:
            texts = [item.value] if are_messages else item.value.splitlines()
            found = [strip_quotes(text.strip()) for text in texts if text.strip()]
            patterns += found
            if doubt := _explain_doubt(item, found, is_list=is_list, are_messages=are_messages):
                advice.append(f"{doubt} {ONE_PER_LINE}")
    return patterns, advice


def _rejoined(sequence: yaml.SequenceNode) -> list[yaml.Node]:
    """In `[test (a, b), lint]` YAML ends an item at every comma. Brackets that match show where it goes on."""
    if not sequence.flow_style:
        return list(sequence.value)
    groups: list[list[yaml.Node]] = []
    depth = 0
    for item in sequence.value:
        if depth > 0 and _is_bare(item):
            groups[-1].append(item)
        elif depth > 0 or (groups and _open_brackets(item) < 0):
            raise Ambiguous(SPLIT_AT_COMMA)
        else:
            groups.append([item])
        depth = max(depth, 0) + _open_brackets(item)
    if depth > 0 and len(groups[-1]) > 1:
        raise Ambiguous(SPLIT_AT_COMMA)
    return [_joined(group[0], group[-1]) if len(group) > 1 else group[0] for group in groups]


def _joined(first: yaml.Node, last: yaml.Node) -> yaml.Node:
    text = _source(first)[first.start_mark.index : last.end_mark.index]
    return yaml.ScalarNode(first.tag, " ".join(text.split()), first.start_mark, last.end_mark)


def _is_bare(item: yaml.Node) -> bool:
    return isinstance(item, yaml.ScalarNode) and not item.style and strip_quotes(item.value) == item.value


def _open_brackets(item: yaml.Node) -> int:
    return int(item.value.count("(") - item.value.count(")")) if _is_bare(item) else 0


def _source(item: yaml.Node) -> str:
    assert item.start_mark.buffer  # PyYAML keeps the text unless it was given a stream
    return item.start_mark.buffer


def strip_quotes(text: str) -> str:
    """Quotes that YAML left in place: curly ones, and any within a block."""
    quoted = _QUOTED.fullmatch(text)
    return quoted[2] if quoted else text


def _explain_doubt(item: yaml.ScalarNode, patterns: list[str], *, is_list: bool, are_messages: bool) -> str | None:
    lines = _typed_lines(item)
    starts = lines if are_messages else [*lines, *patterns]
    if any(start.startswith(_BULLETS) for start in starts) and not (are_messages and is_list and item.style):
        return "A dash or bullet is read as part of a pattern."
    if any(_has_stray_quote(pattern, are_messages=are_messages) for pattern in patterns):
        return "A curly quote is read as part of a pattern."
    if len(lines) > len(patterns) and not (is_list and are_messages and item.style != "|"):
        return "Several lines are read as one pattern."
    if any(_looks_like_list(pattern, is_alone=not (is_list or are_messages)) for pattern in patterns):
        return "A comma or # is read as part of a pattern."
    return None


def _typed_lines(item: yaml.ScalarNode) -> list[str]:
    """The item's lines before YAML joined them. The first is left blank if a key or a list's dash starts it."""
    start, end, source = item.start_mark, item.end_mark, _source(item)
    lines = [line.strip() for line in source[start.index : end.index].splitlines() if line.strip()]
    if item.style:  # a block starts with a line for its | or >
        return lines[1:]
    follows_key_or_dash = source[start.index - start.column : start.index].strip()
    return ["", *lines[1:]] if follows_key_or_dash else lines


def _has_stray_quote(pattern: str, *, are_messages: bool) -> bool:
    """Compilers put single curly quotes in their messages, in pairs."""
    if pattern.count("‘") > pattern.count("’"):  # noqa: RUF001
        return True
    quotes = "“”„" if are_messages else _CURLY_QUOTES
    return pattern.startswith(tuple(quotes)) or (
        pattern.endswith(tuple(quotes)) and sum(map(pattern.count, quotes)) == 1
    )


def _looks_like_list(pattern: str, *, is_alone: bool) -> bool:
    """Commas within brackets part a matrix job's values."""
    is_bracketed_list = pattern.startswith("[") and pattern.endswith("]") and "," in pattern
    return (
        is_bracketed_list
        or pattern.endswith(",")
        or " #" in pattern
        or (is_alone and "," in _BRACKETED.sub("", pattern))
    )
