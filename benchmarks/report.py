"""What one report costs in requests, time and disk, and how that grows with history and with jobs."""

import contextlib
import statistics
from dataclasses import replace
from datetime import timedelta

from benchmarks.rig import broken, feed, matrix, servers, show, time_to_comment, yardstick
from bot.store import runs
from bot.store.database import Database
from bot.store.schema import Scope
from tests.builders import github_history
from tests.harness import Bot, report, sql
from tests.standin.server import GitHub
from tests.standin.world import Job, Repo

WINDOW = 60  # the runs that a comparison reads, of the base branch and of other pull requests each
REPEATS = 7


def warm(bot: Bot, jobs: list[Job], window: int = WINDOW) -> Repo:
    repo = bot.github.install().repo()
    feed(bot, github_history(repo, jobs, window), batch=10)
    feed(bot, [repo.pull(fork=True).run(jobs, hours_ago=6 + age) for age in reversed(range(window))], batch=10)
    return repo


def one_report(bot: Bot, repo: Repo, jobs: list[Job]) -> float:
    pull = repo.pull(fork=True)
    seconds = time_to_comment(bot, pull.run(broken(jobs)))
    bot.settle()
    assert report(pull).counts == (len(jobs), 1, 0), report(pull).counts
    return seconds


def charged(github: GitHub) -> int:
    return sum(seen.status != 304 and " /app" not in seen.line for seen in github.seen)


def bill(github: GitHub) -> bool:
    jobs = matrix()
    with servers(github) as [bot], yardstick(github, "plain") as plain:
        repo = warm(bot, jobs)
        for run in repo.runs[:WINDOW]:
            plain.send(run)
        github.latency = 0.1
        ours, theirs, requests = [], [], []
        for _ in range(REPEATS):
            ours.append(one_report(bot, repo, jobs))
            requests.append(charged(github))
            theirs.append(time_to_comment(plain, repo.pull(fork=True).run(broken(jobs))))
        plain_requests, github.latency = charged(github), 0

        github.seen.clear()
        bot.handle(repo.run(jobs, hours_ago=1))
        show("Requests for a push to the base branch", str(charged(github)))
        first = github.install().repo()
        github_history(first, jobs, 20)
        for age in range(20):
            first.pull(fork=True).run(jobs, hours_ago=6 + age)
        github.seen.clear()
        bot.handle(first.pull(fork=True).run(broken(jobs)))
        show("Requests for the first report of a workflow, with its backfill", str(charged(github)))
    ratio = statistics.median(theirs) / statistics.median(ours)
    timing = (
        f"{ratio:.1f}× faster than the plain bot ({statistics.median(ours):.2f} s, {statistics.median(theirs):.2f} s)"
    )
    return all(
        [
            show("Requests for a report", f"{max(requests)}; the plain bot's {plain_requests}", max(requests) <= 8),
            show("Webhook to comment at 100 ms latency", timing, ratio >= 5),
        ]
    )


def add_older_copies(bot: Bot, repo: Repo, copies: int) -> None:
    scope = Scope(repo.installation.id, repo.id)
    with contextlib.closing(Database(bot.database)) as database, database.transaction() as connection:
        for run in runs.load(connection, scope, [run.id for run in repo.runs]).values():
            for copy in range(1, copies + 1):
                age = timedelta(days=20 * copy)
                branch = f"{run.branch}-{copy}" if run.fork else run.branch
                older = dict(
                    id=run.id + copy * 10**12, branch=branch, started=run.started - age, finished=run.finished - age
                )
                runs.save(connection, scope, replace(run, **older))


def used_bytes(bot: Bot) -> int:
    [[pages]], [[free]], [[size]] = (
        sql(bot.database, f"pragma {n}") for n in ("page_count", "freelist_count", "page_size")
    )
    return (pages - free) * size


def scale(github: GitHub) -> bool:
    jobs, many_jobs = matrix(), matrix(10)
    with servers(github) as [usual], servers(github) as [long], servers(github) as [wide]:
        cases = [
            (usual, warm(usual, jobs), jobs),
            (long, warm(long, jobs), jobs),
            (wide, warm(wide, many_jobs), many_jobs),
        ]
        before = used_bytes(long)
        add_older_copies(long, cases[1][1], 9)
        show("SQLite size for each 60-job run", f"{(used_bytes(long) - before) / (9 * 2 * WINDOW) / 1000:.1f} kB")
        rounds = [[one_report(*case) for case in cases] for _ in range(REPEATS)]
    base, longer, wider = map(statistics.median, zip(*rounds, strict=True))
    return all(
        [
            show(
                "Time to report, 10× the history",
                f"{longer / base:.2f}× ({longer:.2f} s, {base:.2f} s)",
                longer <= 1.5 * base,
            ),
            show("Time to report, 10× the jobs", f"{wider / base:.1f}× ({wider:.2f} s)", wider <= 12 * base),
        ]
    )
