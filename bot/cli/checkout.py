"""Which repository and branch the current folder is a checkout of, as git tells it."""

import re
import subprocess
from dataclasses import dataclass, replace

from bot.cli import address
from bot.cli.address import Address
from bot.failure import Failure

PREFERRED_REMOTES = ("upstream", "github", "origin")  # as for `gh`: pull requests live upstream of a fork

_REMOTE = re.compile(r"(?:\w[\w+]*://)?(?:[^/]*@)?(?:ssh\.)?(?P<host>[\w.-]+)(?::\d+(?=/[^/]+/))?[:/](?P<path>.+)")
_PULL_REF = re.compile(r"refs/pull/(\d{1,9})/head")


@dataclass(frozen=True, slots=True)
class Checkout:
    repository: Address  # with a pull request, if `gh pr checkout` noted one
    owner: str  # of the repository that the branch is pushed to
    branches: list[str]  # its name here, then the one that it tracks. Empty on a detached HEAD
    commit: str


def read_checkout() -> Checkout:
    remotes = {name: found for name in _git("remote").split() if (found := _parse(_git("remote", "get-url", name)))}
    if not remotes:
        raise Failure("this folder is no checkout of a repository on GitHub; give a pull request's URL")
    repository = remotes[next((name for name in PREFERRED_REMOTES if name in remotes), min(remotes))]
    branch = _git("branch", "--show-current")
    tracked = _git("config", f"branch.{branch}.merge")
    if pull := _PULL_REF.fullmatch(tracked):
        repository = replace(repository, pull=int(pull[1]))
    keys = (f"branch.{branch}.pushRemote", "remote.pushDefault", f"branch.{branch}.remote")
    remote = next(filter(None, (_git("config", key) for key in keys)), "origin")
    branches = [name for name in dict.fromkeys([branch, tracked.removeprefix("refs/heads/")]) if name]
    owner = (remotes.get(remote) or _parse(remote) or repository).owner
    return Checkout(repository, owner, branches, _git("rev-parse", "--verify", "--quiet", "HEAD"))


def _parse(url: str) -> Address | None:
    """A host without a dot is an alias from SSH's settings, and says nothing about the site."""
    remote = _REMOTE.fullmatch(url)
    found = address.parse(remote["path"]) if remote else None
    return replace(found, host=remote["host"].lower()) if remote and found and "." in remote["host"] else found


def _git(*arguments: str) -> str:
    """Empty where git has no answer."""
    try:
        return subprocess.run(["git", *arguments], capture_output=True, text=True, errors="replace").stdout.strip()
    except OSError as error:
        raise Failure(f"cannot run git: {error.strerror}; give a pull request's URL") from None
