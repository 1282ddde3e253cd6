"""`ci-compare backtest`, from GitHub to the terminal and the page."""

import asyncio
from functools import cache
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress

from bot.backtest.markdown import BacktestView, render_details, render_overview
from bot.backtest.page import render_backtest_page
from bot.backtest.replay import BacktestContext, fetch_recent_runs, replay_runs
from bot.backtest.suggestion import suggest_settings
from bot.cli import screen
from bot.cli.address import Address, quoted
from bot.cli.connection import connect, when_to_return
from bot.cli.output import write
from bot.failure import Failure
from bot.github.errors import Postponed, Unavailable
from bot.render.text import paragraphs, plain

RESERVE = 0.1  # of the hourly rate limit, for whatever else uses the token


def run_backtest(address: Address, count: int, html: Path | None) -> None:
    view = asyncio.run(_fetch_and_replay(address, count))
    screen.show(paragraphs(render_overview(view), render_details(view)))
    write(f"\n{view.suggestion.file.rstrip()}")  # as it stands, so that it can be copied
    if html:
        try:
            html.write_text(render_backtest_page(view), encoding="utf-8")
        except OSError as error:
            raise Failure(f"cannot write {quoted(str(html))}: {error.strerror}") from None
    if view.incomplete_because:
        raise Failure(view.incomplete_because)


async def _fetch_and_replay(address: Address, count: int) -> BacktestView:
    async with connect(address, reserve=RESERVE) as github:
        with Progress("{task.description}", BarColumn(), MofNCompleteColumn(), console=Console(stderr=True)) as bars:
            bar_for = cache(bars.add_task)
            context = BacktestContext(
                github.run_repository,
                github.repository,
                github.config,
                lambda stage, done, total: bars.update(bar_for(stage), completed=done, total=total),
            )
            fetched = await fetch_recent_runs(context, count)
            backtest = await replay_runs(context, fetched.runs)

    name, incomplete_because = github.repository.full_name, _explain(fetched.error) if fetched.error else ""
    if not backtest.runs:
        but = ", apart from `ignore.workflows`" if github.config.ignore.workflows else ""
        raise Failure(
            incomplete_because or f"{name} has no finished runs of pull requests or of its default branch{but}"
        )
    return BacktestView(
        backtest=backtest,
        repository=name,
        repository_url=github.repository.html_url,
        sensitivity=github.config.sensitivity,
        problems=github.problems,
        suggestion=suggest_settings(backtest, github.config),
        incomplete_because=incomplete_because,
    )


def _explain(error: Postponed | Unavailable) -> str:
    if isinstance(error, Postponed):
        return when_to_return(error)
    return f"{plain(str(error))}; run this again to fetch what is missing"
