"""Who may see which repository's data. GitHub decides, and is asked with the person's own token."""

import asyncio
import hashlib
import re
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

import aiohttp
from cachetools import TLRUCache

from bot.failure import Failure
from bot.github.accounts import Repository, by_name, describe
from bot.github.client import Client, Token
from bot.github.errors import GitHubError, Refused, Unauthorized
from bot.github.people import list_repositories
from bot.store import repositories
from bot.store.repositories import StoredRepository
from bot.store.schema import Scope
from bot.web.admission import Reader

REMEMBERED_SECONDS = 50  # from the time of asking
REMEMBERED_REPOSITORIES = 50_000
PARALLEL_QUESTIONS = 16
TIMEOUT_SECONDS = 20

_TOKEN = re.compile(r"[!-~]{1,4000}")
_NAME = re.compile(r"(?!\.\.?$)[\w.-]{1,100}", re.ASCII)


class NotSignedIn(Failure):
    """There is no token that GitHub accepts."""


class NotVisible(Failure):
    """The repository does not exist, or GitHub does not show it to this person. Nobody may learn which."""


class GitHubUnreachable(Failure):
    """Without an answer from GitHub, nothing is shown."""


@dataclass(frozen=True)
class _Answer:
    expires: float
    repositories: Sequence[Repository] | None  # None for a token that GitHub does not accept


class Access:
    def __init__(self, session: aiohttp.ClientSession, api_url: str, reader: Reader) -> None:
        self._session, self._api_url, self._reader = session, api_url, reader
        self._slots = asyncio.Semaphore(PARALLEL_QUESTIONS)
        # Keyed by a hash of the token, so that no token outlives its request.
        self._answers: TLRUCache[tuple[bytes, str], _Answer] = TLRUCache(
            REMEMBERED_REPOSITORIES,
            ttu=lambda _key, answer, _now: answer.expires,
            getsizeof=lambda answer: min(1 + len(answer.repositories or ()), REMEMBERED_REPOSITORIES),
        )

    async def list_repositories(self, token: str | None) -> list[StoredRepository]:
        """Those of the person's repositories that the bot holds data about, by name."""
        visible = {repository.id: repository for repository in await self._ask(token, "", list_repositories)}
        stored = await self._reader.read(repositories.find, visible)
        return sorted((_as_named(stored[id], visible[id]) for id in stored), key=lambda one: one.full_name.lower())

    async def get_repository(self, token: str | None, owner: str, name: str) -> StoredRepository:
        """A name can pass to another repository, so GitHub says which one it means, and data is found by its id."""

        async def look_up(person: Client) -> list[Repository]:
            is_name = _NAME.fullmatch(owner) and _NAME.fullmatch(name)
            return [await describe(by_name(person, owner, name))] if is_name else []

        found = await self._ask(token, f"{owner}/{name}".lower(), look_up)
        if not found:
            raise NotVisible("there is no such repository, or GitHub does not show it to you")
        [repository] = found
        stored = await self._reader.read(repositories.find, [repository.id])
        nothing_stored = StoredRepository(Scope(installation=-1, repository=repository.id), "", "")
        return _as_named(stored.get(repository.id, nothing_stored), repository)

    async def _ask(
        self, token: str | None, subject: str, question: Callable[[Client], Awaitable[list[Repository]]]
    ) -> Sequence[Repository]:
        if not (token and _TOKEN.fullmatch(token)):
            raise NotSignedIn("send a GitHub token, as in `Authorization: Bearer TOKEN`")
        key = hashlib.sha256(token.encode()).digest(), subject
        if (answer := self._answers.get(key)) is None:
            expires = time.monotonic() + REMEMBERED_SECONDS
            try:
                async with asyncio.timeout(TIMEOUT_SECONDS), self._slots:
                    person = Client(self._session, self._api_url, Token(token))
                    answer = self._answers.get(key) or _Answer(
                        expires, await question(person)
                    )  # it may have come meanwhile
            except Unauthorized:
                answer = _Answer(expires, None)
            except Refused:
                answer = _Answer(expires, [])
            except (GitHubError, TimeoutError):
                raise GitHubUnreachable("GitHub cannot be asked what you may see; try again shortly") from None
            self._answers[key] = answer
        if answer.repositories is None:
            raise NotSignedIn("GitHub does not accept this token")
        return answer.repositories


def _as_named(stored: StoredRepository, now: Repository) -> StoredRepository:
    return replace(stored, full_name=now.full_name, url=now.html_url, default_branch=now.default_branch)
