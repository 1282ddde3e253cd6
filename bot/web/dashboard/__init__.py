"""The dashboard's routes. docs/dashboard.md describes the pages."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from aiohttp import web

from bot.settings import Settings
from bot.web.access import Access
from bot.web.admission import Reader
from bot.web.dashboard import handlers
from bot.web.dashboard.layout import Tab
from bot.web.dashboard.serving import PageHandler, PageServer

_ORGANISATION = "/orgs/{owner}"
_REPOSITORY = "/repos/{owner}/{repo}"


@dataclass(frozen=True, slots=True)
class PageRoute:
    path: str  # after a repository's
    handler: PageHandler
    tab: str = ""
    spans_repositories: bool = False  # then it is also served for an organisation, and for all that a person may see
    in_overview: handlers.Summary | None = None  # what it adds to the repository's own page


_FIRST = [
    PageRoute("/pulls", handlers.show_pulls, tab="Pull requests"),
    PageRoute("/pulls/{number:[0-9]{1,9}}", handlers.show_pull),
    PageRoute("/jobs/{series:[0-9]{1,19}}", handlers.show_job),
    PageRoute("/shifts", handlers.show_shifts, tab="Shifts", spans_repositories=True),
    PageRoute("/flaky", handlers.show_flakes, tab="Flaky causes", spans_repositories=True),
    PageRoute("/flaky/{fingerprint}", handlers.show_flake),
]
_LAST = PageRoute("/settings", handlers.show_settings, tab="Settings")


def list_routes(of_features: Sequence[PageRoute]) -> dict[str, PageHandler]:
    routes: dict[str, PageHandler] = dict.fromkeys(["/", _ORGANISATION, "/repos/{owner}"], handlers.show_organisation)
    summaries = [page.in_overview for page in of_features if page.in_overview]
    routes[_REPOSITORY] = partial(handlers.show_repository, summaries)
    for page in (*_FIRST, *of_features, _LAST):
        places = [_REPOSITORY, _ORGANISATION, ""] if page.spans_repositories else [_REPOSITORY]
        routes |= {place + page.path: page.handler for place in places}
    return routes


def setup(
    app: web.Application, settings: Settings, access: Access, reader: Reader, of_features: Sequence[PageRoute]
) -> None:
    tabs = [Tab(page.path, page.tab, page.spans_repositories) for page in (*_FIRST, *of_features, _LAST) if page.tab]
    server = PageServer(settings, access, reader, tabs)
    for path, handler in list_routes(of_features).items():
        for spelling in dict.fromkeys([path, f"{path.rstrip('/')}/"]):
            app.router.add_get(spelling, server.make_handler(handler))
