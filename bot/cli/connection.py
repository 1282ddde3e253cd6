"""A repository as the user's own token sees it, with a SQLite cache in place of the server's database."""

import contextlib
import os
import re
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import quote, urlsplit

from bot import settings
from bot.cli.address import Address
from bot.cli.credentials import API_SETTING, choose_token
from bot.config import Config, Problem, combine
from bot.failure import Failure
from bot.github.accounts import Repository, by_name, describe
from bot.github.client import Client, RepositoryClient, Token, new_session
from bot.github.errors import NotFound, Postponed, Refused, Unauthorized, Unavailable
from bot.render.figures import date_and_time
from bot.render.text import plain
from bot.reviewers import REVIEWERS
from bot.services.run_repository import RunRepository
from bot.services.settings_files import SettingsFiles
from bot.store import retention
from bot.store.database import Database, DatabaseError
from bot.store.migrations import migrate
from bot.store.schema import Scope

RETENTION = timedelta(days=90)
WEEK_SECONDS = 7 * 86400


@dataclass(frozen=True)
class Connection:
    run_repository: RunRepository
    repository: Repository
    config: Config
    problems: Sequence[Problem]


@contextlib.asynccontextmanager
async def connect(address: Address, *, reserve: float = 0) -> AsyncIterator[Connection]:
    """`reserve` is the share of the hourly allowance to leave for the token's other uses."""
    chosen = settings.load(settings.GitHubSettings)
    api = chosen.github_api_url
    if api == settings.PUBLIC_API and not address.is_on(api):  # before github.com gets to see another server's token
        raise _wrong_host_failure(address, api)
    token = choose_token(api)
    with _explain_errors(api, token):
        async with new_session() as session:
            client = Client(session, api, token)
            repo = by_name(client, address.owner, address.name)
            repository = await _find_repository(repo, address, api, token)
            in_force = combine(await SettingsFiles().fetch(repo, repository))
            limited = RepositoryClient(client.with_reserve(reserve), repo.path)

            async def may_read_logs() -> bool:
                return chosen.read_logs and in_force.config.logs

            with _open_cache(api) as database:
                run_repository = RunRepository(
                    database,
                    Scope(0, repository.id),
                    limited,
                    receives_webhooks=False,
                    may_read_logs=may_read_logs,
                    reviewers=REVIEWERS,
                )
                yield Connection(run_repository, repository, in_force.config, in_force.problems)


def when_to_return(limit: Postponed) -> str:
    then = datetime.now(UTC) + timedelta(seconds=limit.seconds, minutes=1)  # it is shown without its seconds
    return f"{plain(str(limit))}; run this again after {date_and_time(then)}"


async def _find_repository(repo: RepositoryClient, address: Address, api: str, token: Token) -> Repository:
    hint = "" if address.is_on(api) else f"; if {address.host} has another API, set {API_SETTING}"
    try:
        repository = await describe(repo)
    except NotFound:
        raise Failure(f"{api} has no repository {address.full_name} that {token.name} may read{hint}") from None
    except Unauthorized as error:
        raise Unauthorized(f"{error}{hint}") from None
    if not address.is_on(repository.html_url):
        raise _wrong_host_failure(address, api)
    return repository


def _wrong_host_failure(address: Address, api: str) -> Failure:
    return Failure(f"{api} is not the API of {address.host}; set {API_SETTING}, as in https://{address.host}/api/v3")


@contextlib.contextmanager
def _explain_errors(api: str, token: Token) -> Iterator[None]:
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
def _open_cache(api: str) -> Iterator[Database]:
    home = Path(os.environ.get("XDG_CACHE_HOME", ""))
    folder = (home if home.is_absolute() else Path.home() / ".cache") / "ci-compare"
    file = folder / f"{re.sub(r'[^a-z0-9.-]', '_', urlsplit(api).netloc.lower())}.db"
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        must_prune = _is_first_use_this_week(file)
        file.touch(0o600)  # it holds private repositories' job names and errors
    except OSError as error:
        raise Failure(f"cannot keep a cache in {folder}: {error.strerror}; set XDG_CACHE_HOME") from None
    with contextlib.closing(Database(f"sqlite:///{quote(str(file))}")) as database:
        try:
            with database.transaction() as connection:
                migrate(connection)
                if must_prune:
                    retention.prune_runs(connection, RETENTION)
                    retention.prune_results(connection, RETENTION, RETENTION)
                    retention.prune_records(connection)
            yield database
        except DatabaseError as error:
            raise Failure(f"cannot use the cache {file}, which is safe to delete: {error}") from None


def _is_first_use_this_week(file: Path) -> bool:
    """Pruning at every start would keep a backtest that reaches back beyond the retention from resuming."""
    return file.exists() and file.stat().st_mtime // WEEK_SECONDS != time.time() // WEEK_SECONDS
