"""Jobs and histories to put on the stand-in."""

import json
import random
from dataclasses import replace
from pathlib import Path

from tests.standin.world import Job

RUNS = Path(__file__).parent / "data" / "runs"


def real(name):
    return json.loads((RUNS / f"{name}.json").read_text())


def real_jobs(name):
    return [Job(job, seconds) for job, seconds in real(name)["jobs"].items()]


def jobs(**factors):
    """A small workflow; `jobs(build=2)` doubles that job."""
    usual = dict(lint=120, build=800, test=1500, docs=240)
    return [Job(name, seconds * factors.get(name, 1)) for name, seconds in usual.items()]


def scaled(job, factor):
    steps = job.steps and {name: seconds * factor for name, seconds in job.steps.items()}
    return replace(job, seconds=job.seconds * factor, steps=steps)


def history(repo, usual, count=10, *, ending_hours_ago=6, **options):
    """Pushes six hours apart, oldest first, with a little seeded noise for each run and each job."""
    dice, runs = random.Random(count), []
    for age in reversed(range(count)):
        weather = dice.lognormvariate(0, 0.005)
        noisy = [scaled(job, weather * dice.lognormvariate(0, 0.015)) for job in usual]
        runs.append(repo.run(noisy, hours_ago=ending_hours_ago + 6 * age, **options))
    return runs
