"""Sign-in with GitHub: the routes to GitHub, back from it, and out."""

import asyncio
import re
import secrets
import string
from dataclasses import dataclass, field
from urllib.parse import quote, urlencode

import aiohttp
import structlog
from aiohttp import web

from bot.github import oauth
from bot.github.errors import GitHubError
from bot.settings import Settings
from bot.store.database import Database
from bot.web.admission import Reader
from bot.web.auth.encryption import Cipher, EncryptedCookie
from bot.web.auth.sessions import Person, Sessions
from bot.web.pages import HOME, message_response

__all__ = ["Person", "ask_to_sign_in", "setup", "signed_in"]

LOGIN_PATH, LOGOUT_PATH, SIGNED_OUT_PATH = "/auth/login", "/auth/logout", "/auth/signed-out"
AWAY_SECONDS = 15 * 60  # at GitHub
ANSWER_SECONDS = 8  # for all that GitHub is asked while the person waits

_OWN_PAGE = re.compile(r"/(?!/|auth/)[^\\]{0,2000}")  # the length keeps GitHub's address within any server's limit
_PURPOSE = (
    "See where your CI's time and money go, and why the bot said what it said. You see only what GitHub shows you."
)
_REFUSALS = {
    "access_denied": "You cancelled the sign-in on GitHub.",
    oauth.BAD_CODE: "GitHub's answer has expired, or was used already.",
    oauth.BAD_CREDENTIALS: "GitHub does not accept this server's client ID and secret. Tell whoever runs it.",
    oauth.BAD_CALLBACK: "This server's address is not among the App's callback URLs. Tell whoever runs it.",
    "unverified_user_email": "GitHub wants you to verify your email address first.",
}

log = structlog.get_logger(__name__)


@dataclass(frozen=True, slots=True)
class _State:
    """One tab's sign-in. It travels to GitHub and back as OAuth's `state`, so tabs cannot overwrite each other's."""

    browser: str = field(repr=False)  # a secret that is also in a cookie, which all tabs share
    return_path: str
    verifier: str = field(default_factory=secrets.token_urlsafe, repr=False)


