"""Adapts the product to scorers that replay real histories. docs/timing.md has the commands and the figures.

A run is {job name: seconds}, or {job name: {step name: seconds}}. Each list is oldest first.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import lru_cache

import bot
from bot.analysis.shifts.detection import find_shifts

Durations = Mapping[str, float | Mapping[str, float]]
Detector = Callable[[list[Durations], list[Durations], list[Durations], Durations], set[str]]

__all__ = ["eager", "eager_steps", "flag", "flag_steps", "quiet", "quiet_steps", "shifts"]

NOW = datetime(2026, 1, 1, tzinfo=UTC)


def build_detector(options: bot.Options) -> Detector:
    def slow_jobs(base: list[Durations], others: list[Durations], own: list[Durations], run: Durations) -> set[str]:
        report = bot.compare(_run(run, 0), _runs(base), others=_runs(others), earlier=_runs(own), options=options)
        return {job.name for job in report.slow_jobs}

    return slow_jobs


def shifts(runs: list[Durations]) -> list[tuple[set[str], int, int]]:
    """Each slowdown's jobs, and the first and last of the runs at which it may have begun."""
    found = find_shifts([replace(run, id=n) for n, run in enumerate(_runs(runs))], bot.Options())
    return [({job.name for job in one.jobs}, one.candidates[0], one.candidates[-1]) for one in found if one.slower]


def _runs(history: list[Durations]) -> list[bot.Run]:
    return [_run(durations, len(history) - n) for n, durations in enumerate(history)]


def _run(durations: Durations, hours_ago: int) -> bot.Run:
    jobs = [
        _job(n, name, sum(figure.values()), *figure.items()) if isinstance(figure, dict) else _job(n, name, figure)
        for n, (name, figure) in enumerate(durations.items())
    ]
    return bot.Run(started=NOW - timedelta(hours=hours_ago), jobs=jobs)


@lru_cache(maxsize=2**16)  # the scorer hands over the same history thousands of times
def _job(position: int, name: str, seconds: float, *steps: tuple[str, float]) -> bot.Job:
    return bot.Job(name=name, seconds=seconds, steps=dict(steps), position=position)


flag = flag_steps = build_detector(bot.Options())
quiet = quiet_steps = build_detector(bot.Options(sensitivity="quiet"))
eager = eager_steps = build_detector(bot.Options(sensitivity="eager"))
