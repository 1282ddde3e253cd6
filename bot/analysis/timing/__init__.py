"""Which jobs took longer than usual. docs/timing.md explains the model."""

from bot.analysis.jobs.comparable import jobs_without_usual_work
from bot.analysis.timing.likelihood import estimate_usual_range
from bot.analysis.timing.verdict import judge_timing

__all__ = ["estimate_usual_range", "jobs_without_usual_work", "judge_timing"]
