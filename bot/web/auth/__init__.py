"""Sign-in with GitHub. A person's token lives in their encrypted cookie, and nowhere on the server."""

import aiohttp
from aiohttp import web

from bot.github.oauth import CALLBACK_PATH
from bot.settings import Settings
from bot.web.auth.flow import LOGIN_PATH, LOGOUT_PATH, Person, SignIn
from bot.web.pages import message_response

__all__ = ["Person", "setup", "signed_in"]

_SIGN_IN = web.AppKey("sign_in", SignIn)


def setup(app: web.Application, settings: Settings, session: aiohttp.ClientSession) -> None:
    """Add the routes. Without the settings for sign-in, they name what is missing."""

    async def explain_missing(request: web.Request) -> web.Response:
        return message_response(404, "Sign-in is not set up", f"It needs {', '.join(settings.missing_for_sign_in)}.")

    if settings.missing_for_sign_in:
        app.router.add_route("*", "/auth/{step}", explain_missing)
        return
    sign_in = app[_SIGN_IN] = SignIn(settings, session)
    app.router.add_get(LOGIN_PATH, sign_in.start)
    app.router.add_get(CALLBACK_PATH, sign_in.finish, allow_head=False)
    app.router.add_post(LOGOUT_PATH, sign_in.sign_out)


async def signed_in(request: web.Request) -> Person | None:
    """Whose cookie the request carries. GitHub is not asked, and may have revoked the token since."""
    sign_in = request.config_dict.get(_SIGN_IN)
    return sign_in.find_person(request) if sign_in else None
