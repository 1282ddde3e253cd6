"""Runs, reports and views for tests, all through the real comparison."""

import json
import random
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from bot import Annotation, Artifact, Job, Run, compare
from bot.analysis.baseline import Source
from bot.render.view import Section, View

NOW = datetime(2026, 12, 12, 15, 0, tzinfo=UTC)
HEAD = "4f2c9e1" + "0" * 33
EARLIER = "b7d03aa" + "0" * 33
REPOSITORY = "https://github.com/acme/engine"
MAIN = Source("branch", "main")
MB = 2**20
USUAL = {"lint": 90, "compile": 900, "unittests": 1200, "docs": 300}


def job(name: str, *errors: str | Annotation, seconds: float = 300, **fields) -> Job:
    annotations = [Annotation(message=error) if isinstance(error, str) else error for error in errors]
    return Job(name=name, seconds=seconds, annotations=annotations, **fields)


def jobs(**factors: float) -> list[Job]:
    """A small workflow; `jobs(compile=2)` doubles that job."""
    return [job(name, seconds=seconds * factors.get(name, 1)) for name, seconds in USUAL.items()]


def artifact(name: str, megabytes: float = 40, **fields) -> Artifact:
    return Artifact(name=name, size=round(megabytes * MB), **fields)


def run(jobs: Sequence[Job] = (), *, age: int = 0, **fields) -> Run:
    """The head's run, or the one `age` runs before it. Runs are twelve hours apart."""
    number, started = 500 - age, NOW - timedelta(hours=3 + 12 * age)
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


def history(usual: Sequence[Job], count: int = 20, *, newest: int = 1, **fields) -> list[Run]:
    """Oldest first, with a little seeded noise."""
    dice = random.Random(count)

    def noisy() -> list[Job]:
        return [replace(one, seconds=round(one.seconds * dice.uniform(0.98, 1.02))) for one in usual]

    return [run(noisy(), age=age, **fields) for age in reversed(range(newest, newest + count))]


def section(now: Run, baseline: Sequence[Run] | None = None, source: Source = MAIN, **more) -> Section:
    return Section(compare(now, history(jobs()) if baseline is None else baseline, now=NOW, **more), source)


def view(*sections: Section, **fields) -> View:
    return View(head=HEAD, sections=sections, repository_url=REPOSITORY, **fields)


def recorded(name: str) -> dict:
    return json.loads((Path(__file__).parents[1] / "data" / "runs" / f"{name}.json").read_text())


def recorded_jobs(name: str) -> list[Job]:
    return [job(job_name, seconds=seconds) for job_name, seconds in recorded(name)["jobs"].items()]
