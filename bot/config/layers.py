"""Checks a settings file, and lays a repository's over its organisation's key by key."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any

from pydantic import ValidationError

from bot.config.advice import explain, guess_setting
from bot.config.document import Entry, Fault, read
from bot.config.model import NAMED_BY_USER, Config, FileModel, Key
from bot.model.result import Problem

Chosen = dict[Key, list[tuple[Any, str]]]  # a value and its file. An extended list has several

MAX_PROBLEMS = 10  # per file
MAX_KEY_LENGTH = 80

LOGS_OFF = 'The mistake may hide "logs: false", so no job log is read until it is mended.'
_LOGS_KEY = re.compile(r"(?im)^(?:[^#\n]*[^#a-z\n])?(?:read)?log(?:s|ging)?\W{0,3}(?:[:=]|(?:false|off|no)\b)")


@dataclass(frozen=True, slots=True)
class SettingsFile:
    name: str
    entries: tuple[Entry, ...] = ()  # those without a mistake
    problems: tuple[Problem, ...] = ()
    is_refused: bool = False  # for want of a permission. The entries are then those that were last read
    fetched: float = 0  # seconds since the epoch


@dataclass(frozen=True, slots=True)
class Setting:
    """One value in force. A list has one for each of its patterns."""

    key: Key
    value: str
    origin: str  # a file's name, or empty for a default
    is_locked: bool
    pattern: str | None = None  # what it is to match: the value in a list, or the last name of a key under `prices`

    def explain(self, *, is_idle: bool) -> str:
        return ", ".join(["locked"] * self.is_locked + ["matches nothing in recent runs"] * is_idle)


@dataclass(frozen=True, slots=True)
class SettingsInForce:
    config: Config
    problems: Sequence[Problem]
    settings: Sequence[Setting]


def parse(name: str, raw: bytes, *, most_problems: int | None = MAX_PROBLEMS) -> SettingsFile:
    text, items = read(raw)
    outcomes = [_checked(item) if isinstance(item, Entry) else item for item in items]
    entries = [entry for entry in outcomes if isinstance(entry, Entry)]
    faults = list(dict.fromkeys(fault for fault in outcomes if isinstance(fault, Fault)))
    if all(entry.key != ("logs",) for entry in entries) and _may_hide_logs_key(text, faults):
        entries.append(Entry(("logs",), "false"))
        faults.insert(0, Fault(("logs",), LOGS_OFF))  # a comment shows only the first few
    problems = (Problem(name, _dotted(fault.key), fault.advice) for fault in faults[:most_problems])
    return SettingsFile(name, tuple(entries), tuple(problems))


def combine(files: Sequence[SettingsFile]) -> SettingsInForce:
    """Later files win, except over locked keys. A key with a mistake keeps the value that it had beneath."""
    chosen: Chosen = {}
    locked: list[Key] = []
    problems: list[Problem] = []
    for file in files:
        problems += file.problems
        for entry in sorted(file.entries, key=lambda entry: entry.key[0] == "extend_ignore"):
            extends = entry.key[0] == "extend_ignore"
            key = ("ignore", *entry.key[1:]) if extends else entry.key
            if key == ("locked",) and file is not files[0]:
                problems.append(Problem(file.name, "locked", "Only the organisation's file can lock keys."))
            elif _is_locked(key, locked):
                advice = "The organisation's file locks this key, so this value does not apply."
                problems.append(Problem(file.name, _dotted(entry.key), advice))
            else:
                chosen[key] = [*(chosen.get(key, []) if extends else []), (entry.value, file.name)]
        locked += [tuple(name.split(".")) for names, _ in chosen.pop(("locked",), []) for name in names]
    if refused := [file for file in files if file.is_refused]:
        chosen["logs",] = [(False, refused[-1].name)]
        problems.insert(0, Problem(refused[-1].name, "", _explain_refusal(refused)))
    values = {key: reduce(add, (value for value, _ in parts)) for key, parts in chosen.items()}
    config = Config.model_validate(_nested(values))
    problems = [problem for problem in problems if not (config.logs and problem.advice == LOGS_OFF)]  # overruled
    return SettingsInForce(config, problems, list(_describe(config.model_dump(mode="json"), (), chosen, locked)))


def _checked(entry: Entry) -> Entry | Fault | None:
    """The entry if the model accepts it on its own. None for a key that was left empty."""
    try:
        FileModel.model_validate(_nested({entry.key: entry.value}))
    except ValidationError as refusal:
        error = refusal.errors()[0]
        left_empty = entry.value is None and error["loc"] == entry.key and error["type"] != "extra_forbidden"
        return None if left_empty else explain(error)
    return entry


def _may_hide_logs_key(text: str | None, faults: Sequence[Fault]) -> bool:
    """Logs can hold secrets, so a faulty file that may forbid reading them is taken at its word."""
    misspelt = any(fault.key and guess_setting(fault.key) == ("logs",) for fault in faults)
    return text is None or misspelt or bool(faults and _LOGS_KEY.search(text))


def _explain_refusal(files: Sequence[SettingsFile]) -> str:
    instead = "what was last read applies" if any(file.entries for file in files) else "its settings do not apply"
    return f"It cannot be read without the Contents permission, so {instead}, and no job log is read."


def _is_locked(key: Key, locked: Sequence[Key]) -> bool:
    return any(key[: len(lock)] == lock for lock in locked)


def _nested(values: Mapping[Key, object]) -> object:
    root: dict[str, Any] = {}
    for key, value in values.items():
        if not key:
            return value
        section = root
        for name in key[:-1]:
            section = section.setdefault(name, {})
        section[key[-1]] = value
    return root


def _describe(value: object, key: Key, chosen: Chosen, locked: Sequence[Key]) -> Iterator[Setting]:
    parts, is_locked = chosen.get(key, [(value, "")]), _is_locked(key, locked)
    if value and isinstance(value, dict):
        for name, inner in value.items():
            yield from _describe(inner, (*key, name), chosen, locked)
    elif value and isinstance(value, list):
        yield from (Setting(key, pattern, file, is_locked, pattern) for patterns, file in parts for pattern in patterns)
    else:
        text = value if isinstance(value, str) else json.dumps(value).removesuffix(".0")
        yield Setting(key, text, parts[-1][1], is_locked, key[-1] if key[:-1] in NAMED_BY_USER else None)


def _dotted(key: Key) -> str:
    return ".".join(key)[:MAX_KEY_LENGTH]
