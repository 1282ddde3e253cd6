"""Which jobs took longer than usual. docs/timing.md explains the method."""

from bot.analysis.timing.verdict import judge_timing

__all__ = ["judge_timing"]
