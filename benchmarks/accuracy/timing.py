"""Adapts `bot.compare` to a scorer that replays real histories. docs/timing.md has the command and the figures.

A run is {job name: seconds}, and each list is oldest first.
"""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import cache

import bot

Durations = dict[str, float]
Detector = Callable[[list[Durations], list[Durations], list[Durations], Durations], set[str]]

__all__ = ["eager", "flag", "quiet"]

NOW = datetime(2026, 1, 1, tzinfo=UTC)


def detector(options: bot.Options) -> Detector:
    def slow_jobs(base: list[Durations], others: list[Durations], own: list[Durations], run: Durations) -> set[str]:
        report = bot.compare(_run(run, 0), _runs(base), others=_runs(others), earlier=_runs(own), options=options)
        return {job.name for job in report.slow_jobs}

    return slow_jobs


def _runs(history: list[Durations]) -> list[bot.Run]:
    return [_run(durations, len(history) - n) for n, durations in enumerate(history)]


def _run(durations: Durations, hours_ago: int) -> bot.Run:
    return bot.Run(started=NOW - timedelta(hours=hours_ago), jobs=[_job(*job) for job in durations.items()])


@cache  # the scorer hands over the same history thousands of times
def _job(name: str, seconds: float) -> bot.Job:
    return bot.Job(name=name, seconds=seconds)


flag = detector(bot.Options())
quiet = detector(bot.Options(sensitivity="quiet"))
eager = detector(bot.Options(sensitivity="eager"))
