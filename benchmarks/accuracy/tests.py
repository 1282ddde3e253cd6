"""The adapter for a scorer of slower tests."""

import numpy as np

from bot.model.options import Options
from bot.test_reports.slower import find_slower

__all__ = ["flag_tests"]


def flag_tests(base: list[dict[str, float]], run: dict[str, float]) -> set[str]:
    """A run is the seconds of each test that passed. `base` holds the earlier ones, oldest first."""
    history = np.array([[past.get(name, np.nan) for name in run] for past in base]).reshape(len(base), len(run))
    slower = find_slower(history, np.array(list(run.values())), Options())
    return {name for name, is_slower in zip(run, slower, strict=True) if is_slower}
