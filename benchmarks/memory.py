"""Resident memory once every baseline is full, and after 10,000 runs."""

import random

import psutil

from benchmarks.rig import WINDOW, broken, feed, matrix, new_pull, servers, show
from tests.harness import sql
from tests.standin.server import GitHub
from tests.standin.world import Repo, Run

INSTALLATIONS = 10
RUNS = 10_000
BATCH = 100
FULL_AFTER = 2 * WINDOW * INSTALLATIONS + BATCH  # runs


def new_run(repos: list[Repo], number: int, dice: random.Random) -> Run:
    """Every other run is a pull request's until the baselines are full, and then one in five.

    The first repository has 60 jobs and the rest 6. One pull request in 50 gets a comment.
    """
    turn, index = divmod(number, len(repos))
    jobs, age = matrix()[: 6 if index else None], (RUNS - number) / 20 + 3
    if turn % (2 if number < FULL_AFTER else 5) != 1:
        return repos[index].run(jobs, hours_ago=age)
    return new_pull(repos[index], fork=True).run(broken(jobs) if dice.random() < 0.02 else jobs, hours_ago=age)


def memory(github: GitHub) -> bool:
    dice = random.Random(1)
    repos = [github.install(f"org{number}").repo() for number in range(INSTALLATIONS)]
    sizes = {}
    with servers(github) as [bot]:
        for done in range(0, RUNS, BATCH):
            feed(bot, [new_run(repos, number, dice) for number in range(done, done + BATCH)], BATCH)
            sizes[done + BATCH] = psutil.Process(bot.process.pid).memory_info().rss / 1e6
            github.seen.clear()
            github.deliveries.clear()
            for repo in repos:  # the stand-in searches them one by one
                del repo.runs[: -2 * WINDOW]
        assert sql(bot.database, "select count(*) from runs") == [(RUNS,)]
    early, late = sizes[FULL_AFTER], sizes[RUNS]
    result = f"{late / early:.2f}× ({late:.0f} MB against {early:.0f} MB; {max(sizes.values()):.0f} MB at most)"
    met = late <= 1.2 * early and late < 300
    return show(f"Memory at {RUNS:,} runs, against full baselines", result, met, "≤ 1.2×, and under 300 MB")
