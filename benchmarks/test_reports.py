"""What a run with 100,000 tests costs the server, beside lxml's walk over the same files."""

import io
import random
import re
import time
import zipfile
from pathlib import Path
from typing import NamedTuple

import psutil
from lxml import etree

from benchmarks.report import used_bytes
from benchmarks.rig import new_pull, servers, show
from tests.harness import Bot, report
from tests.reports.files import case, failure, junit, zipped
from tests.standin.server import GitHub
from tests.standin.world import Artifact, Job

TESTS, TESTS_A_FILE, BASELINE_RUNS, REPEATS = 100_000, 5000, 5, 3


class Cost(NamedTuple):
    seconds: float  # of the processor, from the webhook to the comment
    walk_seconds: float
    memory: int  # by which the server's peak exceeds its size when idle
    stored: float  # for each further run
    acknowledged: float  # the slowest webhook meanwhile


def build_suite(tests: int, dice: random.Random, *, is_spoiled: bool = False) -> dict[str, list]:
    """A spoiled one has a failed test and a slower one, so that the history of both is read."""

    def build_case(n: int) -> str:
        seconds = (300 if is_spoiled else 100) if n == 1 else (n % 97 + 1) / 500 * dice.lognormvariate(0, 0.2)
        inside = failure() if is_spoiled and n == 0 else ""
        return case(f"test_case_{n % 50}[{n}]", f"{seconds:.3f}", inside, f"tests.unit.test_module_{n // 50}")

    starts = range(0, tests, TESTS_A_FILE)
    content = zipped({f"junit-{n}.xml": junit(*map(build_case, range(n, n + TESTS_A_FILE))) for n in starts})
    outcome = dict(conclusion="failure", output="Some tests did not pass.") if is_spoiled else {}
    return dict(jobs=[Job("unit", 3000, **outcome)], artifacts=[Artifact("junit", len(content), content=content)])


def time_walk(content: bytes) -> float:
    began = time.process_time()
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for name in archive.namelist():
            for _, element in etree.iterparse(archive.open(name), tag="testcase"):
                element.get("classname"), element.get("name"), float(element.get("time"))
                element.clear()
    return time.process_time() - began


def acknowledge_until_idle(bot: Bot) -> float:
    other, slowest = bot.github.install("bystander").repo(), 0.0
    pull = other.pull()
    while bot.metric("tasks_pending"):
        began = time.monotonic()
        assert bot.send(bot.github.pull_changed(pull, "closed"))[0].accepted
        slowest = max(slowest, time.monotonic() - began)
        time.sleep(0.3)
    return slowest


def measure(github: GitHub, tests: int) -> Cost:
    dice = random.Random(1)
    with servers(github) as [bot]:
        repo, server, sizes = github.install().repo(), psutil.Process(bot.process.pid), []
        idle = server.memory_info().rss
        for age in range(BASELINE_RUNS, 0, -1):
            bot.handle(repo.run(**build_suite(tests, dice), hours_ago=6 * age))
            sizes.append(used_bytes(bot))
        times, walks = [], []
        for _ in range(REPEATS):
            pull, suite = new_pull(repo), build_suite(tests, dice, is_spoiled=True)
            began = sum(server.cpu_times()[:2])
            bot.handle(pull.run(**suite))
            times.append(sum(server.cpu_times()[:2]) - began)
            walks.append(time_walk(suite["artifacts"][0].content))
            assert (report(pull).marker["slow_tests"], report(pull).marker["failed_new"]) == (1, 1)
        bot.send(repo.run(**build_suite(tests, dice), hours_ago=1))
        acknowledged = acknowledge_until_idle(bot)
        peak = 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1])
    return Cost(min(times), min(walks), peak - idle, (sizes[-1] - sizes[0]) / (len(sizes) - 1), acknowledged)


def test_reports(github: GitHub) -> bool:
    usual, large = measure(github, TESTS), measure(github, 10 * TESTS)
    ratio, growth = usual.seconds / usual.walk_seconds, large.seconds / usual.seconds
    speed = f"{ratio:.1f}× ({usual.seconds:.2f} s against {usual.walk_seconds:.2f} s)"
    meanwhile = f"{growth:.1f}× ({large.seconds:.1f} s); the slowest webhook meanwhile took {large.acknowledged:.2f} s"
    return all(
        [
            show(f"Reading, storing and comparing {TESTS:,} tests, against lxml's walk", speed, ratio <= 3, "≤ 3×"),
            show("The memory that this adds", f"{usual.memory / 1e6:.0f} MB", usual.memory < 200e6, "< 200 MB"),
            show("SQLite size for each further run", f"{usual.stored / 1e3:.0f} kB", usual.stored < 300e3, "< 300 kB"),
            show("Time with 10× the tests", meanwhile, growth <= 12, "≤ 12×"),
        ]
    )
