"""`ci-compare compare`"""

import asyncio
from os.path import lexists
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer.core import TyperCommand

from bot.analysis.overview import opens_comment
from bot.cli.terminal import address
from bot.failure import Failure
from bot.model.result import Overview


class CompareCommand(TyperCommand):
    """Lets `--baseline` take all the files that follow it, as a shell's glob gives them. Typer's options take one."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spread: list[str] = []
        for argument in args:
            if spread[-2:-1] == ["--baseline"] and not argument.startswith("-"):
                spread.append("--baseline")
            spread += argument.split("=", 1) if argument.startswith("--baseline=") else [argument]
        return super().parse_args(ctx, spread)


def compare(
    target: Annotated[
        str, typer.Argument(metavar="TARGET", help="A run's or pull request's URL, OWNER/REPO#123, or saved jobs.")
    ],
    against: Annotated[
        str, typer.Option(metavar="REF", help="A branch, tag, commit, #123 or run URL. By default, the base branch.")
    ] = "",
    baseline: Annotated[
        list[Path] | None, typer.Option(metavar="FILE...", help="For a file: earlier runs' saved jobs, or a folder.")
    ] = None,
    format: Annotated[Literal["text", "markdown", "json"], typer.Option(help="Markdown suits a job summary.")] = "text",
    fail_on_findings: Annotated[
        bool, typer.Option("--fail-on-findings", help="Exit with status 1 if there are findings.")
    ] = False,
) -> None:
    """Show what the bot would say about a run or pull request. Writes nothing to GitHub.

    The token comes from GH_TOKEN or GITHUB_TOKEN. Files need none.
    """
    from bot.cli.terminal import formats, screen
    from bot.cli.terminal.json_report import as_json

    overview = _compare(target, against.strip(), baseline or [])
    if format == "text":
        screen.show(formats.for_terminal(overview))
    else:
        screen.write(as_json(overview) if format == "json" else formats.as_markdown(overview))
    if fail_on_findings and opens_comment(overview):
        raise typer.Exit(1)


def _compare(target: str, against: str, baseline: list[Path]) -> Overview:
    found = address.parse(target)
    if found and (found.pull is not None or found.run is not None):
        if baseline:
            raise Failure("--baseline is for comparing files; for a run or pull request on GitHub, use --against")
        from bot.cli.terminal.online import compare_online
        from bot.commands.parsing import bare_ref

        return asyncio.run(compare_online(found, bare_ref(against)))

    if "://" in target or not (baseline or target.endswith(".json") or lexists(target)):
        raise Failure(f"{address.quoted(target)} is not a run's or pull request's URL, OWNER/REPO#123, or a file")
    if against:
        raise Failure("--against is for a run or pull request on GitHub; compare a file with --baseline FILE...")
    from bot.cli.terminal.offline import compare_files

    return compare_files(Path(target), baseline)