class _SignIn:
    def __init__(self, settings: Settings, session: aiohttp.ClientSession, database: Database, reader: Reader) -> None:
        self._origin, self._github = str(settings.public_url), oauth.OAuthClient.from_settings(session, settings)
        self._browser = EncryptedCookie("ci_compare_sign_in", str, settings)
        self._states = Cipher("state", _State, settings)
        self.sessions = Sessions(settings, self._github, database, reader)

    def link(self, return_path: str, label: str = "Sign in with GitHub") -> tuple[str, str]:
        """At the public address: GitHub returns there, and a cookie set under another host name would not follow."""
        return label, f"{self._origin}{LOGIN_PATH}?{urlencode({'next': return_path}, safe='/')}"

    async def start(self, request: web.Request) -> web.Response:
        wanted = quote(request.query.get("next", "/"), safe=string.punctuation, errors="replace")
        browser = self._browser.read(request) or secrets.token_urlsafe()
        state = _State(browser, wanted if _OWN_PAGE.fullmatch(wanted) else "/")
        response = _redirect(str(self._github.authorization_url(self._states.encrypt(state), state.verifier)))
        self._browser.write(response, browser, AWAY_SECONDS)
        return response

    async def finish(self, request: web.Request) -> web.Response:
        state, before = self._states.decrypt(request.query.get("state", "")), await self.sessions.find_person(request)
        return_path = state.return_path if state else "/"
        onward = _redirect(self._origin + return_path)

        def fail(status: int, text: str) -> web.Response:
            if before:  # the back button, or another tab was quicker
                return onward
            return message_response(status, "Not signed in", text, self.link(return_path, "Sign in again"))

        if not (state and secrets.compare_digest(state.browser, self._browser.read(request) or "")):
            return fail(400, "This sign-in was not started in this browser, or took too long. It needs cookies.")
        try:
            person, seconds = await asyncio.wait_for(self._identify(request, state), ANSWER_SECONDS)
        except (GitHubError, TimeoutError) as error:
            log.warning("sign-in failed", reason=str(error) or "timed out")
            if isinstance(error, oauth.CodeRefused):
                return fail(403, _REFUSALS.get(error.reason, "GitHub refused the sign-in."))
            return fail(502, "GitHub did not answer. Try again in a moment.")
        if before and before != person:  # its cookie is replaced now, so no later sign-out would end it
            await self.sessions.end(before)
        log.info("signed in", login=person.login)
        self.sessions.start(onward, person, seconds)
        return onward

    async def _identify(self, request: web.Request, state: _State) -> tuple[Person, int | None]:
        """The person, and for how many seconds their token lasts."""
        if not (code := request.query.get("code")):
            raise oauth.CodeRefused(request.query.get("error", "no code")[:100])
        token = await self._github.redeem_code(code, state.verifier)
        return Person(await self._github.fetch_login(token.access_token), token.access_token), token.expires_in

    async def sign_out(self, request: web.Request) -> web.Response:
        if self._is_from_another_site(request):
            return message_response(403, "Not signed out", "The request came from another site.", HOME)
        response = _redirect(SIGNED_OUT_PATH)
        if (person := self.sessions.cookie.read(request)) and not await self.sessions.end(person):
            text = (
                "Neither the database nor GitHub answers, so a copy of this browser's cookie would still work. "
                "To end it for good, revoke the App in your settings on GitHub, under Applications."
            )
            response = message_response(503, "Signed out of this browser only", text, HOME)
        self.sessions.cookie.clear(response)
        response.headers["Clear-Site-Data"] = '"cache"'  # pages kept for Back, where private.js did not run
        return response

    async def confirm_sign_out(self, request: web.Request) -> web.Response:
        if await self.sessions.find_person(request):  # Back, after signing in again
            return _redirect("/")
        return message_response(200, "Signed out", "You are signed out of ci-compare, not of GitHub.", self.link("/"))

    def _is_from_another_site(self, request: web.Request) -> bool:
        """A browser sends at least one of these headers with every POST, and no page can forge them."""
        if site := request.headers.get("Sec-Fetch-Site"):
            return site != "same-origin"
        return request.headers.get("Origin", self._origin) != self._origin


_SIGN_IN = web.AppKey("sign_in", _SignIn)


def setup(
    app: web.Application, settings: Settings, session: aiohttp.ClientSession, database: Database, reader: Reader
) -> None:
    """Add the routes. Without the settings for sign-in, they name what is missing."""

    async def explain_missing(_request: web.Request) -> web.Response:
        text = f"It needs {', '.join(settings.missing_for_sign_in)}."
        return message_response(404, "Sign-in is not set up", text, HOME)

    if settings.missing_for_sign_in:
        app.router.add_route("*", "/auth/{step}", explain_missing)
        return
    sign_in = app[_SIGN_IN] = _SignIn(settings, session, database, reader)
    app.router.add_get(LOGIN_PATH, sign_in.start)
    app.router.add_get(oauth.CALLBACK_PATH, sign_in.finish, allow_head=False)
    app.router.add_post(LOGOUT_PATH, sign_in.sign_out)
    app.router.add_get(SIGNED_OUT_PATH, sign_in.confirm_sign_out)


async def signed_in(request: web.Request) -> Person | None:
    """Whose session the request belongs to. GitHub is not asked, and may have revoked the token since."""
    sign_in = request.config_dict.get(_SIGN_IN)
    return await sign_in.sessions.find_person(request) if sign_in else None


def ask_to_sign_in(request: web.Request) -> web.Response:
    """In place of the page that was asked for, to which it leads back."""
    sign_in = request.config_dict[_SIGN_IN]
    title, text = "Sign in", _PURPOSE
    if sign_in.sessions.cookie.is_sent(request):
        title, text = "Session expired", "Sign in again to go on with this page."
    return message_response(200 if request.path == "/" else 401, title, text, sign_in.link(request.path_qs))


def _redirect(location: str) -> web.Response:
    return web.Response(status=303, headers={"Location": location, "Cache-Control": "no-store"})
