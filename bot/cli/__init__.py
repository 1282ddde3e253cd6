"""The `ci-compare` executable. Each command has a file, and imports what is heavy only when it runs."""

import sys
from importlib import metadata
from typing import Annotated

import typer

from bot.cli.backtest import backtest
from bot.cli.compare import CompareCommand, compare
from bot.cli.doctor import doctor
from bot.cli.serve import serve
from bot.cli.setup import setup
from bot.cli.tasks import tasks
from bot.failure import Failure

program = typer.Typer(
    help="Tell pull requests when they make CI slower, repeat an error or lose an artifact.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
program.command(cls=CompareCommand)(compare)
for command in (backtest, serve, setup, doctor, tasks):
    program.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"ci-compare {metadata.version('ci-compare')}")
        raise typer.Exit


@program.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    try:
        program()
    except Failure as failure:
        for line in str(failure).splitlines():
            print(f"ci-compare: {line}", file=sys.stderr)
        sys.exit(2)
