"""Standard output. What cannot be written there is a failure, so that no script takes it for a result."""

import os
import sys
from io import TextIOWrapper

import typer

from bot.failure import Failure


def write(text: str, *, has_colour: bool | None = None) -> None:
    """Colour is kept for a terminal only, unless the caller has decided with `has_colour`."""
    if sys.stdout is None:
        raise Failure("cannot write the output: standard output is closed")
    try:
        if isinstance(sys.stdout, TextIOWrapper):  # on Windows, a pipe's default encoding has no sparklines
            sys.stdout.reconfigure(encoding="utf-8", errors="replace")
        typer.echo(text, color=has_colour)
    except OSError as error:
        # Python flushes once more as it exits, and would replace the exit status if that failed too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise Failure(f"cannot write the output: {error.strerror}") from None
