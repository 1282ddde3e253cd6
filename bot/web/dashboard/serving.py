"""What every page goes through: sign-in, GitHub's permission, the page itself or its CSV, and each way of failing."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from urllib.parse import urlencode

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import ValidationError

from bot.render.text import join_with_and
from bot.settings import Settings
from bot.store.database import DatabaseError
from bot.web.access import Access, GitHubUnreachable, NotSignedIn, NotVisible
from bot.web.admission import Reader
from bot.web.auth import Person, signed_in
from bot.web.dashboard.layout import Location, Page, render_page
from bot.web.dashboard.pages.states import build_message_page
from bot.web.dashboard.pages.usage import list_branches
from bot.web.dashboard.visit import Parameters, Visit, list_visible_repositories, locate, select
from bot.web.pages import PRIVATE_HEADERS, message_response, page_response

# A handler reads what its page needs, and returns the function that lays the page out. That runs off the event loop.
PageHandler = Callable[[Visit], Awaitable[Callable[[], Page]]]

LISTED_BRANCHES = 20
PURPOSE = (
    "See where your CI's time and money go, and why the bot said what it said. You see only what GitHub shows you."
)


class NoSuchPage(Exception):
    """In a place that the person may see. The message says what is missing."""


class PageServer:
    def __init__(self, settings: Settings, access: Access, reader: Reader) -> None:
        self._settings, self._access, self._reader = settings, access, reader
        self._rendering = asyncio.Lock()  # one thread at a time, so that visitors cannot crowd out webhooks

    def make_handler(self, handler: PageHandler) -> Handler:
        async def serve(request: web.Request) -> web.Response:
            if missing := self._settings.missing_for_sign_in:
                return _explain_missing_settings(request, missing)
            if not (person := await signed_in(request)):
                return _ask_to_sign_in(request, self._settings)
            try:
                parameters = Parameters.model_validate(dict(request.query))
            except ValidationError as error:
                faults = " ".join(_explain_parameter(str(fault["loc"][0])) for fault in error.errors())
                return _refuse(
                    400,
                    person,
                    Location(),
                    "This address is not valid",
                    faults,
                    ("Start afresh", request.rel_url.raw_path),
                )
            return await self._serve_or_explain(request, person, handler, parameters)

        return serve

    async def _serve_or_explain(
        self, request: web.Request, person: Person, handler: PageHandler, parameters: Parameters
    ) -> web.Response:
        at, retry = locate(request, parameters), ("Try again", request.path_qs)
        try:
            repositories = await list_visible_repositories(self._access, person.token, at)
            visit = Visit(at, request.match_info, select(at), repositories, self._reader)
            return await self._serve(visit, person, handler, parameters.csv)
        except NotSignedIn:
            return _ask_to_sign_in(request, self._settings)
        except NotVisible:
            text = "There is no such repository, or GitHub does not show it to you, or the App is not installed on it."
            return _refuse(404, person, at.to_owner(""), "Not found", text, ("See your repositories", "/"))
        except NoSuchPage as error:
            return _refuse(404, person, at, "Not found", str(error))
        except GitHubUnreachable:
            text = (
                "GitHub decides what you may see, so nothing is shown until it answers. It may be down, "
                "or your rate limit may be used up. Nothing that the bot has recorded is lost."
            )
            return _refuse(503, person, at, "GitHub is not answering", text, retry)
        except DatabaseError:
            text = "If this lasts, ask whoever runs this server to run “ci-compare doctor”."
            return _refuse(503, person, at, "The database is not answering", text, retry)

    async def _serve(self, visit: Visit, person: Person, handler: PageHandler, csv: str) -> web.Response:
        lay_out = await handler(visit)
        branches = Counter(await visit.read_all(list_branches))

        def respond() -> web.Response:
            if csv:
                return _download_table(lay_out(), csv)
            names = [name for name, _ in branches.most_common(LISTED_BRANCHES)]
            return page_response(render_page(lay_out(), visit.at, person.login, names))

        async with self._rendering:
            return await asyncio.to_thread(respond)


def _explain_parameter(name: str) -> str:
    return f"“{name}” must be {Parameters.model_fields[name].description}."


def _download_table(page: Page, name: str) -> web.Response:
    if not (table := page.find_table(name)):
        raise NoSuchPage("This page has no such table for this period and branch.")
    headers = PRIVATE_HEADERS | {"Content-Disposition": f'attachment; filename="{table.name}.csv"'}
    # Excel reads a file as UTF-8 only if it starts with a byte order mark.
    return web.Response(
        body=table.to_csv().encode("utf-8-sig"), content_type="text/csv", charset="utf-8", headers=headers
    )


def _refuse(
    status: int, person: Person, at: Location, title: str, text: str, link: tuple[str, str] | None = None
) -> web.Response:
    return page_response(render_page(build_message_page(title, text, link), at, person.login), status)


def _ask_to_sign_in(request: web.Request, settings: Settings) -> web.Response:
    """At the public address: GitHub returns there, and a cookie set under another host name would not follow."""
    link = "Sign in with GitHub", f"{settings.public_url}/auth/login?{urlencode({'next': request.path_qs})}"
    return message_response(200 if request.path == "/" else 401, "Sign in", PURPOSE, link)


def _explain_missing_settings(request: web.Request, missing: Sequence[str]) -> web.Response:
    text = (
        f"The bot works without it. To sign people in with GitHub, the server needs {join_with_and(missing, str)}. "
        "“Sign-in for the dashboard” in docs/install.md says where to find the values."
    )
    return message_response(200 if request.path == "/" else 404, "The dashboard is not set up", text)
