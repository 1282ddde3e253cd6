"""Pages for when there is nothing to show."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from bot.model.period import Period
from bot.web.dashboard.layout import PERIOD_CHOICES, Location, Message, Page
from bot.web.dashboard.pages.usage import RepositoryUsage, describe_period, format_day

NO_REPOSITORIES = Message(
    "No repositories to show",
    "This page lists the repositories that GitHub gives you access to, once the App has seen a run finish in them. "
    "Ask an owner for access, or to install the App. Any other public one is at /repos/OWNER/REPO.",
)


def build_message_page(title: str, text: str, link: tuple[str, str] | None = None) -> Page:
    return Page(title, [Message(title, text, link)])


def build_no_runs_page(title: str, repositories: Sequence[RepositoryUsage], period: Period, at: Location) -> Page:
    if not repositories:
        return Page(title, [NO_REPOSITORIES])
    first_day = min(filter(None, (repository.first_day for repository in repositories)), default=None)
    return Page(title, [explain_no_runs(first_day, at)], describe_period(period))


def explain_no_runs(first_day: date | None, at: Location) -> Message:
    """`first_day` is that of the whole recorded history."""
    if first_day is None:
        return Message(
            "No runs yet",
            "A run is recorded when it finishes. If runs have finished and none is here, check that the App is "
            "installed on the repository, and run “ci-compare doctor” on the server.",
        )
    wider = replace(at, days=max(*PERIOD_CHOICES, at.days), branch="")
    return Message(
        "No runs in this selection",
        f"The recorded history begins on {format_day(first_day)}, but none of it matches this period and branch.",
        None if wider == at else (f"Show all runs of the last {wider.days} days", wider.url()),
    )
