"""One backtest, from GitHub to the terminal and the page."""

import asyncio
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress

from bot.cli.replay.advice import advise
from bot.cli.replay.gathering import gather
from bot.cli.replay.judging import replay
from bot.cli.replay.summary import details, overview
from bot.cli.replay.tally import ReplaySummary
from bot.cli.terminal import screen
from bot.cli.terminal.address import Address, quoted
from bot.cli.terminal.connection import Connection, connect
from bot.failure import Failure
from bot.render.text import paragraphs

RESERVE = 0.1  # of the hourly allowance, for whatever else uses the token


def run_backtest(address: Address, count: int, html: Path | None) -> None:
    github, replayed, gap = asyncio.run(_replay(address, count))
    name = github.repository.full_name
    if not replayed.outcomes:
        but = ", apart from `ignore.workflows`" if github.config.ignore.workflows else ""
        raise Failure(gap or f"{name} has no finished runs of pull requests or of its default branch{but}")

    advice = advise(replayed, github.config)
    above, below = overview(github, replayed, gap), details(replayed, github.config.sensitivity, advice)
    screen.show(paragraphs(above, below))
    screen.write(f"\n{advice.file.rstrip()}")  # as it stands, so that it can be copied
    if html:
        from bot.cli.replay.page import page

        try:
            html.write_text(page(name, above, below, advice.file, replayed), encoding="utf-8")
        except OSError as error:
            raise Failure(f"cannot write {quoted(str(html))}: {error.strerror}") from None
    if gap:
        raise Failure(gap)


async def _replay(address: Address, count: int) -> tuple[Connection, ReplaySummary, str]:
    async with connect(address, reserve=RESERVE) as github:
        columns = ("{task.description}", BarColumn(), MofNCompleteColumn())
        with Progress(*columns, console=Console(stderr=True)) as progress:
            gathered = await gather(github, count, progress)
            return github, ReplaySummary(await replay(github, gathered.entries, progress)), gathered.gap
