"""What GitHub shows to a person, asked with that person's token."""

from pydantic import BaseModel

from bot.github.accounts import Repository
from bot.github.client import Client
from bot.github.errors import Refused


class _Installation(BaseModel):
    id: int


async def list_repositories(person: Client) -> list[Repository]:
    """Those that the person has been given access to, which leaves out other people's public ones."""
    try:
        listed = person.each(_Installation, "/user/installations?per_page=100", "installations")
        installations = [installation.id async for installation in listed]
    except Refused:  # only a token from signing in through an App may ask that
        return [repository async for repository in person.each(Repository, "/user/repos?per_page=100")]
    found = []
    for id in installations:
        path = "/user/installations/{id}/repositories?per_page=100"
        try:
            found += [repository async for repository in person.each(Repository, path, "repositories", id=id)]
        except Refused:  # suspended, or behind a single sign-on that the token lacks
            continue
    return found
