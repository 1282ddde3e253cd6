"""A session is an encrypted cookie that holds a person's token. It ends when it expires, or when they sign out."""

import asyncio
import contextlib
import hashlib
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import structlog
from aiohttp import web

from bot.github.errors import GitHubError
from bot.github.oauth import OAuthClient
from bot.settings import Settings
from bot.store.database import Database, DatabaseError
from bot.tasks.context import Services
from bot.tasks.feature import Feature
from bot.web.admission import Reader
from bot.web.auth import store
from bot.web.auth.encryption import Cipher, EncryptedCookie

SESSION_SECONDS = 8 * 3600  # as long as GitHub's user tokens last
COOKIE_SECONDS = 7 * 24 * 3600  # it outlasts the session, so that a page can say "session expired"
SIGN_OUTS_KEPT = timedelta(seconds=2 * SESSION_SECONDS)  # past the cookie's expiry on any replica's clock
FIRST_REVOCATION_SECONDS = 2  # the person waits for this try

feature = Feature()
log = structlog.get_logger(__name__)


@dataclass(frozen=True, slots=True)
class Person:
    login: str
    token: str = field(repr=False)

    @property
    def session(self) -> str:
        return hashlib.sha256(self.token.encode()).hexdigest()


class Sessions:
    def __init__(self, settings: Settings, github: OAuthClient, database: Database, reader: Reader) -> None:
        self._github, self._database, self._reader = github, database, reader
        self._tokens = _token_cipher(settings)
        self.cookie = EncryptedCookie("ci_compare_session", Person, settings)

    async def find_person(self, request: web.Request) -> Person | None:
        """The database is asked each time, so a sign-out holds on every replica at once."""
        person = self.cookie.read(request)
        return person if person and not await self._reader.read(store.is_signed_out, person.session) else None

    def start(self, response: web.Response, person: Person, token_seconds: int | None) -> None:
        seconds = min(token_seconds or SESSION_SECONDS, SESSION_SECONDS)
        self.cookie.write(response, person, seconds, kept_seconds=COOKIE_SECONDS)

    async def end(self, person: Person) -> bool:
        """False if neither the database nor GitHub could be told, so that a copy of the cookie would still work."""
        ended = False
        revocation = store.Revocation(person.session, self._tokens.encrypt(person.token))
        with contextlib.suppress(DatabaseError):
            forget_before = datetime.now(UTC) - SIGN_OUTS_KEPT
            await self._database.write(store.record_sign_out, revocation, forget_before=forget_before)
            ended = True
        with contextlib.suppress(GitHubError, TimeoutError, DatabaseError):  # `retry_revocations` takes over
            await asyncio.wait_for(self._github.revoke_token(person.token), FIRST_REVOCATION_SECONDS)
            ended = True
            await self._database.write(store.finish_revocation, person.session)
        log.info("signed out" if ended else "sign-out not recorded", login=person.login)
        return ended


@feature.every(3)
async def retry_revocations(services: Services) -> None:
    settings, database = services.settings, services.database
    if settings.missing_for_sign_in or not await database.read(store.any_revocation_due):
        return
    github = OAuthClient.from_settings(services.app.client.session, settings)
    while revocation := await database.write(store.claim_revocation):
        if token := _token_cipher(settings).decrypt(revocation.encrypted_token):  # None once a secret is replaced
            await github.revoke_token(token)
        await database.write(store.finish_revocation, revocation.session)


def _token_cipher(settings: Settings) -> Cipher[str]:
    return Cipher("token to revoke", str, settings)
