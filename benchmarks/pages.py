"""How the time to serve each page and API route grows with the runs that are stored, and with jobs."""

import contextlib
import ctypes
import hashlib
import re
import shutil
import sqlite3
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path

from benchmarks.rig import matrix, show
from bot import Job, Run, compare, read_cause
from bot.analysis.overview import to_result
from bot.app import WEB as FEATURES
from bot.model.finding import Source
from bot.model.identity import job_keys
from bot.model.result import Caveats
from bot.store import pulls, results, runs
from bot.store.database import Database
from bot.store.history import series_id
from bot.store.migrations import migrate
from bot.store.schema import Scope
from bot.store.totals import SUMS
from bot.web.api.endpoints import ENDPOINTS
from bot.web.dashboard import list_routes
from tests.dashboard.visitor import Visitor, enable_sign_in
from tests.harness import Bot
from tests.standin import world
from tests.standin.payloads import WEB
from tests.standin.server import GitHub

FEW, MANY = 10_000, 100_000  # runs over the same days, so that any period has ten times as many
DAYS, JOBS = 88, 5  # more jobs would only add time that is the same for both
ORIGINALS = 500  # these are really stored. The rest are copies of their rows, which is far quicker
MIXED_OVER = 10  # the copies of a run lie among this many of those before it
SPACING = timedelta(days=DAYS) / ORIGINALS
WIDE_RUNS = 30  # of 600 jobs, two days apart
SELECTIONS = "", "?branch=main", "?branch=:pulls", "?days=90"
REPEATS = 3
FLAKY, BROKEN = (read_cause(f"FAILED tests/test_{name}.py::test_it - AssertionError") for name in ("pay", "plan"))
NOW = datetime.now(UTC)


def make_run(repo: world.Repo, age: int, usual: Sequence[world.Job], spacing: timedelta = SPACING) -> Run:
    """Every other one is a pull request's. One in 11 fails, and one in 23 flakes and is cured."""
    started, id = NOW - age * spacing - timedelta(hours=2), (ORIGINALS - age) * MANY
    url, pace = f"{WEB}/{repo.full_name}/actions/runs/{id}", 1 + age % 7 / 100
    shared = dict(started=started, url=url, attempt=1)
    first, *rest = (
        Job(name=job.name, seconds=job.seconds * pace, steps=job.steps or {}, labels=job.labels, **shared)
        for job in usual
    )
    event, branch = ("pull_request", f"topic/{id}") if age % 2 else ("push", "main")
    facts = dict(workflow="CI", workflow_id=1, sha=f"{id:040}", event=event, branch=branch, url=url)
    run = Run(id=id, started=started, finished=started + timedelta(hours=1), jobs=[first, *rest], **facts)
    if age % 46 in (1, 2):
        flaked = replace(first, conclusion="failure", cause=FLAKY)
        return replace(run, attempt=2, jobs=[replace(first, attempt=2), *rest], superseded_jobs=[flaked])
    if age % 11 == 10:
        return replace(run, conclusion="failure", jobs=[replace(first, conclusion="failure", cause=BROKEN), *rest])
    return run


def store(file: Path, repo: world.Repo, history: Sequence[Run], *, pull_requests: int = 0) -> None:
    """`history` is oldest first."""
    scope = Scope(repo.installation.id, repo.id)
    with contextlib.closing(Database(f"sqlite:///{file}")) as database, database.transaction() as connection:
        migrate(connection)
        for run in history:
            runs.save(connection, scope, run)
        if pull_requests:
            result = to_result(compare(history[-1], history[-31:-1], now=NOW), Source("branch", "main"))
            facts = dict(repository_name=repo.full_name, fork=0, owner="acme", branch="topic", head=result.run.sha)
            for number in range(1, pull_requests + 1):
                pulls.save(connection, scope, number, **facts)
                pulls.set_evaluated(connection, scope, number, Caveats())
                pulls.set_silent_because(connection, scope, number, "clear" if number % 10 else None)
                results.save(connection, scope, number, result, results.encode(result), "")


def multiply(file: Path, total: int) -> None:
    """Fill the time between the stored runs with copies, each of a commit of its own. Any day has all kinds."""
    copies = total // ORIGINALS
    seconds = f"-(n % {MIXED_OVER} + n / {copies}.0) * {SPACING.total_seconds()}"
    earlier = f"strftime('%Y-%m-%d %H:%M:%f000', {{}}, ({seconds}) || ' seconds')"
    changed = {name: earlier.format(name) for name in ("started", "finished", "evaluated")}
    changed |= dict(id="id - n", run_id="run_id - n", sha="sha1(id - n)", number=f"number + n * {ORIGINALS}")
    changed |= dict(pull=f"pull + n * {ORIGINALS}")
    with contextlib.closing(sqlite3.connect(file)) as database, database:
        database.create_function("sha1", 1, lambda id: hashlib.sha1(b"%d" % id).hexdigest())
        database.executescript("pragma journal_mode = off; pragma synchronous = off; pragma cache_size = -200000")
        database.execute("create temp table copies (n)")
        database.executemany("insert into copies values (?)", [[n] for n in range(copies - 1, 0, -1)])
        for table in "runs", "run_attempts", "job_runs", "failures", "pulls", "results":
            columns = [changed.get(name, name) for _, name, *_ in database.execute(f"pragma table_info({table})")]
            database.execute(f"insert into {table} select {', '.join(columns)} from {table} cross join copies")
        database.execute(f"update job_daily set {', '.join(f'{one.name} = {copies} * {one.name}' for one in SUMS)}")


