"""Runs `compare` and `backtest` in this process, as a user with a token for the stand-in."""

import json
import re
import sys
from dataclasses import dataclass

import pytest

from bot.cli import main

TOKEN = "a-users-token"


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    @property
    def words(self):
        """The output, however it was wrapped and aligned."""
        return " ".join(self.out.split())

    @property
    def failure(self):
        """The one line of a command that failed."""
        assert (self.status, self.out) == (2, "")
        [line] = self.err.splitlines()
        return line


class Terminal:
    def __init__(self, monkeypatch, capsys, folder):
        self.monkeypatch, self.capsys, self.cache = monkeypatch, capsys, folder / "cache" / "ci-compare"
        monkeypatch.chdir(folder)
        self.export(GH_TOKEN=None, GITHUB_TOKEN=None, FORCE_COLOR=None, TTY_COMPATIBLE=None, COLUMNS="80")
        self.export(XDG_CACHE_HOME=str(self.cache.parent), NO_PROXY="127.0.0.1", no_proxy="127.0.0.1")
        self.export(CI_COMPARE_GITHUB_API_URL="http://127.0.0.1:1")

    def export(self, **variables):
        for name, value in variables.items():
            self.monkeypatch.delenv(name, raising=False) if value is None else self.monkeypatch.setenv(name, value)

    def sign_in(self, github):
        """A repository that the user may read."""
        github.tokens[TOKEN] = github.install()
        self.export(GH_TOKEN=TOKEN, CI_COMPARE_GITHUB_API_URL=github.url)
        return github.tokens[TOKEN].repo()

    def __call__(self, *arguments):
        self.monkeypatch.setattr(sys, "argv", ["ci-compare", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return Result(ended.value.code, *self.capsys.readouterr())


def fetched_runs(github):
    """The id of each run whose jobs were asked for, as often as they were."""
    return [int(found[1]) for seen in github.seen if (found := re.search(r"/runs/(\d+)/.*jobs$", seen.line))]


def writes(github):
    return [seen.line for seen in github.seen if not seen.line.startswith(("GET ", "POST /graphql"))]
