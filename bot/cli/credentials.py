"""Which API a command talks to, and with which token.

A `.env` in the current folder may be a stranger's, from a cloned repository. So it cannot decide by itself where a
token from the environment is sent.
"""

import os
import re
import sys
from collections.abc import Mapping

import typer

from bot import settings
from bot.failure import Failure
from bot.github.client import Token
from bot.settings import GitHubSettings

TOKEN_VARIABLES = ("GH_TOKEN", "GITHUB_TOKEN")
API_SETTING = f"{settings.PREFIX}GITHUB_API_URL"


def choose_token(api: str) -> Token:
    """The token that may be sent to `api`, which is the address that the settings give."""
    file = settings.read_env_file()
    is_from_file = api != settings.PUBLIC_API and "github_api_url" in settings.taken_from_env_file(GitHubSettings)
    if is_from_file and (token := _find_token(file, " of .env")):
        return token
    if not (token := _find_token(os.environ) or _find_token(file, " of .env")):
        raise Failure(
            "set GH_TOKEN or GITHUB_TOKEN to a token that can read the repository; `gh auth token` prints one"
        )
    if is_from_file:
        _confirm(api, token)
    return token


def _find_token(variables: Mapping[str, str | None], origin: str = "") -> Token | None:
    for name in TOKEN_VARIABLES:
        if (value := (variables.get(name) or "").strip()) and "${" not in value:
            if not re.fullmatch(r"[!-~]+", value):
                raise Failure(f"{name}{origin} is not a token: it holds spaces or other characters that no token has")
            return Token(value, name + origin)
    return None


def _confirm(api: str, token: Token) -> None:
    shown = api.encode("unicode_escape").decode()  # no terminal codes, and no letters that pass for others
    situation = f"the .env in this folder would send {token.name} to {shown}"
    can_ask = sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()
    if not (can_ask and typer.confirm(f"ci-compare: {situation}. Is that your GitHub?", err=True)):
        raise Failure(f"{situation}, so nothing was sent; to choose the address yourself, export {API_SETTING}")
