"""How the time to serve the dashboard's pages and the API's /jobs grows with history and with jobs."""

import contextlib
import shutil
import statistics
import tempfile
import time
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.rig import matrix, show
from bot import Job, Run
from bot.model.identity import job_keys
from bot.store import runs
from bot.store.database import Database
from bot.store.history import series_id
from bot.store.migrations import migrate
from bot.store.schema import Scope
from tests.dashboard.visitor import Visitor, enable_sign_in
from tests.harness import Bot
from tests.standin.payloads import WEB
from tests.standin.server import GitHub
from tests.standin.world import Repo

SHORT, LONG = 1000, 10_000
RUNS_A_DAY = 16  # so that the short history covers the 30 days that are asked for, and the 30 before them
WIDE_RUNS = 60  # of 600 jobs, one a day
REPEATS = 15
NOW = datetime.now(UTC)


def make_run(repo: Repo, age: int, *, copies: int = 1, a_day: int = RUNS_A_DAY) -> Run:
    """Every other one is a pull request's."""
    started, id = NOW - timedelta(days=age / a_day, hours=2), LONG - age
    url, pace = f"{WEB}/{repo.full_name}/actions/runs/{id}", 1 + age % 7 / 100
    jobs = [
        Job(
            name=job.name,
            seconds=job.seconds * pace,
            steps=job.steps or {},
            labels=job.labels,
            started=started,
            url=url,
        )
        for job in matrix(copies)
    ]
    event, branch = ("pull_request", f"topic/{id}") if age % 2 else ("push", "main")
    facts = dict(workflow="CI", workflow_id=1, sha=f"{id:040}", event=event, branch=branch, url=url)
    return Run(id=id, started=started, finished=started + timedelta(hours=1), jobs=jobs, **facts)


def store(file: Path, repo: Repo, history: Iterable[Run]) -> None:
    with contextlib.closing(Database(f"sqlite:///{file}")) as database, database.transaction() as connection:
        migrate(connection)
        for run in history:
            runs.save(connection, Scope(repo.installation.id, repo.id), run)


def time_page(visitor: Visitor, path: str, expected: str) -> float:
    began = time.perf_counter()
    status, text, _ = visitor.get(path)
    seconds = time.perf_counter() - began
    assert status == 200 and expected in text, (path, status)
    return seconds


def pages(github: GitHub) -> bool:
    installation = github.install()
    repo, wide = installation.repo(), installation.repo("wide")
    with contextlib.ExitStack() as parts:
        folder = Path(parts.enter_context(tempfile.TemporaryDirectory()))
        short, long = folder / "short.db", folder / "long.db"
        store(short, wide, (make_run(wide, age, copies=10, a_day=1) for age in range(WIDE_RUNS)))
        store(short, repo, (make_run(repo, age) for age in range(SHORT)))
        shutil.copy(short, long)
        store(long, repo, (make_run(repo, age) for age in range(SHORT, LONG)))

        visitors = []
        for file in short, long:
            bot = enable_sign_in(Bot(github, folder, f"sqlite:///{file}", RETENTION_DAYS=3650))
            parts.callback(bot.kill)
            visitors.append(Visitor(bot.start(), "maintainer"))
            bot.settle()
        assert bot.rows("runs", repo) == LONG
        return all([*compare_histories(visitors, repo), measure_wide_matrix(visitors[0], wide)])


def compare_histories(visitors: list[Visitor], repo: Repo) -> Iterable[bool]:
    key = job_keys(make_run(repo, 0))[0]
    paths = {
        "The repository page": f"/repos/{repo.full_name}",
        "The job page": f"/repos/{repo.full_name}/jobs/{series_id(key)}",
        "The API's `/jobs`": f"/api/repos/{repo.full_name}/jobs",
    }
    for measure, path in paths.items():
        rounds = [[time_page(visitor, path, key.name) for visitor in visitors] for _ in range(REPEATS)]
        base, longer = map(statistics.median, zip(*rounds, strict=True))
        result = f"{longer / base:.2f}× ({1000 * longer:.0f} ms against {1000 * base:.0f} ms)"
        yield show(f"{measure}, at {LONG:,} stored runs against {SHORT:,}", result, longer <= 1.5 * base, "≤ 1.5×")


def measure_wide_matrix(visitor: Visitor, repo: Repo) -> bool:
    seconds = statistics.median(time_page(visitor, f"/repos/{repo.full_name}", "x86-9") for _ in range(REPEATS))
    return show("The repository page with 600 jobs", f"{1000 * seconds:.0f} ms")
