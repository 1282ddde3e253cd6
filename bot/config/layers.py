"""Lays settings files over each other, key by key."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from bot.config.advice import explain
from bot.config.document import Entry, Fault, read
from bot.config.model import Config

MAX_PROBLEMS = 10  # per file
MAX_KEY_LENGTH = 80


@dataclass(frozen=True, slots=True)
class Problem:
    """A mistake in a file. All three are plain text, and the key is whatever the file's author typed."""

    file: str
    key: str  # dotted; empty if the whole file is at fault
    advice: str


def load(files: Sequence[tuple[str, bytes]]) -> tuple[Config, list[Problem]]:
    """Read `(name, content)` pairs, later over earlier. A key with a mistake keeps the value it had beneath."""
    settings: dict[str, Any] = {}
    problems: list[Problem] = []
    for name, raw in files:
        faults = [item if isinstance(item, Fault) else _apply(item, settings) for item in read(raw)]
        distinct = list(dict.fromkeys(filter(None, faults)))[:MAX_PROBLEMS]
        problems += [Problem(name, ".".join(fault.key)[:MAX_KEY_LENGTH], fault.advice) for fault in distinct]
    return Config.model_validate(settings), problems


def _apply(entry: Entry, settings: dict[str, Any]) -> Fault | None:
    """Put the entry into the settings, if the model accepts it on its own."""
    try:
        Config.model_validate(_nested(entry))
    except ValidationError as refusal:
        error = refusal.errors()[0]
        left_empty = entry.value is None and error["loc"] == entry.key and error["type"] != "extra_forbidden"
        return None if left_empty else explain(error)
    *sections, name = entry.key
    for section in sections:
        settings = settings.setdefault(section, {})
    settings[name] = entry.value
    return None


def _nested(entry: Entry) -> object:
    value = entry.value
    for name in reversed(entry.key):
        value = {name: value}
    return value
