"""How long a small report takes while another installation keeps the server busy, beside its time alone."""

import contextlib
import random
import statistics
import threading
from collections.abc import Iterator
from dataclasses import replace

from benchmarks.rig import LATENCY, feed, matrix, new_pull, servers, show, time_to_comment
from tests.builders import github_history, github_jobs
from tests.harness import Bot, report, sql
from tests.standin.server import GitHub
from tests.standin.world import Job, Pull, Repo

BUSY_PULLS, BUSY_HISTORY = 8, 20
REPEATS = 5


def with_errors(jobs: list[Job], dice: random.Random) -> list[Job]:
    """Errors that name a duration, as a test runner's do, so that no two runs have the same text."""
    trace = "in /home/runner/work/engine/src/parser.cpp:12:3 expected a token, got the end " * 6
    return [
        replace(job, errors=[f"test_{n} failed after {dice.uniform(1, 9):.4f}s {trace}" for n in range(5)])
        for job in jobs
    ]


def busy_pulls(bot: Bot) -> list[Pull]:
    repo, dice = bot.github.install("busy").repo(), random.Random(1)
    feed(bot, [repo.run(with_errors(matrix(), dice), hours_ago=6 + age) for age in reversed(range(BUSY_HISTORY))])
    pulls = [new_pull(repo) for _ in range(BUSY_PULLS)]
    feed(bot, [pull.run(with_errors(matrix(), dice)) for pull in pulls])
    return pulls


@contextlib.contextmanager
def under_load(bot: Bot, pulls: list[Pull]) -> Iterator[None]:
    """Marks these pull requests' results as outdated and asks for them, faster than they can be computed."""
    stop = threading.Event()

    def ask() -> None:
        while not stop.is_set():
            sql(bot.database, "update results set inputs = '' where repository = :id", id=pulls[0].repo.id)
            bot.send(*(bot.github.pull_changed(pull, "reopened") for pull in pulls))
            stop.wait(0.5)

    (sender := threading.Thread(target=ask)).start()
    try:
        yield
    finally:
        stop.set()
        sender.join()
    assert bot.metric("tasks_pending"), "the load was too light to keep the server busy"
    bot.settle(600)


def median_time(bot: Bot, repo: Repo) -> float:
    times = []
    for _ in range(REPEATS):
        pull = new_pull(repo)
        times.append(time_to_comment(bot, pull.run(github_jobs(build=2), hours_ago=3 - len(repo.pulls) / 100)))
        assert report(pull).slow == 1
    return statistics.median(times)


def isolation(github: GitHub) -> bool:
    with servers(github) as [bot]:
        repo, pulls = github.install().repo(), busy_pulls(bot)
        feed(bot, github_history(repo, github_jobs(), 20))
        feed(bot, [new_pull(repo).run(github_jobs(), hours_ago=4) for _ in range(40)])
        github.latency = LATENCY
        alone = median_time(bot, repo)
        with under_load(bot, pulls):
            beside = median_time(bot, repo)
    result = f"{beside / alone:.2f}× ({beside:.2f} s against {alone:.2f} s)"
    return show(
        "A small comment beside another installation's load", result, beside <= 1.4 * alone, "≤ 1.4× its time alone"
    )
