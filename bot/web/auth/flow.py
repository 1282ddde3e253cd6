"""The three routes of sign-in: to GitHub, back from it, and out."""

import re
import secrets
import string
from dataclasses import dataclass, field
from urllib.parse import quote

import aiohttp
import structlog
from aiohttp import web

from bot.github import oauth
from bot.github.errors import GitHubError
from bot.settings import Settings
from bot.web.auth.cookies import EncryptedCookie
from bot.web.pages import message_response

LOGIN_PATH, LOGOUT_PATH = "/auth/login", "/auth/logout"
ATTEMPT_SECONDS = 15 * 60
SESSION_SECONDS = 8 * 3600  # as long as GitHub's user tokens last

_OWN_PAGE = re.compile(r"/(?!/|auth/)[^\\]{0,2000}")  # the length keeps the cookie within a browser's 4 KB
_REFUSALS = {
    "access_denied": "You cancelled the sign-in on GitHub.",
    oauth.BAD_CODE: "GitHub's answer has expired, or was used already.",
    oauth.BAD_CREDENTIALS: "GitHub does not accept this server's client ID and secret. Tell whoever runs it.",
    oauth.BAD_CALLBACK: "This server's address is not among the App's callback URLs. Tell whoever runs it.",
    "unverified_user_email": "GitHub wants you to verify your email address first.",
}

log = structlog.get_logger(__name__)


@dataclass(frozen=True, slots=True)
class Person:
    login: str
    token: str = field(repr=False)


@dataclass(frozen=True, slots=True)
class _Attempt:
    """What a browser carries while it is away at GitHub."""

    return_path: str
    state: str = field(default_factory=secrets.token_urlsafe)
    verifier: str = field(default_factory=secrets.token_urlsafe, repr=False)


class SignIn:
    def __init__(self, settings: Settings, session: aiohttp.ClientSession) -> None:
        assert settings.public_url
        self._origin, self._github = settings.public_url, oauth.OAuthClient.from_settings(session, settings)
        secret = self._github.client_secret + settings.webhook_secret.get_secret_value()
        secure = self._origin.startswith("https:")
        self._attempt = EncryptedCookie("ci_compare_sign_in", _Attempt, secret, secure=secure)
        self._session = EncryptedCookie("ci_compare_session", Person, secret, secure=secure)

    def find_person(self, request: web.Request) -> Person | None:
        return self._session.read(request)

    async def start(self, request: web.Request) -> web.Response:
        wanted = quote(request.query.get("next", "/"), safe=string.punctuation, errors="replace")
        attempt = _Attempt(wanted if _OWN_PAGE.fullmatch(wanted) else "/")
        response = _redirect(str(self._github.authorization_url(attempt.state, attempt.verifier)))
        self._attempt.write(response, attempt, ATTEMPT_SECONDS)
        return response

    async def finish(self, request: web.Request) -> web.Response:
        attempt, state = self._attempt.read(request), request.query.get("state", "").encode(errors="replace")
        if not attempt or not secrets.compare_digest(state, attempt.state.encode()):
            if self.find_person(request):  # the back button, or a second tab
                return _redirect(f"{self._origin}/")
            return _failure(400, "This sign-in was not started in this browser, or took too long. It needs cookies.")
        response = await self._open_session(request, attempt)
        self._attempt.clear(response)
        return response

    async def _open_session(self, request: web.Request, attempt: _Attempt) -> web.Response:
        try:
            if not (code := request.query.get("code")):
                raise oauth.CodeRefused(request.query.get("error", "no code")[:100])
            token = await self._github.redeem_code(code, attempt.verifier)
            person = Person(await self._github.fetch_login(token.access_token), token.access_token)
        except GitHubError as error:
            log.warning("sign-in failed", reason=str(error))
            if isinstance(error, oauth.CodeRefused):
                return _failure(403, _REFUSALS.get(error.reason, "GitHub refused the sign-in."), attempt.return_path)
            return _failure(502, "GitHub did not answer. Try again in a moment.", attempt.return_path)
        log.info("signed in", login=person.login)
        response = _redirect(self._origin + attempt.return_path)
        self._session.write(response, person, min(token.expires_in or SESSION_SECONDS, SESSION_SECONDS))
        return response

    async def sign_out(self, request: web.Request) -> web.Response:
        if self._is_from_another_site(request):
            return message_response(403, "Not signed out", "The request came from another site.", link=("Home", "/"))
        if person := self.find_person(request):
            try:
                await self._github.revoke_token(person.token)  # so that a copy of the cookie is of no use either
            except GitHubError as error:
                log.warning("could not revoke a token", login=person.login, reason=str(error))
        response = _redirect("/")
        self._session.clear(response)
        return response

    def _is_from_another_site(self, request: web.Request) -> bool:
        """A browser sends at least one of these headers with every POST, and no page can forge them."""
        if site := request.headers.get("Sec-Fetch-Site"):
            return site != "same-origin"
        return request.headers.get("Origin", self._origin) != self._origin


def _redirect(location: str) -> web.Response:
    return web.Response(status=303, headers={"Location": location, "Cache-Control": "no-store"})


def _failure(status: int, text: str, return_path: str = "/") -> web.Response:
    again = f"{LOGIN_PATH}?next={quote(return_path, safe='/')}"
    return message_response(status, "Not signed in", text, link=("Sign in again", again))
