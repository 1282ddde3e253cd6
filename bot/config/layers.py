"""Lays settings files over each other, key by key."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from bot.config.advice import explain, guess_setting
from bot.config.document import MAX_BYTES, Entry, Fault, read
from bot.config.model import Config

MAX_PROBLEMS = 10  # per file
MAX_KEY_LENGTH = 80

LOGS_OFF = 'The mistake may hide "logs: false", so no job log is read until it is mended.'
_LOGS_KEY = re.compile(rb"(?im)^(?:[^#\n]*[^#a-z\n])?(?:read)?log(?:s|ging)?\W{0,3}(?:[:=]|(?:false|off|no)\b)")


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
        logs_beneath = settings.pop("logs", None)
        outcomes = [item if isinstance(item, Fault) else _apply(item, settings) for item in read(raw)]
        faults = list(dict.fromkeys(filter(None, outcomes)))
        if "logs" not in settings and _may_hide_logs_key(raw, faults):
            settings["logs"] = False
            problems.insert(0, Problem(name, "logs", LOGS_OFF))  # a report shows only the first few
        if logs_beneath is not None:
            settings.setdefault("logs", logs_beneath)
        problems += [Problem(name, ".".join(f.key)[:MAX_KEY_LENGTH], f.advice) for f in faults[:MAX_PROBLEMS]]
    config = Config.model_validate(settings)
    return config, [problem for problem in problems if not (config.logs and problem.advice == LOGS_OFF)]  # overruled


def _may_hide_logs_key(raw: bytes, faults: list[Fault]) -> bool:
    """Logs can hold secrets, so a faulty file that seems to forbid reading them is taken at its word."""
    if not faults:
        return False
    misspelt = any(fault.key and guess_setting(fault.key) == ("logs",) for fault in faults)
    return misspelt or len(raw) > MAX_BYTES or bool(_LOGS_KEY.search(raw.replace(b"\0", b"")))  # NULs of UTF-16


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
