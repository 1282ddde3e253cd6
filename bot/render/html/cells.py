"""Figures and names as cells of a table."""

from datetime import datetime

from bot.model.usage import Usage
from bot.render.figures import date_and_time, day, duration, percent_change
from bot.render.html.tables import Cell, Tone

NOTABLE_CHANGE = 0.1  # a smaller change is not coloured
NOTABLE_FAILURE_RATE = 0.05


def format_hours(seconds: float) -> str:
    """Totals, for which minutes would be false precision."""
    hours = abs(seconds) / 3600
    if hours < 1:
        return duration(seconds if hours < 1 / 60 else round(seconds / 60) * 60)
    return f"{hours:,.0f}h" if hours >= 99.95 else f"{hours:.1f}h"


def format_dollars(amount: float) -> str:
    return f"${amount:,.0f}" if amount >= 99.995 else f"${amount:.2f}"


def format_share(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.0995 else f"{share:.0%}"


def count_cell(count: int) -> Cell:
    return Cell(f"{count:,}", count)


def duration_cell(seconds: float | None) -> Cell:
    return Cell() if seconds is None else Cell(duration(seconds), seconds)


def hours_cell(seconds: float, largest: float = 0) -> Cell:
    """With a bar, if there is a `largest` to hold it against."""
    return Cell(format_hours(seconds), seconds, bar=seconds / largest if largest else None)


def cost_cell(usage: Usage) -> Cell:
    if usage.seconds and usage.unpriced_seconds >= usage.seconds:
        return Cell("no price", tone="muted")
    return Cell(f"{'≥ ' if usage.unpriced_seconds else ''}{format_dollars(usage.dollars)}", usage.dollars)


def change_cell(now: float | None, before: float | None) -> Cell:
    """For figures of which less is better."""
    if now is None or not before:
        return Cell()
    change = now / before - 1
    tone: Tone = "muted" if abs(change) < NOTABLE_CHANGE else "bad" if change > 0 else "good"
    return Cell(percent_change(now, before), 100 * change, tone=tone)


def failure_rate_cell(usage: Usage) -> Cell:
    if (rate := usage.failure_rate) is None:
        return Cell()
    return Cell(format_share(rate), 100 * rate, tone="bad" if rate >= NOTABLE_FAILURE_RATE else "" if rate else "muted")


def day_cell(time: datetime | None, url: str = "") -> Cell:
    if time is None:
        return Cell()
    return Cell(day(time), time.timestamp(), url, full_text=time.isoformat(timespec="seconds"))


def time_cell(time: datetime, url: str = "") -> Cell:
    return Cell(date_and_time(time), time.timestamp(), url, full_text=time.isoformat(timespec="seconds"))
