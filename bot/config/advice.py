"""Turns the model's refusal of a value into the likely fix."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import get_args

from pydantic_core import ErrorDetails

from bot.config.document import QUOTE, Fault
from bot.config.model import KEYS, LOCKABLE, Config, Key

# By the start of pydantic's error type. The first match counts.
_ADVICE = {
    "bool": "Use true or false.",
    "int": "Use a whole number, with no unit.",
    "greater_than_equal": "Use {ge:g} or more.",
    "greater_than": "Use more than {gt:g}.",
    "less_than_equal": "Use {le:g} or less.",
    "float": "Use a plain number such as 1.5, with no unit.",
    "finite": "Use a finite number.",
    "dict": 'Give one runner label and its price per line, as in "ubuntu-latest: 0.006".',
    "value_error": "{error}",
    "": f"Give a pattern or a list of patterns. {QUOTE}",
}


def explain(error: ErrorDetails) -> Fault:
    key = tuple(part for part in error["loc"] if isinstance(part, str))  # without positions in lists
    match error["type"]:
        case "extra_forbidden":
            return Fault(key, _explain_unknown_key(key))
        case "literal_error":
            return Fault(key, _explain_unknown_choice(key, error["input"]))
        case "model_type":
            return Fault(key, f'Write one "key: value" per line. The keys here are {_names_within(key)}.')
        case "dict_type" if key == ("artifacts", "max_size"):
            return Fault(key, 'Give one pattern and its size per line, as in "bundle: 1 MB".')
        case kind:
            advice = next(advice for start, advice in _ADVICE.items() if kind.startswith(start))
            return Fault(key, advice.format(**error["ctx"]) if "ctx" in error else advice)


def guess_setting(key: Key) -> Key:
    """The setting that a key most resembles, or (). Only its last name counts, since it may be at the wrong level."""
    by_name = {known[-1]: known for known in reversed(KEYS)}
    by_name |= {known[-1]: known for known in KEYS if known[:-1] == key[:-1]}  # several sections have "artifacts"
    return by_name.get(_nearest(key[-1].rpartition(".")[2], by_name), ())


def _explain_unknown_key(key: Key) -> str:
    meant = guess_setting(key)
    if not meant:
        return f"There is no such setting. The keys here are {_names_within(key[:-1])}."
    section, name = meant[:-1], meant[-1]
    if section == key[:-1]:
        return f'There is no such setting. Did you mean "{name}"?'
    place = f'indented under "{section[0]}:"' if section else "without indentation"
    return f'There is no such setting here. Did you mean "{name}", {place}?'


def _explain_unknown_choice(key: Key, value: object) -> str:
    choices = LOCKABLE if key == ("locked",) else get_args(Config.model_fields[key[0]].annotation)
    nearest = _nearest(value, choices) if isinstance(value, str) else ""
    advice = (
        "Name keys or sections, as in [logs, ignore.jobs]."
        if key == ("locked",)
        else f"Use one of {', '.join(choices)}."
    )
    return advice + (f' Did you mean "{nearest}"?' if nearest else "")


def _names_within(section: Key) -> str:
    return ", ".join(key[-1] for key in KEYS if key[:-1] == section)


def _nearest(word: str, known: Iterable[str]) -> str:
    return next(iter(get_close_matches(word[:100].lower(), known, n=1)), "")