def list_paths(repo: world.Repo, run: Run, advice: str) -> Iterator[str]:
    """Every route, so that a new one is measured too. This history has no test reports, so no test has a page."""
    values = dict(owner="acme", repo=repo.name, series=series_id(job_keys(run)[0]), number=10, id=advice)
    for route in [*list_routes(FEATURES.pages), *(endpoint.path for endpoint in (*ENDPOINTS, *FEATURES.endpoints))]:
        is_same_as_without_owner = route.startswith("/orgs/") or route == "/repos/{owner}"
        if not (is_same_as_without_owner or "{test" in route):
            yield re.sub(r":\[.*?}}", "}", route).format(**values, fingerprint=FLAKY.fingerprint)


def measure_request(bot: Bot, visitor: Visitor, path: str) -> float | None:
    """The server's CPU seconds, which other work on the machine hardly changes. None for a parameter it refuses."""
    clock = ctypes.c_int()
    ctypes.CDLL(None).clock_getcpuclockid(bot.process.pid, ctypes.byref(clock))
    began = time.clock_gettime(clock.value)
    status, text, _ = visitor.get(path)
    seconds = time.clock_gettime(clock.value) - began
    assert status in (200, 400) and "No runs" not in text, (path, status)
    return seconds if status == 200 else None


@contextlib.contextmanager
def serve(github: GitHub, file: Path) -> Iterator[tuple[Bot, Visitor]]:
    bot = enable_sign_in(Bot(github, file.parent, f"sqlite:///{file}"))
    try:
        visitor = Visitor(bot.start(), "maintainer")
        bot.settle()
        yield bot, visitor
    finally:
        bot.kill()


def pages(github: GitHub) -> bool:
    installation = github.install("acme")
    repo, wide = installation.repo(), installation.repo("wide")
    history = [make_run(repo, age, matrix()[:JOBS]) for age in reversed(range(ORIGINALS))]
    with tempfile.TemporaryDirectory() as folder:
        few, many, wide_file = (Path(folder, f"{name}.db") for name in ("few", "many", "wide"))
        store(few, repo, history, pull_requests=ORIGINALS // 5)
        shutil.copy(few, many)
        multiply(few, FEW)
        multiply(many, MANY)
        with serve(github, few) as small, serve(github, many) as large:
            assert large[0].rows("runs", repo) == MANY
            advice = re.search(r"/advice/(flaky-\w+)", small[1].get("/advice")[1])[1]
            met = compare_histories([small, large], list(list_paths(repo, history[0], advice)))
            met &= compare_replays([small, large], f"/repos/{repo.full_name}/advice")

        store(wide_file, wide, [make_run(wide, age, matrix(10), timedelta(days=2)) for age in range(WIDE_RUNS)])
        with serve(github, wide_file) as server:
            seconds = min(measure_request(*server, f"/repos/{wide.full_name}") for _ in range(REPEATS))
        return show("The repository page with 600 jobs", f"{1000 * seconds:.0f} ms") and met


def compare_histories(servers: Sequence[tuple[Bot, Visitor]], paths: Sequence[str]) -> bool:
    # A first pass warms the caches, and outlasts the upkeep with which a server starts.
    addresses = map("".join, product(paths, SELECTIONS))
    valid = [path for path in addresses if all(measure_request(*server, path) for server in servers)]
    measured = {}
    for path in valid:
        rounds = [[measure_request(*server, path) for server in servers] for _ in range(REPEATS)]
        base, more = measured[path] = list(map(min, zip(*rounds, strict=True)))
        print(f"{more / base:.2f}× {1000 * more:4.0f} ms {path}", file=sys.stderr)
    ratios = {path: more / base for path, (base, more) in measured.items()}
    worst, slowest = max(ratios.values()), max(more for _, more in measured.values())
    result = (
        f"{worst:.2f}× at worst and {statistics.median(ratios.values()):.2f}× as the median, "
        f"over {len(ratios)} addresses; the slowest takes {1000 * slowest:.0f} ms"
    )
    return show(f"Pages and API routes, at {MANY:,} stored runs against {FEW:,}", result, worst <= 1.5, "≤ 1.5×")


def compare_replays(servers: Sequence[tuple[Bot, Visitor]], path: str) -> bool:
    """A replay is kept for later requests, so each of these asks for another period."""
    rounds = [[measure_request(*server, f"{path}?days={40 + n}") for server in servers] for n in range(REPEATS)]
    base, more = map(min, zip(*rounds, strict=True))
    result = f"{more / base:.2f}× ({1000 * more:.0f} ms against {1000 * base:.0f} ms)"
    return show("The same for the first request that replays runs for advice", result, more <= 1.5 * base, "≤ 1.5×")
