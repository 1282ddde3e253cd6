"""Builders of jobs, runs and seeded histories: for the library, for the comment, and to put on the stand-in."""

import json
import random
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from bot import Annotation, Artifact, Job, Run, compare
from bot.analysis.overview import to_result, with_findings
from bot.model.finding import Source
from bot.model.result import Caveats, Overview
from tests.standin import world

NOW = datetime(2026, 12, 12, 15, 0, tzinfo=UTC)
HEAD = "4f2c9e1" + "0" * 33
EARLIER = "b7d03aa" + "0" * 33
REPOSITORY = "https://github.com/acme/engine"
MAIN = Source("branch", "main")
MB = 2**20


def recorded(name):
    """A real run's figures, from tests/data/runs."""
    return json.loads((Path(__file__).parent / "data" / "runs" / f"{name}.json").read_text())


def scaled(job, factor):
    """Works on the library's jobs and on the stand-in's."""
    steps = job.steps and {name: seconds * factor for name, seconds in job.steps.items()}
    return replace(job, seconds=job.seconds * factor, steps=steps)


def slowed(jobs, factor, where=lambda name: True):
    return [scaled(job, factor) if where(job.name) else job for job in jobs]


def noisy(jobs, dice, noise=0.015, weather=0.005):
    """One run's jobs, with `noise` for each job and `weather` that they all share."""
    shared = dice.lognormvariate(0, weather)
    return [scaled(job, shared * dice.lognormvariate(0, noise)) for job in jobs]


# The library's runs


def job(name, *errors, seconds=300, **fields):
    annotations = [Annotation(message=error) if isinstance(error, str) else error for error in errors]
    return Job(name=name, seconds=seconds, annotations=annotations, **fields)


def jobs(**factors):
    """Four unrelated jobs; `jobs(compile=2)` doubles that one."""
    usual = dict(lint=90, compile=900, unittests=1200, docs=300)
    return [job(name, seconds=seconds * factors.get(name, 1)) for name, seconds in usual.items()]


def recorded_jobs(name):
    return [job(job_name, seconds=seconds) for job_name, seconds in recorded(name)["jobs"].items()]


def artifact(name, megabytes=40, **fields):
    return Artifact(name=name, size=round(megabytes * MB), **fields)


def run(jobs=(), age=0, **fields):
    """The head's run, or the one `age` runs before it. Runs are twelve hours apart."""
    number, started = 500 - round(age), NOW - timedelta(hours=3 + 12 * age)
    url = f"{REPOSITORY}/actions/runs/{9000 + number}"
    defaults = {
        "id": 9000 + number,
        "number": number,
        "url": url,
        "workflow": "CI",
        "sha": EARLIER if age else HEAD,
        "started": started,
        "conclusion": "failure" if any(one.conclusion == "failure" for one in jobs) else "success",
    }
    placed = [replace(one, url=f"{url}/job/{n}", started=one.started or started) for n, one in enumerate(jobs, 1)]
    return Run(jobs=placed, **defaults | fields)


def history(usual, count=20, *, newest=1, noise=0.015, weather=0.005, seed=0, **fields):
    """Oldest first, ending with the run of age `newest`."""
    dice = random.Random(f"{seed} {count} {newest}")
    return [run(noisy(usual, dice, noise, weather), newest + age, **fields) for age in reversed(range(count))]


# Results and overviews, all through the real comparison


def result(now, baseline=None, source=MAIN, **more):
    return to_result(compare(now, history(jobs()) if baseline is None else baseline, now=NOW, **more), source)


def overview(*results, accepted=(), running=(), awaiting_baseline=(), problems=(), **fields):
    caveats = Caveats(running=running, awaiting_baseline=awaiting_baseline, problems=problems)
    unread = Overview(head=HEAD, results=results, caveats=caveats, repository_url=REPOSITORY, **fields)
    return with_findings(unread, {one.run.workflow_id: accepted for one in results}, NOW)


def slow_names(report):
    return {job.name for job in report.slow_jobs}


def timing_of(report, name):
    [timing] = [timing for timing in report.timing.jobs if timing.job.name == name]
    return timing


def change_rows(report):
    return [(c.level, c.family, c.value, len(c.jobs), c.out_of) for c in report.timing.changes]


# Runs on the stand-in for GitHub


def github_jobs(**factors):
    """Four unrelated jobs; `github_jobs(build=2)` doubles that one."""
    usual = dict(lint=120, build=800, test=1500, docs=240)
    return [world.Job(name, seconds * factors.get(name, 1)) for name, seconds in usual.items()]


def recorded_github_jobs(name):
    return [world.Job(job.name, job.seconds) for job in recorded_jobs(name)]


def github_history(repo, usual, count=10, *, ending_hours_ago=6, noise=0.015, **options):
    """Pushes six hours apart, oldest first. No webhook is sent."""
    dice = random.Random(count)
    return [
        repo.run(noisy(usual, dice, noise), hours_ago=ending_hours_ago + 6 * age, **options)
        for age in reversed(range(count))
    ]
