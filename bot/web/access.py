"""Who may see which repository's data. GitHub decides, and is asked with the person's own token."""

import asyncio
import contextlib
import hashlib
import re
from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import dataclass, replace

from cachetools import TTLCache

from bot.failure import Failure
from bot.github import people
from bot.github.accounts import Repository, by_name, describe
from bot.github.client import Client, Token
from bot.github.errors import GitHubError, NotFound, Refused, Unauthorized
from bot.github.people import Installation
from bot.store import repositories
from bot.store.repositories import StoredRepository
from bot.store.schema import Scope
from bot.web.admission import Reader

REMEMBERED_SECONDS = 50
REMEMBERED_REPOSITORIES = 50_000
PARALLEL_QUESTIONS = 16
QUESTION_SECONDS = 20
# A listing goes on after its request has stopped waiting, for the next request to find.
LISTING_WAIT_SECONDS, LISTING_SECONDS = 20, 300
NO_INSTALLATION = -1  # in the scope of a repository that nothing is stored about

_TOKEN = re.compile(r"[!-~]{1,4000}")
_NAME = re.compile(r"(?!\.\.?$)[\w.-]{1,100}", re.ASCII)

# A hash of the token, so that none is remembered; and a repository's name, an installation's id, or None for all.
_Key = tuple[bytes, str | int | None]


class NotSignedIn(Failure):
    """There is no token that GitHub accepts."""


class NotVisible(Failure):
    """The repository does not exist, or GitHub does not show it to this person. Nobody may learn which."""


class GitHubUnreachable(Failure):
    """Without an answer from GitHub, nothing is shown."""


class StillListing(GitHubUnreachable):
    pass


@dataclass(frozen=True, slots=True)
class Unlisted:
    """Repositories that GitHub refused to list."""

    owner: str | None  # None if it listed nobody's
    reason: str  # with the remedy


@dataclass(frozen=True, slots=True)
class Listing:
    repositories: Sequence[StoredRepository]  # those that the bot holds data about, by name
    has_access: bool  # to any repository, with data or without
    unlisted: Sequence[Unlisted] = ()


