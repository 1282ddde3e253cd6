"""`ci-compare backtest`"""

from pathlib import Path
from typing import Annotated

import typer

from bot.cli.terminal import address
from bot.failure import Failure

MOST_RUNS = 2000


def backtest(
    repository: Annotated[str, typer.Argument(metavar="OWNER/REPO", help="The repository, or its URL.")],
    runs: Annotated[int, typer.Option(metavar="N", min=1, max=MOST_RUNS, help="How many recent runs to replay.")] = 300,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a page with charts.")] = None,
) -> None:
    """Replay a repository's recent runs, to see how often the bot would comment. Writes nothing to GitHub.

    The token comes from GH_TOKEN or GITHUB_TOKEN. Runs are cached, so a backtest that was stopped resumes.
    """
    found = address.repository(repository)
    if html and (html.is_dir() or not html.parent.is_dir()):
        raise Failure(f"--html must name a file in a folder that exists, which {address.quoted(str(html))} is not")

    from bot.cli.terminal.backtest import run_backtest

    run_backtest(found, runs, html)
