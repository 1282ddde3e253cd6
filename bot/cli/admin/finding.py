"""One line of the doctor's report."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Finding:
    level: Literal["ok", "warning", "fault"]  # with a warning, the bot still does its job
    subject: str
    fact: str
    remedy: str = ""
