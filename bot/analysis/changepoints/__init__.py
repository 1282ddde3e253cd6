"""Lasting shifts in the durations of a base branch. docs/shifts.md explains them."""

from bot.analysis.changepoints.blame import shows_shift
from bot.analysis.changepoints.detection import find_shifts

__all__ = ["find_shifts", "shows_shift"]
