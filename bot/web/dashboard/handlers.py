"""One handler for each page. It reads what the page needs, and returns the function that lays it out."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from bot.web.dashboard.layout import Block, Page
from bot.web.dashboard.pages.flaky import build_flake_page, build_flakes_page, describe_flake, list_flakes
from bot.web.dashboard.pages.job import build_job_page, describe_job
from bot.web.dashboard.pages.organisation import build_organisation_page
from bot.web.dashboard.pages.pulls import build_pull_page, build_pulls_page, describe_pull, list_pulls
from bot.web.dashboard.pages.repository import build_repository_page, describe_repository
from bot.web.dashboard.pages.settings import build_settings_page, describe_settings
from bot.web.dashboard.pages.shifts import build_shifts_page, list_shifts
from bot.web.dashboard.pages.states import build_no_runs_page
from bot.web.dashboard.pages.usage import summarise_usage
from bot.web.dashboard.serving import NoSuchPage
from bot.web.dashboard.visit import Visit

MAX_SERIES_ID = 2**63 - 1

Summary = Callable[[Visit], Awaitable[Sequence[Block]]]


async def show_organisation(visit: Visit) -> Callable[[], Page]:
    repositories = await visit.read_all(summarise_usage)
    shifts, flakes = await visit.read_all(list_shifts), await visit.read_all(list_flakes)
    return partial(build_organisation_page, repositories, shifts, flakes, visit.period, visit.at)


async def show_repository(summaries: Sequence[Summary], visit: Visit) -> Callable[[], Page]:
    details = await visit.read(describe_repository)
    of_features = [block for summary in summaries for block in await summary(visit)]
    return partial(build_repository_page, details, visit.repository.url, visit.period, visit.at, of_features)


async def show_shifts(visit: Visit) -> Callable[[], Page]:
    if not (shifts := await visit.read_all(list_shifts)) and (no_runs := await explain_if_no_runs(visit, "Shifts")):
        return no_runs
    return partial(build_shifts_page, shifts, visit.period, visit.at)


async def show_flakes(visit: Visit) -> Callable[[], Page]:
    if not (flakes := await visit.read_all(list_flakes)) and (
        no_runs := await explain_if_no_runs(visit, "Flaky causes")
    ):
        return no_runs
    return partial(build_flakes_page, flakes, visit.period, visit.at)


async def show_flake(visit: Visit) -> Callable[[], Page]:
    fingerprint = visit.path_parameters["fingerprint"]
    if not (found := await visit.read(partial(describe_flake, fingerprint=fingerprint, whole=bool(visit.csv)))):
        raise NoSuchPage("No re-run cured a failure with this cause in this period and on this branch.")
    return partial(build_flake_page, *found, visit.period, visit.at)


async def show_job(visit: Visit) -> Callable[[], Page]:
    series = int(visit.path_parameters["series"])
    details = (
        await visit.read(partial(describe_job, series=series, whole=bool(visit.csv)))
        if series <= MAX_SERIES_ID
        else None
    )
    if not details:
        raise NoSuchPage("This repository has no such job, or none that ran within the time that totals are kept.")
    return partial(build_job_page, details, visit.period, visit.at)


async def show_pulls(visit: Visit) -> Callable[[], Page]:
    return partial(build_pulls_page, await visit.read(list_pulls), visit.period, visit.at)


async def show_pull(visit: Visit) -> Callable[[], Page]:
    details = await visit.reader.read(describe_pull, visit.repository, int(visit.path_parameters["number"]))
    if not details:
        raise NoSuchPage(
            "The bot is silent because it has no record of this pull request. None of its runs finished while "
            "it was open and the App was installed, or they are past the retention."
        )
    return partial(build_pull_page, details, visit.repository.url, visit.at)


async def show_settings(visit: Visit) -> Callable[[], Page]:
    return partial(build_settings_page, await visit.reader.read(describe_settings, visit.repository))


async def explain_if_no_runs(visit: Visit, title: str) -> Callable[[], Page] | None:
    """Without runs, "none found" would pass missing data off as healthy."""
    repositories = await visit.read_all(summarise_usage)
    if any(repository.total.runs for repository in repositories):
        return None
    return partial(build_no_runs_page, title, repositories, visit.period, visit.at)
