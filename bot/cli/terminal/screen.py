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

from bot.cli.output import write as write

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


class _NarrowTable(TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        assert self.header and self.header.row and self.body
        titles = [cell.content for cell in self.header.row.cells]
        remarks = [index for index, title in enumerate(titles) if title.plain in REMARKS]
        columns = {
            index: Column(title, justify=title.justify or "left", overflow="fold", no_wrap=index > 0)
            for index, title in enumerate(titles)
            if index not in remarks
        }
        table = Table(*columns.values(), box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for row in self.body.rows:
            cells = [cell.content for cell in row.cells]
            said = [Text.assemble("↳ ", cells[index]) for index in remarks if cells[index]]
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
