"""One line of the doctor's report."""

from dataclasses import dataclass
from typing import Literal

# A note says what is off by choice, or was not checked. With a warning, the bot still does its job.
Level = Literal["ok", "note", "warning", "fault"]


@dataclass(frozen=True, slots=True)
class CheckResult:
    level: Level
    subject: str
    fact: str
    remedy: str = ""
