"""The dashboard's routes. docs/dashboard.md describes the pages."""

from aiohttp import web

from bot.settings import Settings
from bot.web.access import Access
from bot.web.admission import Reader
from bot.web.dashboard import handlers
from bot.web.dashboard.serving import PageServer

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


def setup(app: web.Application, settings: Settings, access: Access, reader: Reader) -> None:
    server = PageServer(settings, access, reader)
    for path, handler in PAGES.items():
        for spelling in dict.fromkeys([path, f"{path.rstrip('/')}/"]):
            app.router.add_get(spelling, server.make_handler(handler))
