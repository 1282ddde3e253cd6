"""`ci-compare setup`"""

import asyncio
import re
from typing import Annotated

import typer
from pydantic import HttpUrl, ValidationError

from bot.failure import Failure
from bot.settings import GitHubSettings, load, parse_origin


def setup(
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
    from bot.cli.admin import env_file
    from bot.cli.admin.registration import register

    server_url, organisation = _parse_server_url(url), _parse_organisation(org)
    dashboard_url = _choose_dashboard_url(public_url or env_file.read_public_url(), server_url)
    env_file.check_can_save_credentials()
    outcome = asyncio.run(register(load(GitHubSettings).github_api_url, server_url, organisation, dashboard_url))
    typer.echo("The App is registered.")
    typer.echo("\n".join(outcome.manual_steps) or f"Its credentials are in {env_file.PATH.resolve()}.")
    typer.echo(f"Start the server with `ci-compare serve`, then install the App:\n\n    {outcome.install_url}\n")
    if outcome.manual_steps:
        raise typer.Exit(1)


def _parse_server_url(text: str) -> str:
    advice = "--url must be the server's address, as in https://ci-compare.example.com, with no password or query"
    try:
        url = HttpUrl(text)
    except ValidationError:
        raise Failure(advice) from None
    if url.username or url.password or re.search("[?#]", text):
        raise Failure(advice)
    return str(url).rstrip("/").removesuffix("/webhook")


def _choose_dashboard_url(chosen: str | None, server_url: str) -> str | None:
    """None if none was chosen and the server's address has a path, which suits the webhook only."""
    try:
        return parse_origin(chosen or server_url)
    except ValueError as error:
        if chosen:
            raise Failure(f"--public-url, or CI_COMPARE_PUBLIC_URL, {error}") from None
        return None


def _parse_organisation(text: str | None) -> str | None:
    if text is None:
        return None
    if not (name := re.fullmatch(r"@?([\w-]+)", text.strip(), re.ASCII)):
        raise Failure("--org must be the organisation's name as it stands in its address: acme for github.com/acme")
    return name[1]
