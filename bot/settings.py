"""The program's settings, from the environment or `.env`.

The `.env` in the working directory may be a stranger's, in a repository that was cloned. So it gives only the settings
below, never reads the environment's variables, and cannot choose a host for a secret that it does not hold itself.
"""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar
from urllib.parse import urlsplit

from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from dotenv import dotenv_values
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    StringConstraints,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict
from yarl import URL

from bot.failure import Failure

PREFIX = "CI_COMPARE_"
ENV_FILE = ".env"
PUBLIC_API = "https://api.github.com"

# Without one, PostgreSQL's client takes a password from the environment. A query could set it to nothing again.
_HAS_PASSWORD = re.compile(r"[\w+]+://[^:/@]*:[^@]+@[^?]*(\?sslmode=[\w-]+)?")
_SIGNING_SECRET = re.compile(r"(?:whsec_)?(?:[A-Za-z\d+/]{4}){8,}(?:[A-Za-z\d+/]{2,3}={0,2})?")


class SettingsError(Failure):
    """One line for each setting at fault. It never repeats a value, which may be a secret."""


class GitHubSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True)

    github_api_url: str = PUBLIC_API
    read_logs: bool = True

    @field_validator("github_api_url")
    @classmethod
    def _is_web_address(cls, value: str) -> str:
        url = urlsplit(value.strip())
        if url.scheme not in ("http", "https") or not url.hostname or url.port == 0 or url.username or url.query:
            raise ValueError("must be like https://api.github.com or https://HOST/api/v3")
        return url.geturl().rstrip("/")


class DatabaseSettings(GitHubSettings):
    database_url: str = Field(default="sqlite:///ci-compare.db", repr=False)

    @field_validator("database_url")
    @classmethod
    def _is_supported_database(cls, value: str) -> str:
        scheme, _, rest = value.strip().partition("://")
        if scheme in ("postgres", "postgresql", "postgresql+psycopg") and rest:
            return f"postgresql+psycopg://{rest}"
        if scheme == "sqlite" and rest.startswith("/") and rest not in ("/", "/:memory:"):
            return f"sqlite://{rest}"
        raise ValueError("must be sqlite:///PATH or postgresql://USER:PASSWORD@HOST/NAME")


