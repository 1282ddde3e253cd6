"""What every page goes through: sign-in, GitHub's permission, the page itself or its CSV, and each way of failing."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import ValidationError

from bot.render.text import join_with_and
from bot.settings import Settings
from bot.web.access import (
    NO_INSTALLATION,
    Access,
    GitHubUnreachable,
    Listing,
    NotSignedIn,
    NotVisible,
    StillListing,
    Unlisted,
)
from bot.web.admission import Reader
from bot.web.auth import Person, ask_to_sign_in, signed_in
from bot.web.dashboard.layout import Location, Message, Notice, Page, Tab, name_csv_file, render_page
from bot.web.dashboard.pages import states
from bot.web.dashboard.pages.usage import LISTED_BRANCHES, list_branches
from bot.web.dashboard.visit import Parameters, Visit, locate, select
from bot.web.pages import ASK_THE_ADMIN, HOME, PRIVATE_HEADERS, message_response, page_response

# A handler reads what its page needs, and returns the function that lays the page out. That runs off the event loop.
PageHandler = Callable[[Visit], Awaitable[Callable[[], Page]]]


class NoSuchPage(Exception):
    """In a place that the person may see. The message says what is missing."""


class PageServer:
    def __init__(self, settings: Settings, access: Access, reader: Reader, tabs: Sequence[Tab]) -> None:
        self._settings, self._access, self._reader, self._tabs = settings, access, reader, tabs
        self._rendering = asyncio.Lock()  # one thread at a time, so that visitors cannot crowd out webhooks

    def make_handler(self, handler: PageHandler) -> Handler:
        async def serve(request: web.Request) -> web.Response:
            if missing := self._settings.missing_for_sign_in:
                return _explain_missing_settings(request, missing)
            if not (person := await signed_in(request)):
                return ask_to_sign_in(request)
            try:
                parameters = Parameters.model_validate(dict(request.query))
            except ValidationError as error:
                faults = " ".join(_explain_parameter(str(fault["loc"][0])) for fault in error.errors())
                afresh = "Start afresh", request.rel_url.raw_path
                return self._refuse(400, person, Location(), Message("This address is not valid", faults, afresh))
            return await self._serve_or_explain(request, person, handler, parameters)

        return serve

    async def _serve_or_explain(
        self, request: web.Request, person: Person, handler: PageHandler, parameters: Parameters
    ) -> web.Response:
        at, retry = locate(request, parameters), ("Try again", request.path_qs)
        try:
            listing = await self._list_repositories(person, at)
            visit = Visit(at, request.match_info, select(at), listing.repositories, self._reader, parameters.csv)
            message = await self._explain_if_empty(listing, at)
            lay_out = partial(states.build_message_page, message) if message else await handler(visit)
            return await self._render(visit, person, lay_out, listing.unlisted)
        except NotSignedIn:
            return ask_to_sign_in(request)
        except NotVisible:
            text = (
                "There is no such repository, or GitHub does not show it to you, or the App is not installed on it. "
                "Under SAML single sign-on, sign in to the organisation on GitHub, and then sign out and in again here."
            )
            return self._refuse(
                404, person, at.to_owner(""), Message("Not found", text, ("See your repositories", "/"))
            )
        except NoSuchPage as error:
            return self._refuse(404, person, at, Message("Not found", str(error), HOME))
        except StillListing:
            text = "GitHub takes a while to list this many. The page will reload by itself."
            response = self._refuse(503, person, at, Message("Listing your repositories", text, retry))
            response.headers["Refresh"] = "1"
            return response
        except GitHubUnreachable:
            text = (
                "GitHub decides what you may see, so nothing is shown until it answers. It may be down, "
                f"or your rate limit may be used up. Nothing that the bot has recorded is lost. {ASK_THE_ADMIN}"
            )
            return self._refuse(503, person, at, Message("GitHub is not answering", text, retry))

    async def _list_repositories(self, person: Person, at: Location) -> Listing:
        if at.repo:
            return Listing([await self._access.get_repository(person.token, at.owner, at.repo)], has_access=True)
        return await self._access.list_visible(person.token, at.owner)

    async def _explain_if_empty(self, listing: Listing, at: Location) -> Message | None:
        """Why the bot holds nothing about these repositories, if that is so."""
        if any(one.scope.installation != NO_INSTALLATION for one in listing.repositories):
            return None
        if listing.unlisted:
            return states.NOTHING_LISTED
        if install_url := await self._access.find_install_url(at.owner, at.repo):
            return states.explain_not_installed(at, install_url)
        return states.WAITING if listing.has_access else states.NO_ACCESS

    async def _render(
        self, visit: Visit, person: Person, lay_out: Callable[[], Page], unlisted: Sequence[Unlisted]
    ) -> web.Response:
        branches = Counter(await visit.read_all(list_branches))

        def respond() -> web.Response:
            page = lay_out()
            if visit.csv:
                return _download_table(page, visit, is_incomplete=bool(unlisted))
            page = replace(page, blocks=[*(Notice(one.reason) for one in unlisted), *page.blocks])
            names = [name for name, _ in branches.most_common(LISTED_BRANCHES)]
            return page_response(render_page(page, visit.at, person.login, self._tabs, names))

        async with self._rendering:
            return await asyncio.to_thread(respond)

    def _refuse(self, status: int, person: Person, at: Location, message: Message) -> web.Response:
        return page_response(render_page(states.build_message_page(message), at, person.login, self._tabs), status)


def _explain_parameter(name: str) -> str:
    return f"“{name}” must be {Parameters.model_fields[name].description}."


def _download_table(page: Page, visit: Visit, *, is_incomplete: bool) -> web.Response:
    if not (table := page.find_table(visit.csv)):
        raise NoSuchPage("This page has no such table for this period and branch.")
    file_name = f"{name_csv_file(page, table, visit.at, visit.period)}{'-incomplete' if is_incomplete else ''}.csv"
    headers = PRIVATE_HEADERS | {"Content-Disposition": f'attachment; filename="{file_name}"'}
    # Excel reads a file as UTF-8 only if it starts with a byte order mark.
    return web.Response(
        body=table.to_csv().encode("utf-8-sig"), content_type="text/csv", charset="utf-8", headers=headers
    )


def _explain_missing_settings(request: web.Request, missing: Sequence[str]) -> web.Response:
    text = (
        f"The bot works without it. To sign people in with GitHub, the server needs {join_with_and(missing, str)}. "
        "“Sign-in for the dashboard” in docs/install.md says where to find the values."
    )
    return message_response(200 if request.path == "/" else 404, "The dashboard is not set up", text)
