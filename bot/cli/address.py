"""Where on GitHub a command is pointed."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from bot.failure import Failure
from bot.render.text import plain, shortened

_REPOSITORY = r"(?P<owner>[\w-]+)/(?!\.\.?(?![\w.-]))(?P<name>[\w.-]+?)(?:\.git)?"
_SHORT = re.compile(rf"{_REPOSITORY}(?:#(?P<pull>\d{{1,9}}))?/?", re.ASCII)
_URL = re.compile(
    # Without a scheme, only its dot tells a host from a folder.
    r"(?:https?://|(?=[\w-]+\.))(?:www\.)?(?P<host>[\w.-]+)(?::\d+)?"
    rf"/{_REPOSITORY}"
    r"(?:/pull/(?P<pull>\d{1,9})|/actions/runs/(?P<run>\d{1,18})(?:/attempts/(?P<attempt>[1-9]\d{0,3}))?)?"
    r"(?:[/?#].*)?",
    re.ASCII | re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Address:
    """A repository, and perhaps a pull request or a run in it."""

    owner: str
    name: str
    host: str | None = None
    pull: int | None = None
    run: int | None = None
    attempt: int | None = None

    @property
    def full_name(self) -> str:
        return f"{self.owner}/{self.name}"

    def is_on(self, url: str) -> bool:
        """Whether it may be on the site that `url` is a page or the API of. One that names no host may."""
        return self.host is None or urlsplit(url).hostname in (self.host, f"www.{self.host}", f"api.{self.host}")


def parse(text: str) -> Address | None:
    if not (found := _SHORT.fullmatch(text.strip()) or _URL.fullmatch(text.strip())):
        return None
    parts = found.groupdict()
    numbers = {name: int(parts[name]) for name in ("pull", "run", "attempt") if parts.get(name)}
    return Address(parts["owner"], parts["name"], parts.get("host", "").lower() or None, **numbers)


def repository(text: str) -> Address:
    if not (address := parse(text)):
        raise Failure(f"{quoted(text)} is not OWNER/REPO or a repository's URL")
    return address


def quoted(text: str) -> str:
    """What somebody typed, fit for a one-line message. A URL loses its password."""
    return f"'{shortened(plain(re.sub('(?<=://)[^/]*@', '', text)), 200)}'"
