"""A time that a base branch stayed red."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.model.branch_shift import BranchChange


@dataclass(frozen=True, slots=True, kw_only=True)
class Breakage(BranchChange):
    """Jobs that began to fail in the same run, and failed again. It has `recovered` once they all pass."""

    families: Sequence[str]  # the jobs' names without their matrix values
    jobs: Sequence[str]
    cause: Sequence[str] = ()  # an excerpt; empty if no log or annotation gave one
    faults: Sequence[str] = ()  # the fingerprints of what failed in the first red run
    job_url: str = ""  # of the execution that the excerpt is from
    step: str = ""  # that failed there
    mended_url: str = ""  # of the run that passed