class Access:
    def __init__(self, app: Client, api_url: str, reader: Reader) -> None:
        self._app, self._api_url, self._reader = app, api_url, reader
        # Apart, so that long listings cannot hold up the quick questions.
        self._question_slots, self._listing_slots = (asyncio.Semaphore(PARALLEL_QUESTIONS) for _ in range(2))
        self._listings: dict[_Key, asyncio.Task[Sequence[Repository]]] = {}  # under way
        self._rejected: TTLCache[bytes, bool] = TTLCache(10_000, REMEMBERED_SECONDS)
        self._answers: TTLCache[_Key, Sequence[Repository]] = TTLCache(
            REMEMBERED_REPOSITORIES,
            REMEMBERED_SECONDS,
            getsizeof=lambda found: min(1 + len(found), REMEMBERED_REPOSITORIES),
        )

    async def get_repository(self, token: str, owner: str, name: str) -> StoredRepository:
        """A name can pass to another repository, so GitHub says which one it means, and data is found by its id."""
        with self._asking_with(token) as (person, token_hash):
            key = token_hash, f"{owner}/{name}".lower()
            if (found := self._answers.get(key)) is None and _NAME.fullmatch(owner) and _NAME.fullmatch(name):
                try:
                    async with self._quick_question():
                        found = self._answers.get(key) or [await describe(by_name(person, owner, name))]
                    self._answers.setdefault(key, found)
                except NotFound:
                    self._answers[key] = []
                except Refused:  # not remembered, since the person can mend it, as under single sign-on
                    pass
        if not found:
            raise NotVisible("there is no such repository, or GitHub does not show it to you")
        [repository] = found
        stored = await self._reader.read(repositories.find, [repository.id])
        nothing_stored = StoredRepository(Scope(NO_INSTALLATION, repository.id), "", "")
        return _as_named(stored.get(repository.id, nothing_stored), repository)

    async def check_token(self, token: str) -> None:
        with self._asking_with(token) as (person, token_hash), contextlib.suppress(Refused):  # an App's is no person's
            if (token_hash, "") not in self._answers:
                async with self._quick_question():
                    await person.get(object, "/user")
                self._answers[token_hash, ""] = []

    async def list_repositories(self, token: str) -> Sequence[StoredRepository]:
        return (await self.list_visible(token)).repositories

    async def list_visible(self, token: str, owner: str = "") -> Listing:
        """The person's repositories, or those of one owner."""
        found: list[Repository] = []
        unlisted = []
        with self._asking_with(token) as (person, token_hash):
            installations: Sequence[Installation | None]
            try:
                async with self._quick_question():  # never remembered, so that a new installation shows at once
                    installations = [one for one in await people.list_installations(person) if one.is_for(owner)]
            except Refused:  # a personal token, which has one list for all owners
                installations = [None]
            listings = asyncio.gather(
                *(self._list(person, token_hash, one) for one in installations), return_exceptions=True
            )
            try:
                answers = await asyncio.wait_for(listings, LISTING_WAIT_SECONDS)
            except TimeoutError:
                raise StillListing("GitHub is still listing your repositories; try again shortly") from None
            for installation, answer in zip(installations, answers, strict=True):
                if isinstance(answer, Refused):
                    unlisted.append(_explain_refusal(installation))
                elif isinstance(answer, BaseException):
                    raise answer
                else:
                    found += answer
        visible = {one.id: one for one in found if owner.lower() in ("", one.owner.lower())}
        stored = await self._reader.read(repositories.find, visible)
        named = sorted((_as_named(stored[id], visible[id]) for id in stored), key=lambda one: one.full_name.lower())
        return Listing(named, bool(visible), unlisted)

    async def find_install_url(self, owner: str, name: str) -> str | None:
        """Where to install the App, or None if it is installed. Name only a repository that the person may see."""
        try:
            async with self._quick_question():
                is_installed = await people.is_installed(self._app, owner, name)
                return None if is_installed else await people.fetch_install_url(self._app)
        except (GitHubError, TimeoutError):
            raise GitHubUnreachable("GitHub cannot be asked where the App is installed") from None

    async def close(self) -> None:
        for listing in self._listings.values():
            listing.cancel()

    async def _list(self, person: Client, token_hash: bytes, installation: Installation | None) -> Sequence[Repository]:
        """Requests that come while it is under way share one listing. A refusal is not remembered."""
        key = token_hash, installation.id if installation else None

        async def fetch() -> Sequence[Repository]:
            try:
                async with asyncio.timeout(LISTING_SECONDS), self._listing_slots:
                    found = self._answers[key] = await people.list_repositories(person, installation)
                    return found
            finally:
                del self._listings[key]

        if (known := self._answers.get(key)) is not None:
            return known
        if key not in self._listings:
            self._listings[key] = asyncio.create_task(fetch())
            # Its failure is no news for the log if nobody waits for it any more.
            self._listings[key].add_done_callback(lambda done: done.cancelled() or done.exception())
        return await asyncio.shield(self._listings[key])

    @contextlib.contextmanager
    def _asking_with(self, token: str) -> Iterator[tuple[Client, bytes]]:
        if not _TOKEN.fullmatch(token):
            raise NotSignedIn("send a GitHub token, as in `Authorization: Bearer TOKEN`")
        token_hash, rejection = hashlib.sha256(token.encode()).digest(), "GitHub does not accept this token"
        if token_hash in self._rejected:
            raise NotSignedIn(rejection)
        try:
            yield Client(self._app.session, self._api_url, Token(token)), token_hash
        except Unauthorized:
            self._rejected[token_hash] = True
            raise NotSignedIn(rejection) from None
        except (GitHubError, TimeoutError):
            raise GitHubUnreachable("GitHub cannot be asked what you may see; try again shortly") from None

    @contextlib.asynccontextmanager
    async def _quick_question(self) -> AsyncIterator[None]:
        async with asyncio.timeout(QUESTION_SECONDS), self._question_slots:
            yield


def _explain_refusal(installation: Installation | None) -> Unlisted:
    if not installation:
        return Unlisted(None, "GitHub refused to list your repositories. Use a person's token, not an App's.")
    owner = installation.owner
    remedy = (
        "The App is suspended there, and an owner can unsuspend it."
        if installation.suspended_at
        else f"If {owner} uses SAML single sign-on, sign in to it on GitHub, and then sign out and in again here. "
        "If it has an IP allow list, an owner must add this server's address."
    )
    return Unlisted(owner, f"The repositories of {owner} are left out, because GitHub refused to list them. {remedy}")


def _as_named(stored: StoredRepository, now: Repository) -> StoredRepository:
    return replace(stored, full_name=now.full_name, url=now.html_url, default_branch=now.default_branch)
