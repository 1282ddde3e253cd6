"""Tables and their cells, described once for a page and for CSV."""

import csv
import io
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import ClassVar, Generic, Literal, TypeVar

from bot.model.usage import Usage
from bot.render.figures import date_and_time, day, duration, percent_change
from bot.render.text import plain

T = TypeVar("T")

Tone = Literal["", "bad", "good", "muted"]
FORMULA_STARTS = ("=", "+", "-", "@", *"\uff1d\uff0b\uff0d\uff20")  # with their full-width forms

NOTABLE_CHANGE = 0.1  # a smaller change is not coloured
NOTABLE_FAILURE_RATE = 0.05


@dataclass(frozen=True, slots=True)
class Gauge:
    """A duration beside its usual range and threshold, all as shares of the gauge's width."""

    now: float
    low: float
    high: float
    threshold: float | None


@dataclass(frozen=True, slots=True)
class Cell:
    text: str = ""
    value: float | None = None  # what it is sorted by, and what CSV gets
    url: str = ""
    tone: Tone = ""
    full_text: str = ""  # for CSV and the tooltip, where `text` is short for something
    remark: str = ""  # in small print after the text
    is_code: bool = False
    is_markdown: bool = False  # the bot's own, as in `Prose`
    bar: float | None = None  # a share to draw beside the text
    gauge: Gauge | None = None

    @property
    def exported(self) -> str | float:
        if self.value is not None and not self.full_text:
            rounded = round(self.value, 6)
            return int(rounded) if rounded == int(rounded) else rounded
        text = plain(self.full_text or self.text)
        return f"'{text}" if text.startswith(FORMULA_STARTS) else text


@dataclass(frozen=True, slots=True)
class Column(Generic[T]):
    title: str
    cell: Callable[[T], Cell]
    # Text wraps, and a label does not. A detail is long text, which gets a line of its own on a phone.
    kind: Literal["text", "label", "detail", "number"] = "number"
    unit: str = ""  # of the values in CSV
    on_phone: bool = True
    only_in_csv: bool = False  # for what a page says within another cell

    @property
    def css_class(self) -> str:
        return self.kind if self.on_phone else f"{self.kind} wide-only"


@dataclass(frozen=True)
class Table(Generic[T]):
    macro: ClassVar[str] = "table"
    name: str  # in the address of its CSV
    title: str
    columns: Sequence[Column[T]]
    items: Sequence[T]
    if_empty: str = "None in this period."
    note: str = ""
    visible_rows: int = 10
    is_searchable: bool = False  # a table with more rows than are visible always is
    limit: int | None = None  # the page lists only so many of the items, which are newest first; CSV has them all

    @property
    def shown_columns(self) -> list[Column[T]]:
        return [column for column in self.columns if not column.only_in_csv]

    @property
    def rows(self) -> Iterable[list[tuple[Column[T], Cell]]]:
        columns = self.shown_columns
        return ([(column, column.cell(item)) for column in columns] for item in self.items[: self.limit])

    def to_csv(self) -> str:
        """Text is always quoted, so that a spreadsheet that splits at semicolons finds no formula inside it."""
        output, columns = io.StringIO(), sorted(self.columns, key=lambda column: column.only_in_csv)
        writer = csv.writer(output, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(f"{column.title} ({column.unit})" if column.unit else column.title for column in columns)
        writer.writerows([column.cell(item).exported for column in columns] for item in self.items)
        return output.getvalue()


class Ranking(Table[T]):
    """A table that a page shows as a numbered list."""

    macro = "ranking"


def format_hours(seconds: float) -> str:
    """Totals, for which minutes would be false precision."""
    hours = abs(seconds) / 3600
    if hours < 1:
        return duration(seconds if hours < 1 / 60 else round(seconds / 60) * 60)
    return f"{hours:,.0f}h" if hours >= 99.95 else f"{hours:.1f}h"


def format_dollars(amount: float) -> str:
    if 0 < amount < 0.005:
        return "<$0.01"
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


def list_cost_columns(usage_of: Callable[[T], Usage]) -> list[Column[T]]:
    """A page marks a partial cost with "≥". CSV keeps it a number, and says beside it how much time is left out."""
    return [
        Column("Est. cost", lambda item: cost_cell(usage_of(item)), unit="USD"),
        Column(
            "Time left out of the cost",
            lambda item: duration_cell(usage_of(item).unpriced_seconds),
            unit="seconds",
            only_in_csv=True,
        ),
    ]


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
