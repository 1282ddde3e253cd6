"""Keeps a new App's credentials in `.env`, beside whatever other settings are there."""

import os
import shlex
from collections.abc import Mapping
from pathlib import Path

from dotenv import dotenv_values

from bot.failure import Failure
from bot.settings import ENV_FILE, PREFIX, GitHubSettings, load

PATH = Path(ENV_FILE)
PRIVATE = 0o600


class _Existing(GitHubSettings):
    """Credentials as `serve` would find them, valid or not."""

    app_id: str | None = None
    private_key: str | None = None
    private_key_file: str | None = None
    webhook_secret: str | None = None
    client_id: str | None = None
    client_secret: str | None = None


class _Dashboard(GitHubSettings):
    public_url: str | None = None


def read_public_url() -> str | None:
    return load(_Dashboard).public_url


def check_can_save_credentials() -> None:
    if taken := load(_Existing).model_dump(exclude=set(GitHubSettings.model_fields), exclude_none=True):
        names = ", ".join(PREFIX + name.upper() for name in taken)
        raise Failure(
            f"credentials are already set, in {PATH} or the environment: {names}\n"
            "setup never replaces them. To register another App, run it in another folder, with these unset"
        )
    if not os.access(PATH if PATH.exists() else PATH.resolve().parent, os.W_OK) or PATH.is_dir():
        raise Failure(f"cannot write {PATH.resolve()}; run setup in a folder of your own")


def format_lines(values: Mapping[str, str | None]) -> str:
    """One line for each setting, the key included: Compose and kubectl read that form too."""
    escaped = {name: r"\n".join(value.splitlines()) for name, value in values.items() if value}
    return "".join(f"{PREFIX}{name}={shlex.quote(value)}\n" for name, value in escaped.items())


def append(values: Mapping[str, str | None]) -> None:
    check_can_save_credentials()  # again: the admin may have spent an hour on GitHub's page
    present = dotenv_values(PATH, encoding="utf-8-sig")  # kubectl refuses a file that has a setting twice
    text = format_lines({name: value for name, value in values.items() if present.get(PREFIX + name) != value})
    PATH.touch(PRIVATE)
    PATH.chmod(PRIVATE)
    with PATH.open("a", encoding="utf-8", newline="\n") as file:
        file.write(f"\n{text}" if file.tell() else text)
        file.flush()
        os.fsync(file.fileno())
