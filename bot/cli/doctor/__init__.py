"""`ci-compare doctor` checks a deployment. A check that fails stops only those that depend on it."""

import asyncio
import os
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import closing
from pathlib import Path

import typer

from bot.cli.doctor import inspection
from bot.cli.doctor.app import check_installations, check_registration
from bot.cli.doctor.endpoints import check_deliveries, check_sign_in, check_webhook
from bot.cli.doctor.inspection import CheckResult
from bot.cli.output import write
from bot.github.app import App
from bot.github.client import new_session
from bot.github.errors import GitHubError, NotFound, Unauthorized
from bot.settings import DatabaseSettings, Settings, SettingsError, load
from bot.store import tasks
from bot.store.database import Database, DatabaseError
from bot.store.migrations import schema_state

_COLOURS = {"ok": "green", "note": "cyan", "warning": "yellow", "fault": "red"}
_CHECK_CREDENTIALS = (
    "Check that CI_COMPARE_APP_ID and the private key are those of one App at CI_COMPARE_GITHUB_API_URL, "
    "that the key is still listed in the App's settings, and that this machine's clock is right."
)
_CHECK_CONNECTION = (
    "Check CI_COMPARE_GITHUB_API_URL, this machine's proxy and GitHub's status, then try again. "
    "For a certificate from a private CA, set SSL_CERT_FILE."
)


def examine() -> bool:
    """Print the result of each check. False if there is a fault."""
    counts = asyncio.run(_print_results())
    write(f"\nFaults: {counts['fault']}. Warnings: {counts['warning']}.")
    return not counts["fault"]


async def _print_results() -> Counter[str]:
    counts: Counter[str] = Counter()
    async for result in _run_checks():
        counts[result.level] += 1
        write(f"{typer.style(f'{result.level:8}', fg=_COLOURS[result.level])} {result.subject}: {result.fact}")
        if result.remedy:
            write(f"{'':8} {result.remedy}")
    return counts


async def _run_checks() -> AsyncIterator[CheckResult]:
    try:
        settings = load(Settings)
    except SettingsError as error:
        remedy = "Set this in .env or the environment. For a new App, `ci-compare setup` writes the credentials."
        for line in str(error).splitlines():
            yield CheckResult("fault", "Settings", line, remedy)
        return
    yield CheckResult("ok", "Settings", "complete, with a well-formed private key")
    for result in _check_database(settings):
        yield result
    async for result in _check_github(settings):
        yield result


async def _check_github(settings: Settings) -> AsyncIterator[CheckResult]:
    async with new_session() as session:
        app = App(session, settings.github_api_url, settings.app_id, settings.pem, retry_refusals=False)
        try:
            registration = await inspection.fetch_registration(app.client)
        except GitHubError as error:
            remedy = _CHECK_CREDENTIALS if isinstance(error, Unauthorized | NotFound) else _CHECK_CONNECTION
            yield CheckResult("fault", "App", str(error), remedy)
            return
        yield CheckResult("ok", "App", f"{settings.github_api_url} accepts the key of {registration.slug}")
        for result in check_registration(registration):
            yield result
        checks = {
            "Webhook": check_webhook(app, session, settings),
            "Deliveries": check_deliveries(app),
            "Sign-in": check_sign_in(session, registration, settings),
            "Installations": check_installations(app, registration, settings),
        }
        for subject, check in checks.items():
            try:
                async for result in check:
                    yield result
            except GitHubError as error:
                yield CheckResult("fault", subject, f"could not be checked: {error}", _CHECK_CONNECTION)


def _check_database(settings: DatabaseSettings) -> Iterator[CheckResult]:
    try:
        with closing(Database(settings.database_url)) as database:
            if database.file and not _is_writable(database.file):
                remedy = "Create its folder and let this user write there, or change CI_COMPARE_DATABASE_URL."
                yield CheckResult("fault", "Database", f"cannot write {database.file.resolve()}", remedy)
            elif database.file and not database.file.exists():  # connecting would create it
                yield CheckResult("ok", "Database", f"`ci-compare serve` will create {database.file.resolve()}")
            else:
                yield from _check_contents(database)
    except DatabaseError as error:
        remedy = "Check CI_COMPARE_DATABASE_URL, and that the database is running and lets this user in."
        yield CheckResult("fault", "Database", str(error).removeprefix("database: "), remedy)


def _is_writable(file: Path) -> bool:
    """SQLite keeps its log beside the file, so the folder counts too."""
    return os.access(file.parent, os.W_OK | os.X_OK) and (not file.exists() or os.access(file, os.W_OK))


def _check_contents(database: Database) -> Iterator[CheckResult]:
    with database.connect() as connection:
        match schema_state(connection):
            case "newer":
                yield CheckResult("fault", "Database", "its schema is newer than this release", "Upgrade ci-compare.")
            case "empty" | "older":
                yield CheckResult("ok", "Database", "reachable; `ci-compare serve` will bring its schema up to date")
            case "current":
                backlog = tasks.backlog(connection)
                yield CheckResult("ok", "Database", f"reachable and up to date; tasks pending: {backlog.pending}")
                if backlog.given_up:
                    remedy = "`ci-compare tasks` says why, and can retry them."
                    yield CheckResult("warning", "Tasks", f"{backlog.given_up} given up on", remedy)
