"""Runs the real server, and reads what it left on the stand-in."""

import contextlib
import json
import os
import re
import subprocess
import sys
import time
import urllib.error
import urllib.request
from dataclasses import dataclass
from pathlib import Path

import pytest
import sqlalchemy as sa

from tests.postgres import free_port
from tests.standin.server import PEM, SECRET, Delivery
from tests.standin.world import APP_ID, BOT_LOGIN, Comment, Run

PROGRAM = str(Path(sys.executable).with_name("ci-compare"))
LOOPBACK = urllib.request.build_opener(urllib.request.ProxyHandler({}))

# For behaviour in which the database plays no part of its own.
on_sqlite_only = pytest.mark.parametrize("backend", ["sqlite"])


def wait_for(condition, what, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.15)
    return result


def environment(**settings):
    """Ours alone: whatever the developer has set for a real App stays out."""
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith(("CI_COMPARE_", "GH_", "GITHUB_"))
    }
    given = {f"CI_COMPARE_{name}": str(value) for name, value in settings.items() if value is not None}
    return inherited | {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"} | given


def sql(url, statement, **values):
    engine = sa.create_engine(url.replace("postgresql:", "postgresql+psycopg:"), poolclass=sa.NullPool)
    with engine.begin() as connection:
        result = connection.execute(sa.text(statement), values)
        return result.all() if result.returns_rows else None


class Bot:
    """One `ci-compare serve` process."""

    command = (PROGRAM,)

    def __init__(self, github, folder, database, **settings):
        port = free_port()
        self.github, self.folder, self.database, self.process = github, folder, database, None
        self.url = f"http://127.0.0.1:{port}"
        self.hook, self.log = f"{self.url}/webhook", folder / f"bot-{port}.log"
        self.settings = dict(APP_ID=APP_ID, PRIVATE_KEY=PEM, WEBHOOK_SECRET=SECRET, GITHUB_API_URL=github.url)
        self.settings |= dict(DATABASE_URL=database, PORT=port) | settings

    def launch(self):
        self.github.hook_url = self.hook
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [*self.command, "serve"], env=environment(**self.settings), cwd=self.folder, stdout=log, stderr=log
            )
        return self

    def ready(self):
        wait_for(lambda: self.process.poll() is not None or self.get("/readyz"), "/readyz")
        assert self.process.poll() is None, f"the bot exited while starting:\n{self.log.read_text()}"
        return self

    def start(self):
        return self.launch().ready()

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def run(self, *arguments):
        """Another command of the program, with this server's settings."""
        env = environment(**self.settings)
        return subprocess.run(
            [PROGRAM, *arguments], env=env, cwd=self.folder, capture_output=True, text=True, timeout=90
        )

    def get(self, path):
        with contextlib.suppress(OSError), LOOPBACK.open(self.url + path, timeout=10) as response:
            return response.read().decode()
        return None

    def api(self, path, token):
        """The status and JSON of a request to the bot's own API."""
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        try:
            response = LOOPBACK.open(urllib.request.Request(f"{self.url}/api{path}", headers=headers), timeout=60)
        except urllib.error.HTTPError as refusal:
            response = refusal
        with response:
            return response.status, json.load(response)

    def query(self, repo, path):
        """What the API tells a maintainer about the repository."""
        status, answer = self.api(f"/repos/{repo.full_name}/{path}", self.github.sign_in("maintainer"))
        assert status == 200, answer
        return answer

    def metric(self, name):
        found = re.findall(rf"^ci_compare_{name}(?:\{{.*\}})? (\S+)", self.get("/metrics") or "", re.M)
        return sum(map(float, found)) if found else None

    def settle(self, seconds=90):
        wait_for(lambda: self.metric("tasks_pending") == 0, "the bot to finish its work", seconds)

    def send(self, *events):
        make = {Run: self.github.finished, Comment: self.github.commented, Delivery: lambda delivery: delivery}
        return self.github.send(*(make[type(event)](event) for event in events), urls=[self.hook])

    def handle(self, *events):
        """Deliver the events together, and wait until the bot has nothing left to do."""
        sent = self.send(*events)
        assert all(delivery.accepted for delivery in sent), [delivery.status for delivery in sent]
        self.settle()

    def ask(self, pull, text, author="maintainer"):
        command = pull.comment(author, text)
        self.handle(command)
        return command

    def rows(self, table, repo):
        return sql(self.database, f"select count(*) from {table} where repository = :id", id=repo.id)[0][0]


@dataclass
class Written:
    comment: Comment
    marker: dict
    text: str

    @property
    def counts(self):
        return self.marker["slow"], self.marker["errors"], self.marker["artifacts"]

    @property
    def slow(self):
        return self.marker["slow"]


def written(pull):
    found = []
    for comment in pull.comments:
        if comment.author == BOT_LOGIN:
            marker, text = re.fullmatch(r"<!-- ci-compare (\{.*?\}) -->\n(.*)", comment.body, re.S).groups()
            found.append(Written(comment, json.loads(marker), text))
    return found


def report(pull):
    [only] = [one for one in written(pull) if "reply_to" not in one.marker]
    return only


def counts(pull):
    """Those of the report, or zeros where there is none."""
    return report(pull).counts if any("reply_to" not in one.marker for one in written(pull)) else (0, 0, 0)


def replies(command):
    return [one for one in written(command.pull) if one.marker.get("reply_to") == command.id]


def reply(command):
    [only] = replies(command)
    return only
