"""Resident memory after 1,000 runs and after 10,000."""

import random

import psutil

from benchmarks.rig import broken, feed, matrix, servers, show
from tests.harness import sql
from tests.standin.server import GitHub

INSTALLATIONS = 20
RUNS = 10_000


def memory(github: GitHub) -> bool:
    """Half are pushes and half pull requests, of which one in 50 gets a comment. One repository has 60 jobs."""
    dice, large = random.Random(1), matrix()
    repos = [github.install(f"org{number}").repo() for number in range(INSTALLATIONS)]
    sizes = {}
    with servers(github) as [bot]:
        for done in range(0, RUNS, 100):
            batch = []
            for number in range(done, done + 100):
                repo, age = repos[number % INSTALLATIONS], (RUNS - number) / 10 + 3
                jobs = large if repo is repos[0] else large[:6]
                if dice.random() < 0.5:
                    batch.append(repo.run(jobs, hours_ago=age))
                else:
                    batch.append(
                        repo.pull(fork=True).run(broken(jobs) if dice.random() < 0.02 else jobs, hours_ago=age)
                    )
            feed(bot, batch, batch=100)
            github.seen.clear()
            github.deliveries.clear()
            sizes[done + 100] = psutil.Process(bot.process.pid).memory_info().rss / 1e6
        assert sql(bot.database, "select count(*) from runs") == [(RUNS,)]
    early, late = sizes[RUNS // 10], sizes[RUNS]
    result = f"{late / early:.2f}× ({late:.0f} MB, {early:.0f} MB; {sizes[RUNS // 2]:.0f} MB half way)"
    return show("Memory after 10,000 runs against 1,000", result, late <= 1.2 * early and late < 300)
