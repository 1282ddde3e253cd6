"""Users and repositories, and the little that the bot asks about them."""

import base64
from urllib.parse import quote

from pydantic import BaseModel, RootModel

from bot.github.client import Client, RepositoryClient
from bot.github.errors import NotFound


class User(BaseModel):
    login: str
    type: str = "User"

    @property
    def is_bot(self) -> bool:
        return self.type == "Bot"


class RepositoryName(BaseModel):
    """As much of a repository as a run embeds."""

    id: int
    full_name: str

    @property
    def owner(self) -> str:
        return self.full_name.partition("/")[0]


class Repository(RepositoryName):
    default_branch: str
    html_url: str


class _Permission(BaseModel):
    permission: str


class _Entry(BaseModel):
    type: str
    size: int = 0
    content: str = ""


_FileOrFolder = RootModel[_Entry | list[object]]


def by_id(client: Client, repository: int) -> RepositoryClient:
    return RepositoryClient(client, f"/repositories/{repository}")


def by_name(client: Client, owner: str, name: str) -> RepositoryClient:
    return RepositoryClient(client, f"/repos/{quote(owner, safe='')}/{quote(name, safe='')}")


async def describe(repo: RepositoryClient) -> Repository:
    return await repo.client.get(Repository, repo.path)


async def may_write(repo: RepositoryClient, login: str) -> bool:
    try:
        found = await repo.client.get(_Permission, repo.path + "/collaborators/{login}/permission", login=login)
    except NotFound:
        return False
    return found.permission in ("admin", "maintain", "write")


async def read_file(repo: RepositoryClient, path: str, *, limit: int, expected: bool = False) -> bytes | None:
    """A file on the default branch, if there is one. One over `limit` comes back one byte longer than that."""
    client = repo.client if expected else repo.client.expecting_not_found()
    try:
        entry = (await client.get(_FileOrFolder, repo.path + "/contents/{+path}", path=path)).root
    except NotFound:
        return None
    if not isinstance(entry, _Entry) or entry.type != "file":
        return None
    # GitHub leaves out the content of large files.
    return bytes(limit + 1) if entry.size > limit else base64.b64decode(entry.content)
