"""The names and settings of repositories and their workflows."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import sqlalchemy as sa
from pydantic import TypeAdapter

from bot.config import Config, SettingsFile
from bot.model.run import Run
from bot.store.database import Connection, upsert
from bot.store.schema import Scope
from bot.store.schema.history import repositories, workflows

LOOKED_UP_AT_ONCE = 1000

_FILES = TypeAdapter(list[SettingsFile])


@dataclass(frozen=True)
class StoredRepository:
    scope: Scope
    full_name: str
    url: str
    default_branch: str = ""  # empty until a webhook has named it
    former_default_branch: str | None = None
    config: Config = Config()  # noqa: RUF009 (it is frozen)


def save(connection: Connection, scope: Scope, *, full_name: str, url: str, default_branch: str) -> None:
    """A default branch that differs from the stored one makes that the former one."""
    facts = dict(full_name=full_name, url=url, default_branch=default_branch, updated=datetime.now(UTC))
    before = repositories.c.default_branch
    former = sa.case(((before != default_branch) & (before != ""), before), else_=repositories.c.former_default_branch)
    insert = upsert(connection, repositories).values(**scope.columns, **facts)
    connection.execute(
        insert.on_conflict_do_update(
            index_elements=repositories.primary_key, set_=facts | {"former_default_branch": former}
        )
    )


def set_former_default_branch(connection: Connection, scope: Scope, branch: str) -> None:
    connection.execute(repositories.update().where(scope.owns(repositories)).values(former_default_branch=branch))


def set_config(connection: Connection, scope: Scope, config: Config) -> None:
    settings = config.model_dump(mode="json", exclude_defaults=True)
    connection.execute(repositories.update().where(scope.owns(repositories)).values(settings=settings))


def set_settings(connection: Connection, scope: Scope, files: Sequence[SettingsFile], config: Config) -> None:
    connection.execute(
        repositories.update()
        .where(scope.owns(repositories))
        .values(
            settings=config.model_dump(mode="json", exclude_defaults=True),
            settings_files=_FILES.dump_python(list(files), mode="json", exclude_defaults=True),
        )
    )


def get_settings_files(connection: Connection, scope: Scope) -> list[SettingsFile] | None:
    """Empty if they were never read, and None if the repository itself is not stored."""
    row = connection.execute(sa.select(repositories.c.settings_files).where(scope.owns(repositories))).first()
    return _FILES.validate_python(row.settings_files or []) if row else None


def get(connection: Connection, scope: Scope) -> StoredRepository:
    row = connection.execute(repositories.select().where(scope.owns(repositories))).mappings().first()
    return _repository(row) if row else StoredRepository(scope, "", "")


def find(connection: Connection, ids: Collection[int]) -> dict[int, StoredRepository]:
    """By GitHub's id. Of two installations that hold a repository, the one that heard of it last has it now."""
    wanted, found = list(ids), {}
    for start in range(0, len(wanted), LOOKED_UP_AT_ONCE):
        query = repositories.select().where(repositories.c.repository.in_(wanted[start : start + LOOKED_UP_AT_ONCE]))
        for row in connection.execute(query.order_by(repositories.c.updated)).mappings():
            found[row["repository"]] = _repository(row)
    return found


def _repository(row: sa.RowMapping) -> StoredRepository:
    return StoredRepository(
        Scope(row["installation"], row["repository"]),
        row["full_name"],
        row["url"],
        row["default_branch"],
        row["former_default_branch"],
        Config.model_validate(row["settings"] or {}),
    )


def lock_workflow(connection: Connection, scope: Scope, run: Run) -> None:
    """Note the run's repository and workflow. The workflow's row stays locked until the transaction ends."""
    url = run.url.partition("/actions/runs/")[0]
    known_by_url = dict(full_name="/".join(url.split("/")[-2:]), url=url, default_branch="", updated=run.started)
    connection.execute(upsert(connection, repositories).on_conflict_do_nothing(), scope.columns | known_by_url)

    insert = upsert(connection, workflows)
    new, is_latest = insert.excluded, insert.excluded.last_run >= workflows.c.last_run
    latest = {name: sa.case((is_latest, new[name]), else_=workflows.c[name]) for name in ("name", "path", "last_run")}
    if run.workflow == run.workflow_path.rpartition("/")[2]:  # with `run-name`, a listed run has only its file's name
        del latest["name"]
    connection.execute(
        insert.on_conflict_do_update(index_elements=workflows.primary_key, set_=latest),
        scope.columns | dict(id=run.workflow_id, name=run.workflow, path=run.workflow_path, last_run=run.started),
    )


def workflow_names(connection: Connection, scope: Scope) -> dict[int, str]:
    query = sa.select(workflows.c.id, workflows.c.name).where(scope.owns(workflows))
    return {row.id: row.name for row in connection.execute(query)}


def namesakes_of_workflow(connection: Connection, scope: Scope, run: Run) -> list[int]:
    """The other workflows with the name of this run's, the most recently run first."""
    query = sa.select(workflows.c.id).where(
        scope.owns(workflows), workflows.c.name == run.workflow, workflows.c.id != run.workflow_id
    )
    return list(connection.scalars(query.order_by(workflows.c.last_run.desc())))
