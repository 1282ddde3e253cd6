"""Why a job failed, as read from its log."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class Cause:
    lines: Sequence[str]  # redacted, the most important first