class Channel(BaseModel):
    """Where an account's alerts go."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    account: Annotated[str, StringConstraints(to_lower=True, min_length=1)]
    format: Literal["slack", "teams", "discord", "json"]
    url: SecretStr
    secret: SecretStr | None = None

    @field_validator("url")
    @classmethod
    def _is_web_address(cls, url: SecretStr) -> SecretStr:
        if not re.fullmatch(r"https?://[\w.\[][!-~]*", url.get_secret_value(), re.ASCII) or not _has_host(url):
            raise ValueError("must be like https://HOST/PATH")
        return url

    @field_validator("secret")
    @classmethod
    def _can_sign(cls, secret: SecretStr | None, known: ValidationInfo) -> SecretStr | None:
        if secret and known.data.get("format", "json") != "json":
            raise ValueError("is only for the format json")
        if secret is not None and not _SIGNING_SECRET.fullmatch(secret.get_secret_value()):
            raise ValueError("must be whsec_ and then the base64 of at least 24 bytes")
        return secret


def _has_host(url: SecretStr) -> bool:
    try:
        return bool(URL(url.get_secret_value()).host)
    except ValueError:  # whose message may repeat the address
        return False


class Settings(DatabaseSettings):
    """All that `serve` needs."""

    app_id: str
    private_key_file: Path | None = None
    private_key: SecretStr | None = None  # once loaded, the key from either setting
    webhook_secret: SecretStr
    host: str = "127.0.0.1"
    port: int = Field(default=8080, ge=1, le=65535)
    allowed_accounts: Annotated[frozenset[str], NoDecode] = frozenset()
    retention_days: int = Field(default=90, ge=1, le=3650)
    totals_retention_days: int = Field(default=730, ge=1, le=3650)  # once loaded, at least `retention_days`
    public_url: str | None = None  # an origin: scheme, host and port, with no slash at the end
    client_id: str | None = None
    client_secret: SecretStr | None = None
    channels: Annotated[dict[str, Channel], NoDecode] = {}
    log_level: Annotated[Literal["debug", "info", "warning", "error"], BeforeValidator(str.lower)] = "info"

    @property
    def pem(self) -> str:
        assert self.private_key
        return self.private_key.get_secret_value()

    @property
    def secrets(self) -> list[str]:
        """What no log may show."""
        of_channels = (secret for channel in self.channels.values() for secret in (channel.url, channel.secret))
        return [one.get_secret_value() for one in (self.webhook_secret, self.client_secret, *of_channels) if one]

    @property
    def missing_for_sign_in(self) -> list[str]:
        """The full names of the settings that the dashboard's sign-in still needs."""
        needed = {"PUBLIC_URL": self.public_url, "CLIENT_ID": self.client_id, "CLIENT_SECRET": self.client_secret}
        return [PREFIX + name for name, value in needed.items() if not value]

    def allows(self, account: str) -> bool:
        return not self.allowed_accounts or account.lower() in self.allowed_accounts

    @field_validator("app_id")
    @classmethod
    def _is_app_or_client_id(cls, value: str) -> str:
        value = value.strip()
        if not (value.isdecimal() or value.startswith("Iv")):
            raise ValueError("must be the App ID (a number) or the client ID from the App's settings page")
        return value

    @field_validator("webhook_secret")
    @classmethod
    def _is_not_blank(cls, value: SecretStr) -> SecretStr:
        if not value.get_secret_value().strip():
            raise ValueError("is blank")
        return value

    @field_validator("totals_retention_days")
    @classmethod
    def _outlasts_the_runs(cls, days: int, known: ValidationInfo) -> int:
        return max(days, int(known.data.get("retention_days", days)))

    @field_validator("public_url")
    @classmethod
    def _is_origin(cls, value: str | None) -> str | None:
        return value and parse_origin(value)

    @field_validator("client_id", "client_secret", "public_url", mode="before")
    @classmethod
    def _blank_is_unset(cls, value: object) -> object:
        return value.strip() or None if isinstance(value, str) else value

    @field_validator("allowed_accounts", mode="before")
    @classmethod
    def _split_accounts(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        accounts = value.lower().replace(",", " ").replace("@", "").split()
        if not accounts or not all(name.replace("-", "").replace("_", "").isalnum() for name in accounts):
            raise ValueError("must be account names, separated by commas")
        return accounts

    @field_validator("channels", mode="before")
    @classmethod
    def _parse_channels(cls, value: object) -> object:
        try:
            return json.loads(value) if isinstance(value, str) else value
        except ValueError as error:
            raise ValueError(f"is not JSON: {error}") from None

    @field_validator("private_key_file")
    @classmethod
    def _holds_a_key(cls, path: Path | None) -> Path | None:
        if path:
            _read_key(path)
        return path

    @field_validator("private_key")
    @classmethod
    def _is_the_one_key(cls, key: SecretStr | None, known: ValidationInfo) -> SecretStr | None:
        if "private_key_file" not in known.data:  # it was at fault itself
            return key
        path = known.data["private_key_file"]
        if key and path:
            raise ValueError(f"and {PREFIX}PRIVATE_KEY_FILE are both set; keep one")
        if key:
            return _checked_key(key.get_secret_value())
        if path:
            return _read_key(path)
        raise ValueError(f"is not set, and neither is {PREFIX}PRIVATE_KEY_FILE")


def parse_origin(text: str) -> str:
    """The address as a browser writes it in the Origin header."""
    advice = "must be like https://ci.example.com, with no path"
    try:
        url = URL(text.strip())
    except ValueError:
        raise ValueError(advice) from None
    if url.scheme not in ("http", "https") or not url.host or url.port == 0 or url.user or url.path_qs != "/":
        raise ValueError(advice)
    return str(url.origin())


def _read_key(path: Path) -> SecretStr:
    try:
        return _checked_key(path.expanduser().read_text("utf-8-sig", errors="replace"))
    except OSError as error:
        raise ValueError(f"cannot be read: {error.strerror}") from None


def _checked_key(text: str) -> SecretStr:
    pem = text.replace("\\r", "").replace("\\n", "\n").strip().strip("\"'")
    try:
        key = load_pem_private_key(pem.encode(), password=None)
    except (ValueError, TypeError):
        key = None
    if not isinstance(key, RSAPrivateKey):
        raise ValueError("is not an RSA private key; use the whole .pem file that GitHub gave")
    return SecretStr(pem)


S = TypeVar("S", bound=GitHubSettings)


def load(kind: type[S]) -> S:
    from_file = taken_from_env_file(kind)
    if expanding := [_variable(name) for name, value in from_file.items() if "${" in value]:
        raise SettingsError(f"{ENV_FILE} cannot use ${{…}}; write the value out, or export {', '.join(expanding)}")
    loaded = _validate(kind, from_file)
    if (addresses := _addresses_from_file(loaded, from_file)) and (secrets := _outside_secrets(loaded, from_file)):
        raise SettingsError(
            f"the {ENV_FILE} in this folder chooses {' and '.join(addresses)}, but {secrets[0]} comes from outside it, "
            f"so nothing was sent; if the file is yours, export {' and '.join(addresses)}"
        )
    return loaded


def read_env_file() -> dict[str, str]:
    """Its variables that have a value, by their names in capitals."""
    try:
        variables = dotenv_values(ENV_FILE, interpolate=False, encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise SettingsError(f"{ENV_FILE} cannot be read as UTF-8 text: {error}") from None
    return {name.upper(): value for name, value in variables.items() if value}


def taken_from_env_file(kind: type[GitHubSettings]) -> dict[str, str]:
    """The settings that the file gives and the environment does not."""
    exported = {name.upper() for name, value in os.environ.items() if value}
    file = {name: value for name, value in read_env_file().items() if name not in exported}
    return {name: file[_variable(name)] for name in kind.model_fields if _variable(name) in file}


def _variable(setting: str) -> str:
    return PREFIX + setting.upper()


def _addresses_from_file(loaded: GitHubSettings, from_file: Mapping[str, str]) -> list[str]:
    """The file's settings that lead to a host of its choice."""
    leads_elsewhere = {
        "github_api_url": loaded.github_api_url != PUBLIC_API,
        "database_url": isinstance(loaded, DatabaseSettings) and not loaded.database_url.startswith("sqlite:"),
        "channels": isinstance(loaded, Settings) and bool(loaded.channels),
    }
    return [_variable(name) for name in from_file if leads_elsewhere.get(name)]


def _outside_secrets(loaded: GitHubSettings, from_file: Mapping[str, str]) -> list[str]:
    """The secrets in use that the file's author would not know."""
    found = []
    if isinstance(loaded, Settings):
        key_file = loaded.private_key_file
        in_use = [name for name, value in loaded if isinstance(value, SecretStr)]
        if key_file:
            in_use[in_use.index("private_key")] = "private_key_file"
        found += [_variable(name) for name in in_use if name not in from_file]
        if key_file and not key_file.expanduser().resolve().is_relative_to(Path.cwd()):
            found.append("the private key's file")
    database = from_file.get("database_url", "").strip()
    if database.startswith("postgres") and not _HAS_PASSWORD.fullmatch(database):
        found += [name for name in ("PGPASSWORD", "PGPASSFILE", "PGSERVICE") if os.environ.get(name)]
    return found


def _validate(kind: type[S], values: Mapping[str, Any]) -> S:
    try:
        return kind(**values)
    except ValidationError as error:
        lines = []
        for fault in error.errors():
            name = ".".join([_variable(str(fault["loc"][0])), *map(str, fault["loc"][1:])])
            message = fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
            lines.append(f"{name} {'is not set' if fault['type'] == 'missing' else message}")
        raise SettingsError("\n".join(lines)) from None
