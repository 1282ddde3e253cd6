"""A repository as the user's own token sees it, with a cache in place of the server's database."""

import contextlib
import os
import re
from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import quote, urlsplit

from bot import settings
from bot.cli.terminal.address import Address
from bot.config import Config, Problem
from bot.failure import Failure
from bot.github.accounts import Repository, by_name, describe
from bot.github.client import Client, RepositoryClient, Token, new_session
from bot.github.errors import NotFound, Postponed, Refused, Unauthorized, Unavailable
from bot.render.figures import date_and_time
from bot.render.text import plain
from bot.services.run_repository import RunRepository
from bot.services.settings_files import SettingsFiles
from bot.store.database import Database, DatabaseError
from bot.store.migrations import migrate
from bot.store.schema import Scope

TOKEN_VARIABLES = ("GH_TOKEN", "GITHUB_TOKEN")
API_SETTING = f"{settings.PREFIX}GITHUB_API_URL"
PUBLIC_API = "https://api.github.com"


@dataclass(frozen=True)
class Connection:
    run_repository: RunRepository
    repository: Repository
    config: Config
    problems: Sequence[Problem]


@contextlib.asynccontextmanager
async def connect(address: Address, *, reserve: float = 0) -> AsyncIterator[Connection]:
    """`reserve` is the share of the hourly allowance to leave for the token's other uses."""
    api = settings.load(settings.GitHubSettings).github_api_url
    if api == PUBLIC_API and not address.is_on(api):  # before github.com gets to see another server's token
        raise _elsewhere(address, api)
    token = _token()
    with _explained(api, token):
        async with new_session() as session:
            client = Client(session, api, token)
            repo = by_name(client, address.owner, address.name)
            repository = await _find(repo, address, api, token)
            config, problems = await SettingsFiles(name_refusals=True).read(repo, repository)
            frugal = RepositoryClient(client.with_reserve(reserve), repo.path)
            with _cache(api) as database:
                run_repository = RunRepository(database, Scope(0, repository.id), frugal, receives_webhooks=False)
                yield Connection(run_repository, repository, config, problems)


def when_to_return(limit: Postponed) -> str:
    then = datetime.now(UTC) + timedelta(seconds=limit.seconds, minutes=1)  # it is shown without its seconds
    return f"{plain(str(limit))}; run this again after {date_and_time(then)}"


def _token() -> Token:
    for variable in TOKEN_VARIABLES:
        if value := os.environ.get(variable, "").strip():
            if not re.fullmatch(r"[!-~]+", value):
                raise Failure(f"{variable} is not a token: it holds spaces or other characters that no token has")
            return Token(value, variable)
    raise Failure("set GH_TOKEN or GITHUB_TOKEN to a token that can read the repository; `gh auth token` prints one")


async def _find(repo: RepositoryClient, address: Address, api: str, token: Token) -> Repository:
    hint = "" if address.is_on(api) else f"; if {address.host} has another API, set {API_SETTING}"
    try:
        repository = await describe(repo)
    except NotFound:
        raise Failure(f"{api} has no repository {address.full_name} that {token.name} may read{hint}") from None
    except Unauthorized as error:
        raise Unauthorized(f"{error}{hint}") from None
    if not address.is_on(repository.html_url):
        raise _elsewhere(address, api)
    return repository


def _elsewhere(address: Address, api: str) -> Failure:
    return Failure(f"{api} is not the API of {address.host}; set {API_SETTING}, as in https://{address.host}/api/v3")


@contextlib.contextmanager
def _explained(api: str, token: Token) -> Iterator[None]:
    try:
        yield
    except Postponed as limit:
        raise Failure(when_to_return(limit)) from None
    except Unauthorized as error:
        raise Failure(f"{api} does not accept the token in {token.name}: {plain(str(error))}") from None
    except Refused as error:
        advice = f"{token.name} needs read access to actions and pull requests"
        raise Failure(f"{api} refused {plain(str(error))}; {advice}") from None
    except Unavailable as error:
        raise Failure(f"no usable answer from {api}: {plain(str(error))}") from None


@contextlib.contextmanager
def _cache(api: str) -> Iterator[Database]:
    home = Path(os.environ.get("XDG_CACHE_HOME", ""))
    folder = (home if home.is_absolute() else Path.home() / ".cache") / "ci-compare"
    file = folder / f"{re.sub(r'[^a-z0-9.-]', '_', urlsplit(api).netloc.lower())}.db"
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        file.touch(0o600)  # it holds private repositories' job names and errors
    except OSError as error:
        raise Failure(f"cannot keep a cache in {folder}: {error.strerror}; set XDG_CACHE_HOME") from None
    with contextlib.closing(Database(f"sqlite:///{quote(str(file))}")) as database:
        try:
            with database.transaction() as connection:
                migrate(connection)
            yield database
        except DatabaseError as error:
            raise Failure(f"cannot use the cache {file}, which is safe to delete: {error}") from None
