"""Builders of runs and seeded histories."""

import json
import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from bot import Job, JobTiming, Report, Run

NOW = datetime(2026, 3, 1, tzinfo=UTC)


def workflow(**factors: float) -> list[Job]:
    """Four unrelated jobs; `workflow(compile=2)` doubles that one."""
    usual = {"lint": 90, "compile": 900, "unittests": 1200, "docs": 300}
    return [Job(name=name, seconds=seconds * factors.get(name, 1)) for name, seconds in usual.items()]


def recorded(name: str) -> list[Job]:
    durations = json.loads((Path(__file__).parents[1] / "data" / "runs" / f"{name}.json").read_text())["jobs"]
    return [Job(name=name, seconds=seconds) for name, seconds in durations.items()]


def slowed(jobs: Sequence[Job], factor: float, where: Callable[[str], bool] = lambda name: True) -> list[Job]:
    return [_scaled(job, factor) if where(job.name) else job for job in jobs]


def run(jobs: Sequence[Job], hours_ago: float = 0, **fields) -> Run:
    return Run(started=NOW - timedelta(hours=hours_ago), jobs=jobs, **fields)


def history(
    jobs: Sequence[Job],
    count: int = 20,
    *,
    until: float = 1,
    noise: float = 0.015,
    weather: float = 0.005,
    seed: int = 0,
) -> list[Run]:
    """Hourly runs until some hours ago, oldest first, with `noise` for each job and `weather` for each whole run."""
    dice, runs = random.Random(f"{seed} {count} {until}"), []
    for age in reversed(range(count)):
        shared = dice.lognormvariate(0, weather)
        runs.append(run([_scaled(job, shared * dice.lognormvariate(0, noise)) for job in jobs], until + age))
    return runs


def slow(report: Report) -> set[str]:
    return {job.name for job in report.slow_jobs}


def timing_of(report: Report, name: str) -> JobTiming:
    [timing] = [timing for timing in report.timing.jobs if timing.job.name == name]
    return timing


def rows(report: Report) -> list[tuple[str, str | None, str | None, int, int]]:
    return [(c.level, c.family, c.value, len(c.jobs), c.out_of) for c in report.timing.changes]


def _scaled(job: Job, factor: float) -> Job:
    return replace(job, seconds=job.seconds * factor, steps={step: s * factor for step, s in job.steps.items()})
