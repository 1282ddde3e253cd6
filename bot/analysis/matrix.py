"""A job's place in its matrix, read from its name: GitHub's API has no other record of it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

# A reusable workflow gives `caller (values) / callee (values)`. A part over 100 characters is cut, and ends in "...".
TOKEN = re.compile(r"((?<=\.\.\.) / | / | :: |, |[()\[\]])")
WORD_WITH_DIGIT = re.compile(r"[^\s_-]*\d[^\s_-]*")
# A name that is one expression may be listed without its braces.
EXPRESSION = re.compile(r"\$\{\{.*?(?:\}\}|$)|(?:^|(?<= / ))matrix\.\w.*")
MIN_NUMBERED = 3


@dataclass(frozen=True, slots=True)
class MatrixCell:
    family: str
    values: tuple[str, ...] = ()


@lru_cache(maxsize=8192)
def parse(name: str) -> MatrixCell:
    """`test (3.12, clang)`, `test [3.12 / clang]` and `test :: 3.12 :: clang` are all one cell of `test`."""
    family, values = "", [""]
    depth, after_colons, previous = 0, False, ""
    for token in TOKEN.split(" ".join(name.split())):
        if token == " / " and (not depth or previous.endswith("...")):
            family, depth, after_colons = f"{family.rstrip()} / ", 0, False
        elif token in ("(", "[") and not depth:
            family, depth = family.rstrip(), 1
            values.append("")
        elif token in (")", "]") and depth == 1:
            depth = 0
        elif (token == " :: " and not depth) or (token in (", ", " / ") and depth == 1):
            after_colons = after_colons or not depth
            values.append("")
        elif depth or after_colons:
            depth += (token in ("(", "[")) - (token in (")", "]") and depth > 0)
            values[-1] += token
        else:
            family += token
        previous = token
    return MatrixCell(family.strip() or name, tuple(filter(None, map(str.strip, values))))


@lru_cache(maxsize=8192)
def parse_with_numbers(name: str) -> MatrixCell:
    """Like `parse`, but numbers outside the brackets are values too, as in `ci (linux) / shard 2`."""
    cell = parse(name)
    return MatrixCell(WORD_WITH_DIGIT.sub("*", cell.family), (*cell.values, *WORD_WITH_DIGIT.findall(cell.family)))


def cells(names: Iterable[str]) -> dict[str, MatrixCell]:
    """The cells of one run. Several names that differ only in numbers, like `shard 1/4`, are a matrix too."""
    parsed = {name: parse(name) for name in names}
    numbered = {name: parse_with_numbers(name) for name, cell in parsed.items() if not cell.values}
    sizes = Counter(cell.family for cell in numbered.values())
    return parsed | {name: cell for name, cell in numbered.items() if sizes[cell.family] >= MIN_NUMBERED}


def varying(family: Sequence[MatrixCell]) -> list[tuple[tuple[int, str], ...]]:
    """For each cell, the (axis, value) pairs that not all of its family have.

    GitHub leaves empty values out of a name, so where names differ in length, a position says nothing: the axis is 0.
    """
    aligned = len({len(cell.values) for cell in family}) == 1
    places = [
        tuple(dict.fromkeys((axis if aligned else 0, value) for axis, value in enumerate(cell.values)))
        for cell in family
    ]
    counts = Counter(place for own in places for place in own)
    return [tuple(place for place in own if counts[place] < len(family)) for own in places]


def stands_for(placeholder: str, name: str) -> bool:
    """Whether a job that never started could have become `name`: a skipped matrix or reusable workflow is one job."""
    bare, family = parse(EXPRESSION.sub("\0", " ".join(placeholder.split()))).family, parse(name).family
    first, *rest = bare.split("\0")
    if not rest:
        return family == bare or family.startswith(f"{bare} / ")
    text = " ".join(name.split())
    return family.startswith(first.rstrip()) and all(part.strip() in text for part in rest)
