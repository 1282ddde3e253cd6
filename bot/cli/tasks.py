"""`ci-compare tasks`"""

import contextlib
from typing import Annotated

import typer

from bot import settings
from bot.failure import Failure
from bot.render.text import plain, pluralise

ID_LENGTH = 12


def tasks(
    retry: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Retry this task, or 'all'. May be repeated.")
    ] = None,
) -> None:
    """List the work that was given up on and why, or retry it."""
    from bot.app import FEATURES
    from bot.store import tasks as stored
    from bot.store.database import Database
    from bot.store.migrations import schema_state
    from bot.tasks.feature import UnreadableTask

    with contextlib.closing(Database(settings.load(settings.DatabaseSettings).database_url)) as database:
        if database.file and not database.file.exists():
            raise Failure(f"there is no database at {database.file}; set CI_COMPARE_DATABASE_URL as for `serve`")
        with database.transaction() as connection:
            if (state := schema_state(connection)) != "current":
                raise Failure(f"the database is {state}; use the release of ci-compare that serves from it")
            given_up = stored.given_up(connection)
            if retry:
                chosen = {id for wanted in retry for id in _matching(wanted, [task.id for task in given_up])}
                stored.requeue(connection, list(chosen))

    if retry:
        print(f"{pluralise(len(chosen), 'task')} queued again.")
        return
    for task in given_up:
        try:
            subject = FEATURES.read(task).subject
        except UnreadableTask:
            subject = {"installation": task.installation}
        about = " ".join(f"{name}={plain(str(value))}" for name, value in subject.items())
        print(f"{task.id[:ID_LENGTH]}  {task.given_up:%F %R} UTC  {task.kind}  {about}")
        print(f"    after {pluralise(task.failures, 'failure')}: {plain(task.error or '')}")
    print("Retry with --retry ID or --retry all." if given_up else "Nothing was given up on.")


def _matching(wanted: str, ids: list[str]) -> list[str]:
    if wanted == "all":
        return ids
    found = [id for id in ids if id.startswith(wanted)]
    if len(found) != 1:
        raise Failure(f"{wanted!r} is not the id of one task that was given up on; `ci-compare tasks` lists them")
    return found
