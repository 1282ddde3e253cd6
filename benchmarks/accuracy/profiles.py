"""The adapter for a scorer of where a log's extra time went."""

from bot import Job
from bot.log_profiles.explanation import ProfiledJob, explain
from bot.log_profiles.profile import read_profile

__all__ = ["where"]


def where(usual: str, now: str) -> tuple[int, int] | None:
    """The first and last line of the stretch that a comment names first."""
    job = Job(name="job", seconds=0)
    found = explain(*(ProfiledJob(job, read_profile(log.encode(errors="replace"))) for log in (usual, now)))
    return next(((one.first_line, one.last_line) for one in found.stretches), None)
