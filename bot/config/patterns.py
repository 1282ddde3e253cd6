"""Reads the patterns under `ignore` as people type them.

YAML accepts several slips as one odd pattern, which then matches nothing. Each is read as it was meant if that is
certain, and is otherwise named.
"""

import re

import yaml

ONE_PER_LINE = 'Put each pattern on a line of its own, after a dash and a space, as in: - "lint"'

_CURLY_QUOTES = "“”„‘’‚«»"  # noqa: RUF001
_APOSTROPHE = r"(?<=\w)’(?=\w)"  # noqa: RUF001
_QUOTED = re.compile(rf"([{_CURLY_QUOTES}\"'])((?:(?!\1)[^{_CURLY_QUOTES}]|{_APOSTROPHE})*)[{_CURLY_QUOTES}\"']")
_BULLETS = ("-", "–", "—", "−", "•", "* ")
_BRACKETED = re.compile(r"^[^(]*\)|\([^)]*\)?|\[[^\]]*\]?")  # a * may stand for either end


def read_patterns(node: yaml.Node, *, are_messages: bool) -> tuple[list[object], list[str]]:
    """The patterns, and advice on those that may be misread. Unlike a name, a message can hold anything."""
    is_list = isinstance(node, yaml.SequenceNode)
    patterns: list[object] = []
    advice = []
    for item in node.value if is_list else [node]:
        if not isinstance(item, yaml.ScalarNode) or item.tag.startswith("!") or item.tag.endswith(":null"):
            patterns.append(item)  # the model refuses it
        elif item.style in ("'", '"'):
            patterns.append(item.value)
        else:
            texts = [item.value] if are_messages else item.value.splitlines()
            found = [strip_quotes(text.strip()) for text in texts if text.strip()]
            patterns += found
            if doubt := _explain_doubt(item, found, is_list=is_list, are_messages=are_messages):
                advice.append(f"{doubt} {ONE_PER_LINE}")
    return patterns, advice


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
    start, end = item.start_mark, item.end_mark
    assert start.buffer
    lines = [line.strip() for line in start.buffer[start.index : end.index].splitlines() if line.strip()]
    if item.style:  # a block starts with a line for its | or >
        return lines[1:]
    follows_key_or_dash = start.buffer[start.index - start.column : start.index].strip()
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
