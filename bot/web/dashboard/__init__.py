"""The dashboard's routes. docs/dashboard.md describes the pages."""

from collections.abc import Sequence
from dataclasses import dataclass

from aiohttp import web

from bot.settings import Settings
from bot.web.access import Access
from bot.web.admission import Reader
from bot.web.dashboard import handlers
from bot.web.dashboard.serving import PageHandler, PageServer

_ORGANISATION = "/orgs/{owner}"
_REPOSITORY = "/repos/{owner}/{repo}"
PAGES = {
    "/": handlers.show_organisation,
    "/shifts": handlers.show_shifts,
    "/flaky": handlers.show_flakes,
    _ORGANISATION: handlers.show_organisation,
    _ORGANISATION + "/shifts": handlers.show_shifts,
    _ORGANISATION + "/flaky": handlers.show_flakes,
    "/repos/{owner}": handlers.show_organisation,
    _REPOSITORY: handlers.show_repository,
    _REPOSITORY + "/fix-first": handlers.show_opportunities,
    _REPOSITORY + "/shifts": handlers.show_shifts,
    _REPOSITORY + "/flaky": handlers.show_flakes,
    _REPOSITORY + "/flaky/{fingerprint}": handlers.show_flake,
    _REPOSITORY + "/jobs/{series:[0-9]{1,19}}": handlers.show_job,
    _REPOSITORY + "/pulls": handlers.show_pulls,
    _REPOSITORY + "/pulls/{number:[0-9]{1,9}}": handlers.show_pull,
    _REPOSITORY + "/settings": handlers.show_settings,
}


@dataclass(frozen=True, slots=True)
class RepositoryPage:
    """A page that a feature adds."""

    path: str  # after the repository's
    handler: PageHandler
    tab: str = ""


def setup(
    app: web.Application, settings: Settings, access: Access, reader: Reader, of_features: Sequence[RepositoryPage]
) -> None:
    server = PageServer(settings, access, reader, tuple((page.path, page.tab) for page in of_features if page.tab))
    for path, handler in (PAGES | {_REPOSITORY + page.path: page.handler for page in of_features}).items():
        for spelling in dict.fromkeys([path, f"{path.rstrip('/')}/"]):
            app.router.add_get(spelling, server.make_handler(handler))
