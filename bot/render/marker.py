"""The first line of every comment, which scripts can read."""

import json
import re
from dataclasses import asdict, dataclass, fields
from typing import Self, get_args

from bot.analysis.overview import count_findings, state_of
from bot.model.result import Overview, State

_LINE = re.compile(r"<!-- ci-compare (\{.{0,500}?\}) -->")


@dataclass(frozen=True, slots=True)
class Marker:
    head: str
    state: State
    slow: int = 0
    errors: int = 0
    artifacts: int = 0
    reply_to: int | None = None
    added: int = 0
    after_merge: int = 0
    failed_new: int = 0
    failed_inherited: int = 0
    failed_flaky: int = 0
    slow_tests: int = 0
    broke_base: int = 0

    def line(self) -> str:
        facts = json.dumps({name: value for name, value in asdict(self).items() if value is not None})
        return "<!-- ci-compare " + facts.replace(">", r"\u003e") + " -->"

    @classmethod
    def read(cls, body: str) -> Self | None:
        """The marker that `body` starts with, if it is a whole one. Keys that this version does not know pass."""
        found = _LINE.match(body)
        try:
            facts = json.loads(found[1]) if found else {}
        except ValueError:
            return None
        head, state, reply_to = facts.get("head"), facts.get("state", ""), facts.get("reply_to")
        counts = {field.name: facts.get(field.name, 0) for field in fields(cls) if field.type is int}
        numbers = (*counts.values(), 0 if reply_to is None else reply_to)
        if isinstance(head, str) and state in get_args(State) and all(type(n) is int and n >= 0 for n in numbers):
            return cls(head, state, reply_to=reply_to, **counts)
        return None


def marker_of(overview: Overview) -> Marker:
    return Marker(overview.head, state_of(overview), reply_to=overview.reply_to, **count_findings(overview.findings))
