"""The `ci-compare` executable. Each command has a file, and imports what is heavy only when it runs."""

import sys

import typer

from bot.failure import Failure
from bot.cli.serve import serve
from bot.cli.tasks import tasks

program = typer.Typer(
    help="Tell pull requests when they make CI slower, repeat an error or lose an artifact.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (serve, tasks):
    program.command()(command)


def main() -> None:
    try:
        program()
    except Failure as failure:
        for line in str(failure).splitlines():
            print(f"ci-compare: {line}", file=sys.stderr)
        sys.exit(2)
