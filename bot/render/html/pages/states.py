"""Pages for when there is nothing to show."""

from dataclasses import replace
from datetime import date

from bot.render.html.layout import PERIOD_CHOICES, Message, Page
from bot.render.html.location import Location
from bot.render.html.pages.usage import format_day


def build_message_page(title: str, text: str, link: tuple[str, str] | None = None) -> Page:
    return Page(title, [Message(title, text, link)])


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
