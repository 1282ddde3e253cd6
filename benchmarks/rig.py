"""What the benchmarks share: servers on loopback, and a realistic workflow."""

import contextlib
import functools
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from tests import postgres
from tests.builders import recorded_github_jobs, scaled
from tests.harness import Bot, environment, wait_for
from tests.standin.server import GitHub
from tests.standin.world import Job, Pull, Repo, Run

LATENCY = 0.1  # seconds for each request to GitHub, where a benchmark says so
WINDOW = 60  # the runs that a comparison reads, of the base branch and of other pull requests each
STEPS = 15
WARNING = (
    "Node.js 20 actions are deprecated. Please update the following actions to use Node.js 24: actions/checkout@v4."
)


@functools.cache
def matrix(copies: int = 1) -> list[Job]:
    """FBGEMM's 60 jobs, or several times as many, each with made-up steps and a warning."""
    return [
        Job(
            job.name.replace("x86", f"x86-{copy}"),
            job.seconds,
            warnings=[WARNING],
            steps={f"Step {number} of the job": job.seconds / STEPS for number in range(STEPS)},
        )
        for copy in range(copies)
        for job in recorded_github_jobs("cuda-7447")
    ]


def broken(jobs: list[Job], factor: float = 2) -> list[Job]:
    return [replace(scaled(job, factor), errors=["undefined symbol frobnicate"]) for job in jobs]


def new_pull(repo: Repo, *, fork: bool = False) -> Pull:
    """All are by one author, since a slowdown that several authors share is nobody's finding."""
    pull = repo.pull(fork=fork)
    pull.author = "contributor"
    return pull


@contextlib.contextmanager
def servers(github: GitHub, backend: str = "sqlite", count: int = 1) -> Iterator[list[Bot]]:
    with contextlib.ExitStack() as parts:
        folder = Path(parts.enter_context(tempfile.TemporaryDirectory()))
        url = f"sqlite:///{folder}/bot.db"
        if backend == "postgresql":
            server = parts.enter_context(postgres.server())
            if not server:
                sys.exit("This benchmark needs PostgreSQL's programs, or POSTGRES_URL.")
            url = parts.enter_context(postgres.database(server))
        bots = [Bot(github, folder, url) for _ in range(count)]
        for bot in bots:
            parts.callback(bot.kill)
            bot.start()
        yield bots


@contextlib.contextmanager
def yardstick(github: GitHub, mode: str) -> Iterator[Bot]:
    bot = Bot(github, Path(), database=None)
    command = [sys.executable, "-m", "benchmarks.plain_bot", mode, str(bot.settings["PORT"]), github.url]
    bot.process = subprocess.Popen(command, env=environment(**bot.settings))
    try:
        wait_for(lambda: bot.get("/readyz"), "the yardstick")
        yield bot
    finally:
        bot.kill()


def feed(bot: Bot, runs: list[Run], batch: int = 50) -> None:
    for start in range(0, len(runs), batch):
        assert all(delivery.accepted for delivery in bot.send(*runs[start : start + batch]))
        bot.settle(600)


def time_to_comment(bot: Bot, run: Run) -> float:
    """From sending the webhook to the comment's creation. Leaves in `github.seen` the requests that it took."""
    github = bot.github
    time.sleep(1)  # or the pace of writes would be measured
    github.seen.clear()
    sent = time.monotonic()
    bot.send(run)
    return wait_for(lambda: creation_time(github, run.repo), "the comment", 600) + github.latency - sent


def creation_time(github: GitHub, repo: Repo) -> float | None:
    """When the request arrived that created the first comment in this repository."""
    creates = re.compile(rf"POST /(repositories/{repo.id}|repos/{repo.full_name})/issues/\d+/comments")
    return next((seen.at for seen in github.seen if seen.status == 201 and creates.fullmatch(seen.line)), None)


def show(measure: str, result: str, met: bool | None = None, aim: str = "") -> bool:
    """Prints a row of the table in docs/performance.md."""
    print(f"| {measure} | {aim} | {'**Missed:** ' if met is False else ''}{result} |", flush=True)
    return met is not False
