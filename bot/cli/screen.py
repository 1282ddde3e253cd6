"""Shows the bot's Markdown in a terminal. Names arrive in code spans, so they are never markup or control codes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from rich import box
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import Markdown, MarkdownElement, TableElement
from rich.measure import Measurement
from rich.table import Column, Table
from rich.text import Text
from rich.theme import Theme

from bot.cli.output import write

THEME = Theme(
    {
        "markdown.code": "cyan",
        "markdown.h3": "bold underline",
        "markdown.link_url": "none",
        "markdown.item.bullet": "dim",
    }
)
# At 80 columns a job's name needs all the room that it can get, so these go beneath it.
REMARKS = ("Where", "Verdict")
INDENT = "  "
NAME_WIDTH = 24  # further columns go beneath a name, rather than squeeze it below this


@dataclass(frozen=True)
class _Subject:
    """A row's name and its remarks. Lines that wrap are indented, so that they do not pass for rows."""

    lines: Sequence[Text]

    def __rich_measure__(self, console: Console, options: ConsoleOptions) -> Measurement:
        return Measurement(1, max(line.cell_len for line in self.lines) + len(INDENT))

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        width = max(options.max_width - len(INDENT), 1)
        first, *rest = (part for line in self.lines for part in line.wrap(console, width, overflow="fold"))
        yield from (first, *(Text.assemble(INDENT, part) for part in rest))


def _choose_remarks(titles: Sequence[Text], rows: Sequence[Sequence[Text]], room: int) -> list[int]:
    """The columns to show beneath each row's name: words before figures, and the widest first."""
    widths = [max(cell.cell_len for cell in column) + len(INDENT) for column in zip(titles, *rows, strict=True)]
    others = range(1, len(titles))
    kept = [index for index in others if titles[index].plain not in REMARKS]
    kept.sort(key=lambda index: (titles[index].justify != "right", widths[index]))
    while kept and min(widths[0], NAME_WIDTH) + sum(widths[index] for index in kept) > room:
        kept.pop()
    return [index for index in others if index not in kept]


class _NarrowTable(TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        assert self.header and self.header.row and self.body
        titles = [cell.content for cell in self.header.row.cells]
        rows = [[cell.content for cell in row.cells] for row in self.body.rows]
        remarks = _choose_remarks(titles, rows, options.max_width)
        columns = {
            index: Column(title, justify=title.justify or "left", overflow="fold", no_wrap=index > 0)
            for index, title in enumerate(titles)
            if index not in remarks
        }
        table = Table(*columns.values(), box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        labels = {index: "" if titles[index].plain in REMARKS else f"{titles[index].plain}: " for index in remarks}
        for cells in rows:
            said = [Text.assemble("↳ ", labels[index], cells[index]) for index in remarks if cells[index]]
            table.add_row(_Subject([cells[0], *said]), *(cells[index] for index in columns if index))
        yield table


class _Page(Markdown):
    elements: ClassVar[dict[str, type[MarkdownElement]]] = Markdown.elements | {"table_open": _NarrowTable}

    def __init__(self, markdown: str) -> None:
        # The zero-width space keeps GitHub from notifying anyone. Here it would only spoil a name that is copied.
        super().__init__(markdown.replace("\N{ZERO WIDTH SPACE}", ""))
        for token in (child for block in self.parsed for child in block.children or ()):
            if token.type == "html_inline" and token.content == "<br>":
                token.type = "hardbreak"


def show(markdown: str) -> None:
    console = Console(theme=THEME)
    with console.capture() as captured:
        console.print(_Page(markdown))
    write("\n".join(line.rstrip() for line in captured.get().splitlines()), has_colour=True)


def to_text(markdown: str) -> str:
    """One line's words, without their links and markup."""
    return "".join(token.content for block in _Page(markdown).parsed for token in block.children or ())
