"""Each release's own server, taken from git, to test upgrades against."""

import io
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from tests.harness import Bot

COMMITS = {"0001": "7d84d65", "0004": "9059d61"}  # by the schema that each writes


def unpack(commit, folder):
    archive = subprocess.run(["git", "archive", commit, "bot"], cwd=Path(__file__).parents[1], capture_output=True)
    if archive.returncode:
        pytest.skip(f"this checkout lacks commit {commit}; `git fetch --unshallow` gets it")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder


def run_as_release(bot: Bot, source):
    """Make the server, which has not started yet, run the release's code on today's libraries."""
    bot.command = (
        sys.executable,
        "-c",
        f"import sys; sys.path.insert(0, {str(source)!r}); import bot.cli; bot.cli.main()",
    )
    return bot
