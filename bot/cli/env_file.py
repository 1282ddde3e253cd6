"""Keeps a new App's credentials in `.env`, beside whatever other settings are there."""

import io
import os
import shlex
import tempfile
from collections.abc import Mapping
from pathlib import Path

from dotenv.parser import parse_stream

from bot.failure import Failure
from bot.settings import ENV_FILE, PREFIX, GitHubSettings, load

PATH = Path(ENV_FILE)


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
    if PATH.is_dir() or not all(os.access(path, os.W_OK) for path in (PATH, PATH.resolve().parent) if path.exists()):
        raise Failure(f"cannot write {PATH.resolve()}; run setup in a folder of your own")


def format_lines(values: Mapping[str, str | None]) -> str:
    """One line for each setting, the key included: Compose and kubectl read that form too."""
    escaped = {name: r"\n".join(value.splitlines()) for name, value in values.items() if value}
    return "".join(f"{PREFIX}{name}={shlex.quote(value)}\n" for name, value in escaped.items())


def save(values: Mapping[str, str | None]) -> None:
    """A line that is there already gives way, since kubectl refuses a file that has a setting twice."""
    check_can_save_credentials()  # again: the admin may have spent an hour on GitHub's page
    path, replaced = PATH.resolve(), {PREFIX + name for name, value in values.items() if value}
    lines = parse_stream(io.StringIO(path.read_text("utf-8-sig") if path.exists() else ""))
    kept = "".join(line.original.string for line in lines if (line.key or "").upper() not in replaced).rstrip("\n")
    descriptor, draft = tempfile.mkstemp(prefix=ENV_FILE, dir=path.parent)  # only its owner can read it
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8", newline="\n") as file:
            file.write((kept and f"{kept}\n") + format_lines(values))
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
