"""What one report costs in requests, time and disk, and how that grows with history and with jobs."""

import contextlib
import math
import statistics
from collections import defaultdict
from dataclasses import replace
from datetime import timedelta

from benchmarks.rig import (
    LATENCY,
    WINDOW,
    broken,
    creation_time,
    feed,
    matrix,
    new_pull,
    servers,
    show,
    time_to_comment,
    yardstick,
)
from bot.store import runs
from bot.store.database import Database
from bot.store.schema import Scope
from tests.builders import github_history
from tests.harness import Bot, report, sql
from tests.standin.server import GitHub
from tests.standin.world import Job, Repo

REPEATS = 5


def warm(bot: Bot, jobs: list[Job], window: int = WINDOW) -> Repo:
    repo = bot.github.install().repo()
    feed(bot, github_history(repo, jobs, window), batch=WINDOW)
    feed(bot, [new_pull(repo, fork=True).run(jobs, hours_ago=6 + age) for age in reversed(range(window))], batch=20)
    return repo


def one_report(bot: Bot, repo: Repo, jobs: list[Job], *, is_slower: bool = True) -> float:
    pull = new_pull(repo, fork=True)
    seconds = time_to_comment(bot, pull.run(broken(jobs, 2 if is_slower else 1)))
    bot.settle()
    assert report(pull).counts == (len(jobs) * is_slower, 1, 0), report(pull).counts
    return seconds


def charged(github: GitHub, until: float = math.inf) -> int:
    return sum(seen.status != 304 and " /app" not in seen.line and seen.at <= until for seen in github.seen)


def bill(github: GitHub, repeats: int = REPEATS) -> bool:
    jobs = matrix()
    with servers(github) as [bot], yardstick(github, "plain") as plain:
        repo = warm(bot, jobs)
        for run in repo.runs[:WINDOW]:
            plain.send(run)
        github.latency = LATENCY
        times, requests = defaultdict(list), defaultdict(list)
        for _ in range(repeats):
            for explains in True, False:
                times[explains].append(one_report(bot, repo, jobs, is_slower=explains))
                requests[explains].append(charged(github))
            times["plain"].append(time_to_comment(plain, new_pull(repo, fork=True).run(broken(jobs))))
        plain_requests, github.latency = charged(github), 0

        github.seen.clear()
        bot.handle(repo.run(jobs, hours_ago=1))
        push_requests = charged(github)
        before_comment, in_all = requests_for_first_report(bot, jobs)
    quick, explained, theirs = (statistics.median(times[kind]) for kind in (False, True, "plain"))
    speed = f"{theirs / quick:.1f}× ({quick:.2f} s against {theirs:.2f} s)"
    few, more = max(requests[False]), max(requests[True])
    first_requests = f"{before_comment} before the comment, {in_all} in all"
    return all(
        [
            show("Webhook to comment, against the plain bot", speed, theirs >= 10 * quick, "≥ 10× as fast"),
            show("The same with a slowdown to explain", f"{theirs / explained:.1f}× ({explained:.2f} s)"),
            show("Requests for a comment", f"{few}; the plain bot needs {plain_requests}", few <= 6, "≤ 6"),
            show("The same with a slowdown to explain", str(more)),
            show("Requests for a repository's first comment", first_requests, before_comment <= 60, "≤ 60 before it"),
            show("Requests for a push to the base branch", str(push_requests)),
        ]
    )


def requests_for_first_report(bot: Bot, jobs: list[Job]) -> tuple[int, int]:
    """Up to the comment's creation, and in all. GitHub has a full history, of which the bot has heard nothing."""
    github = bot.github
    repo = github.install().repo()
    github_history(repo, jobs, WINDOW)
    for age in range(WINDOW):
        new_pull(repo, fork=True).run(jobs, hours_ago=6 + age)
    github.seen.clear()
    pull = new_pull(repo, fork=True)
    bot.handle(pull.run(broken(jobs)))
    assert report(pull).counts == (len(jobs), 1, 0), report(pull).counts
    return charged(github, until=creation_time(github, repo)), charged(github)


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
    history = f"{longer / base:.2f}× ({longer:.2f} s against {base:.2f} s)"
    return all(
        [
            show("Time to comment with 10× the stored history", history, longer <= 1.5 * base, "≤ 1.5×"),
            show(
                "Time to comment with 10× the jobs", f"{wider / base:.1f}× ({wider:.2f} s)", wider <= 12 * base, "≤ 12×"
            ),
        ]
    )
