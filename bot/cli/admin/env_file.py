"""Keeps a new App's credentials in `.env`, beside whatever other settings are there."""

import os
import shlex
from pathlib import Path

from bot.failure import Failure
from bot.settings import PREFIX, GitHubSettings, load

PATH = Path(".env")
PRIVATE = 0o600


class _Existing(GitHubSettings):
    """Credentials as `serve` would find them, valid or not."""

    app_id: str | None = None
    private_key: str | None = None
    private_key_file: str | None = None
    webhook_secret: str | None = None


def check_vacant() -> None:
    if taken := load(_Existing).model_dump(exclude={"github_api_url"}, exclude_none=True):
        names = ", ".join(PREFIX + name.upper() for name in taken)
        raise Failure(
            f"credentials are already set, in {PATH} or the environment: {names}\n"
            "setup never replaces them. To register another App, run it in another folder, with these unset"
        )
    if not os.access(PATH if PATH.exists() else PATH.resolve().parent, os.W_OK) or PATH.is_dir():
        raise Failure(f"cannot write {PATH.resolve()}; run setup in a folder of your own")


def lines(*, api_url: str, app_id: int, webhook_secret: str, pem: str) -> str:
    """One line for each setting, the key included: Compose and kubectl read that form too."""
    values = {
        "GITHUB_API_URL": api_url,
        "APP_ID": str(app_id),
        "WEBHOOK_SECRET": webhook_secret,
        "PRIVATE_KEY": r"\n".join(pem.splitlines()),
    }
    return "".join(f"{PREFIX}{name}={shlex.quote(value)}\n" for name, value in values.items())


def append(text: str) -> None:
    check_vacant()  # again: the admin may have spent an hour on GitHub's page
    PATH.touch(PRIVATE)
    PATH.chmod(PRIVATE)
    with PATH.open("a", encoding="utf-8", newline="\n") as file:
        file.write(f"\n{text}" if file.tell() else text)
        file.flush()
        os.fsync(file.fileno())
