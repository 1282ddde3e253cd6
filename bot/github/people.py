"""What GitHub shows to a person, and whether the App is installed where they look."""

import math
from collections.abc import Awaitable, Callable
from datetime import datetime

from pydantic import AliasPath, BaseModel, Field

from bot.github.accounts import Repository, by_name
from bot.github.client import Client, gather_or_cancel
from bot.github.errors import NotFound

PER_PAGE = 100
PAGES_AT_ONCE = 16


class Installation(BaseModel):
    id: int
    owner: str = Field("", validation_alias=AliasPath("account", "login"))  # an enterprise has no login
    suspended_at: datetime | None = None

    def is_for(self, owner: str) -> bool:
        """An empty name stands for any owner."""
        return owner.lower() in ("", self.owner.lower())


class _Page(BaseModel):
    repositories: list[Repository]
    total_count: int | None = None


class _App(BaseModel):
    html_url: str


async def list_installations(person: Client) -> list[Installation]:
    """GitHub refuses any token that is not from signing in through an App."""
    return [one async for one in person.each(Installation, "/user/installations?per_page=100", "installations")]


async def list_repositories(person: Client, installation: Installation | None) -> list[Repository]:
    """Those that the person has been given access to, which leaves out other people's public ones."""

    async def read_page(number: int) -> _Page:
        query = dict(per_page=PER_PAGE, page=number)
        if not installation:
            return _Page(repositories=await person.get(list[Repository], "/user/repos{?per_page,page}", **query))
        path = "/user/installations/{id}/repositories{?per_page,page}"
        return await person.get(_Page, path, id=installation.id, **query)

    return [repository for page in await _read_pages(read_page) for repository in page.repositories]


async def _read_pages(read_page: Callable[[int], Awaitable[_Page]]) -> list[_Page]:
    """Several at a time, since each takes GitHub a second or so. Without a total, the number read doubles."""
    pages = [await read_page(1)]
    while len(pages[-1].repositories) == PER_PAGE:
        read, total = len(pages), pages[-1].total_count
        last = read + min(read, PAGES_AT_ONCE) if total is None else math.ceil(total / PER_PAGE)
        if last <= read:
            break
        pages += await gather_or_cancel(*map(read_page, range(read + 1, last + 1)))
    return pages


async def is_installed(app: Client, owner: str, name: str) -> bool:
    """On the repository; without a name, on the owner; without either, anywhere. Asked as the App."""
    if not name:
        return any([one.is_for(owner) async for one in app.each(Installation, "/app/installations?per_page=100")])
    try:
        await app.get(Installation, by_name(app, owner, name).path + "/installation")
    except NotFound:
        return False
    return True


async def fetch_install_url(app: Client) -> str:
    return f"{(await app.get(_App, '/app')).html_url}/installations/new"
