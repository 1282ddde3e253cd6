"""Tables, described once for a page and for CSV."""

import csv
import io
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Generic, Literal, TypeVar

from bot.render.text import plain

T = TypeVar("T")

Tone = Literal["", "bad", "good", "muted"]
FORMULA_STARTS = ("=", "+", "-", "@", *"\uff1d\uff0b\uff0d\uff20")  # with their full-width forms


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
    is_code: bool = False
    bar: float | None = None  # a share to draw beside the text
    gauge: Gauge | None = None

    @property
    def exported(self) -> str | float:
        if self.value is not None and not self.full_text:
            rounded = round(self.value, 4)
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

    @property
    def rows(self) -> Iterable[list[tuple[Column[T], Cell]]]:
        return ([(column, column.cell(item)) for column in self.columns] for item in self.items)

    def to_csv(self) -> str:
        """Text is always quoted, so that a spreadsheet that splits at semicolons finds no formula inside it."""
        output = io.StringIO()
        writer = csv.writer(output, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(f"{column.title} ({column.unit})" if column.unit else column.title for column in self.columns)
        writer.writerows([cell.exported for _, cell in row] for row in self.rows)
        return output.getvalue()


class Ranking(Table[T]):
    """A table that a page shows as a numbered list."""

    macro = "ranking"
