"""Pages for when there is nothing to show."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from bot.model.period import Period
from bot.web.dashboard.layout import PERIOD_CHOICES, Location, Message, Page
from bot.web.dashboard.pages.usage import RepositoryUsage, describe_period, format_day

WAITING = Message(
    "No runs yet",
    "The App is installed, and is waiting for the first workflow run to finish. "
    "If one has finished since it was installed, run “ci-compare doctor” on the server.",
)
NO_ACCESS = Message(
    "No access",
    "The App is installed, but GitHub gives you access to none of its repositories. Ask an owner for access. "
    "Under SAML single sign-on, sign in to the organisation on GitHub, and then sign out and in again here. "
    "Any public repository is at /repos/OWNER/REPO.",
)
NOTHING_LISTED = Message("No repositories to show", "None that GitHub did list has a recorded run.")


def explain_not_installed(at: Location, install_url: str) -> Message:
    place = f"on {at.owner}/{at.repo}" if at.repo else f"on {at.owner}" if at.owner else "anywhere"
    text = f"The App is not installed {place} yet. An owner can install it, and anybody else can ask for that there."
    return Message("Not installed", text, ("Install the App", install_url))


def build_message_page(message: Message) -> Page:
    return Page(message.title, [message])


def build_no_runs_page(title: str, repositories: Sequence[RepositoryUsage], period: Period, at: Location) -> Page:
    first_day = min(filter(None, (repository.first_day for repository in repositories)), default=None)
    return Page(title, [explain_no_runs(first_day, at)], describe_period(period))


def explain_no_runs(first_day: date | None, at: Location) -> Message:
    """`first_day` is that of the whole recorded history."""
    if first_day is None:
        return WAITING
    wider = replace(at, days=max(*PERIOD_CHOICES, at.days), branch="")
    return Message(
        "No runs in this selection",
        f"The recorded history begins on {format_day(first_day)}, but none of it matches this period and branch.",
        None if wider == at else (f"Show all runs of the last {wider.days} days", wider.url()),
    )
