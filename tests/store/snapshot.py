"""Filled databases of each released schema. `python -m tests.store.snapshot` adds the current one's."""

import contextlib
import gzip
import re
import sqlite3
import subprocess
import tempfile
from pathlib import Path

import psycopg

from tests import postgres
from tests.builders import github_history, github_jobs
from tests.harness import Bot, sql, wait_for
from tests.standin.server import GitHub
from tests.standin.world import Artifact, Installation, Job, Pull, Repo

FOLDER = Path(__file__).parents[1] / "data" / "stored"


def world(github):
    """The same ids every time. Pull request 1 has an accepted finding, and 2 a report that is still queued."""
    installation = Installation("acme", id=1)
    repo = Repo("acme", "engine", installation, id=2)
    repo.pulls = [Pull(repo, n, repo, f"topic/{n}", "main", "author", sha=str(n) * 40) for n in (1, 2, 3)]
    installation.repos.append(repo)
    github.installations.append(installation)
    return repo


def fill(bot):
    github, repo = bot.github, world(bot.github)
    accepted, queued, locked = repo.pulls
    github_history(repo, github_jobs(), artifacts=[Artifact("wheel")])
    noisy = Job("check", 60, errors=["no such thing"] * 3, warnings=["old"], steps={"Set up": 20, "Check": 40})
    locked.locked = True
    bot.handle(
        accepted.run([*github_jobs(build=2), noisy], artifacts=[Artifact("wheel")]), locked.run(github_jobs(docs=3))
    )
    bot.ask(accepted, "/ci-compare accept")
    bot.ask(accepted, "/ci-compare mute")

    for pattern, event in [
        ("/actions/workflows/", queued.run(github_jobs(), workflow="Docs")),
        ("POST .*/comments$", queued.run(github_jobs(test=2), artifacts=[Artifact("wheel")])),
        ("/pulls/1$", accepted.comment("author", "/ci-compare main")),
        ("/permission", accepted.comment("maintainer", "/ci-compare help")),
        ("/installation/", github.repositories_removed(repo.installation, [])),
        ("/artifacts", repo.run(github_jobs())),
    ]:
        outage = github.fail(pattern, 502, times=999)
        bot.send(event)
        wait_for(lambda outage=outage: outage.hits, f"a task to fail at {pattern}")
    bot.kill()


def dump(url):
    if url.startswith("sqlite"):
        with contextlib.closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as connection:
            return "\n".join(connection.iterdump())
    command = [postgres.programs() / "pg_dump", "--inserts", "--no-owner", url]
    text = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return re.sub(r"^(\\|--|SET ).*\n", "", text, flags=re.M)


def restore(path, url):
    script = gzip.decompress(path.read_bytes()).decode()
    if url.startswith("sqlite"):
        with contextlib.closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as connection:
            connection.executescript(script)
    else:
        with psycopg.connect(url) as connection:
            connection.execute(f"SET check_function_bodies = false; {script}")


def main():
    with tempfile.TemporaryDirectory() as folder, postgres.server() as server, postgres.database(server) as other:
        for backend, url in (("sqlite", f"sqlite:///{folder}/bot.db"), ("postgresql", other)):
            with contextlib.closing(GitHub()) as github:
                bot = Bot(github, Path(folder), url)
                try:
                    fill(bot.start())
                finally:
                    bot.kill()
            [[revision]] = sql(url, "select version_num from ci_compare_version")
            with (FOLDER / f"{revision}-{backend}.sql.gz").open("xb") as file:  # a released one never changes
                file.write(gzip.compress(dump(url).encode(), mtime=0))


if __name__ == "__main__":
    main()
