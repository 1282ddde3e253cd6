"""Which findings the names after `accept` and `unaccept` mean, and what to call each so that it can be typed back."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Generic, TypeVar

from bot.commands.parsing import parse_command
from bot.model.finding import Subject
from bot.render.text import plain

T = TypeVar("T")

LONGEST_NAME = 80
_QUOTES = "`\"'“”"


@dataclass(frozen=True)
class Choice(Generic[T]):
    """A finding answers to its key, such as a matrix's name, and to the name of each of its subjects."""

    finding: T
    key: str
    subjects: Sequence[Subject]

    @cached_property
    def aliases(self) -> set[str]:
        return {plain(name).lower() for name in (self.key, *(subject.name for subject in self.subjects))}

    @property
    def name(self) -> str:
        """As a command takes it, with `*` for what is too long or cannot be quoted."""
        name = re.sub(f"[{_QUOTES}<>]", "*", plain(self.subjects[0].name if len(self.subjects) == 1 else self.key))
        name = name if len(name) <= LONGEST_NAME else f"{name[:LONGEST_NAME]}*"
        command = parse_command(f"/ci-compare accept {name}")
        return name if command and command.names == (name,) else f'"{name}"'


def select(choices: Sequence[Choice[T]], names: Sequence[str]) -> tuple[list[T], list[str]]:
    """The findings that are named, or all without any name, and the names that mean none."""
    chosen, unknown = set() if names else set(range(len(choices))), []
    for name in names:
        found = [_find(choices, name)]
        if not found[0] and name[0] not in _QUOTES[1:]:  # several names without commas
            found = [_find(choices, word) for word in re.findall(r"`[^`]*`|\S+", name) if word.lower() != "and"]
        if found and all(found):
            chosen.update(*found)
        else:
            unknown.append(name)
    return [choices[index].finding for index in sorted(chosen)], unknown


def _find(choices: Sequence[Choice[T]], name: str) -> set[int]:
    """Only `*` is a wildcard, so that a question mark asks a question."""
    pattern = re.sub(r"[\[?]", r"[\g<0>]", plain(name.strip(_QUOTES)).lower())
    return {index for index, one in enumerate(choices) if any(fnmatchcase(alias, pattern) for alias in one.aliases)}
