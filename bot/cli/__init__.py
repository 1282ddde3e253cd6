"""The `ci-compare` executable and its options. A command imports its module only when it runs, to start quickly."""

import asyncio
import contextlib
import sys
import traceback
from importlib import metadata
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer.core import TyperCommand

from bot import config, settings
from bot.cli import address
from bot.cli.output import write
from bot.cli.tasks import tasks
from bot.failure import Failure
from bot.render.text import plain

MOST_REPLAYED_RUNS = 2000

program = typer.Typer(
    help="Tell pull requests when they make CI slower, repeat an error or lose an artifact.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


class _CompareCommand(TyperCommand):
    """Lets `--baseline` take all the files that follow it, as a shell's glob gives them. Typer's options take one."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spread: list[str] = []
        for argument in args:
            if spread[-2:-1] == ["--baseline"] and not argument.startswith("-"):
                spread.append("--baseline")
            spread += argument.split("=", 1) if argument.startswith("--baseline=") else [argument]
        return super().parse_args(ctx, spread)


@program.command("compare", cls=_CompareCommand)
def _compare(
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
    from bot.cli.compare import run_compare

    if run_compare(target, against.strip(), baseline or [], format) and fail_on_findings:
        raise typer.Exit(1)


@program.command("why")
def _why(
    pull: Annotated[
        str, typer.Argument(metavar="[PULL]", help="A number, URL or OWNER/REPO#123. By default, the current branch's.")
    ] = "",
    format: Annotated[Literal["text", "json"], typer.Option(help="JSON suits scripts.")] = "text",
) -> None:
    """Tell whose each failure of a pull request is, and what to do about it. Writes nothing to GitHub.

    The exit status is 0 if no failure is yours, 1 if one is, and 3 if CI has no full result yet.
    """
    from bot.cli.why import run_why

    raise typer.Exit(run_why(pull.strip(), format))


@program.command("backtest")
def _backtest(
    repository: Annotated[str, typer.Argument(metavar="OWNER/REPO", help="The repository, or its URL.")],
    runs: Annotated[
        int, typer.Option(metavar="N", min=1, max=MOST_REPLAYED_RUNS, help="How many recent runs to replay.")
    ] = 300,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a page with charts.")] = None,
) -> None:
    """Replay a repository's recent runs, to see how often the bot would comment. Writes nothing to GitHub.

    The token comes from GH_TOKEN or GITHUB_TOKEN. Runs are cached, so a backtest that was stopped resumes.
    """
    found = address.repository(repository)
    if html and (html.is_dir() or not html.parent.is_dir()):
        raise Failure(f"--html must name a file in a folder that exists, which {address.quoted(str(html))} is not")

    from bot.cli.backtest import run_backtest

    run_backtest(found, runs, html)


@program.command("check")
def _check(file: Annotated[Path, typer.Argument(metavar="FILE", help="Such as .github/ci-compare.yml.")]) -> None:
    """Name every mistake in a settings file. The exit status is 1 if there is one. Needs no token."""
    try:
        with file.open("rb") as stream:
            content = stream.read(config.MAX_BYTES + 1)
    except OSError as error:
        raise Failure(f"{address.quoted(str(file))} cannot be read: {error.strerror}") from None
    problems = config.parse(str(file), content, most_problems=None).problems
    for problem in problems:
        write(plain(": ".join(filter(None, [problem.file, problem.key, problem.advice]))))
    if problems:
        raise typer.Exit(1)
    write(plain(f"{file}: no mistakes"))


@program.command("serve")
def _serve() -> None:
    """Receive webhooks and do their work. Creates and migrates the database."""
    chosen = settings.load(settings.Settings)

    from bot import app, logs

    logs.configure(chosen.log_level, secrets=chosen.secrets)
    asyncio.run(app.serve(chosen))


@program.command("setup")
def _setup(
    url: Annotated[str, typer.Option(help="Where GitHub will reach the server, as in https://ci-compare.example.com.")],
    org: Annotated[
        str | None, typer.Option(help="The organisation that will own the App. By default, your personal account.")
    ] = None,
    public_url: Annotated[
        str | None, typer.Option(help="Where people will open the dashboard. By default, the same as --url.")
    ] = None,
) -> None:
    """Register the GitHub App, and write its credentials to .env.

    For Enterprise Server or ghe.com, set CI_COMPARE_GITHUB_API_URL first.
    """
    from bot.cli.setup import set_up

    if not set_up(url, org, public_url):
        raise typer.Exit(1)


@program.command("doctor")
def _doctor() -> None:
    """Check a deployment and say how to mend it. Changes nothing.

    Run it with the server's settings. The exit status is 1 if there is a fault.
    """
    from bot.cli.doctor import examine

    if not examine():
        raise typer.Exit(1)


program.command()(tasks)


def _show_version(asked: bool) -> None:
    if asked:
        write(f"ci-compare {metadata.version('ci-compare')}")
        raise typer.Exit


@program.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    """Status 1 is a command's answer, such as "there are findings". Whatever goes wrong exits with 2."""
    try:
        program()
    except Exception as error:
        lines = (f"ci-compare: {line}\n" for line in str(error).splitlines())
        with contextlib.suppress(OSError):
            sys.stderr.write("".join(lines) if isinstance(error, Failure) else traceback.format_exc())
        sys.exit(2)
