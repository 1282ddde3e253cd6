"""The adapter for a scorer of failed jobs' logs."""

from bot.analysis.failures.causes import read_cause

__all__ = ["cause"]


def cause(log: str) -> list[str]:
    """The lines that a comment shows of this log, in their order."""
    return list(read_cause(log).lines)
