"""Why a job failed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True, kw_only=True)
class Cause:
    """A cause consists of faults, such as each test that failed. Without any, `lines` are only the last output."""

    lines: Sequence[str]  # the redacted excerpt; empty if the log had nothing to say
    inferred: bool = False  # this job's log was not read, and jobs like it failed this way

    # What is below is worked out again from `lines` unless `version` is the current one.
    faults: Mapping[str, str] = field(default_factory=dict)  # each one's line by its fingerprint, most telling first
    truncated: bool = False  # there are more faults than those
    fingerprint: str = ""  # of all faults together
    version: int = 0
