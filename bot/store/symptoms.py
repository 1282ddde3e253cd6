"""Pull requests' symptoms, kept apart from their results so that each new run can be checked against them cheaply."""

from collections.abc import Collection, Sequence
from dataclasses import fields
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa
from pydantic import TypeAdapter

from bot.model.run import Run
from bot.model.symptom import Assessment, StoredSymptom, Symptom
from bot.store.database import Connection
from bot.store.schema import Scope
from bot.store.schema.results import symptoms

MAX_LISTED = 200
MAX_SHARED = 20_000

_JSON = TypeAdapter(StoredSymptom)


def _columns(one: StoredSymptom) -> dict[str, object]:
    is_shared = bool(one.elsewhere and (one.elsewhere.pulls or one.elsewhere.in_other_repositories))
    return dict(is_shared=is_shared, details=_JSON.dump_json(one, exclude_defaults=True))


def replace_for_run(
    connection: Connection, scope: Scope, pull: int, author: str, run: Run, assessments: Sequence[Assessment]
) -> None:
    """Earlier attempts keep theirs: an outage is no less one because a re-run got through."""
    attempt = (symptoms.c.run_id == run.id) & (symptoms.c.attempt == run.result_attempt)
    connection.execute(symptoms.delete().where(scope.owns(symptoms), attempt))
    for position, assessment in enumerate(assessments):
        place = dict(attempt=run.result_attempt, position=position)
        facts: dict[str, Any] = {one.name: getattr(assessment, one.name) for one in fields(Assessment)} | place
        stored = StoredSymptom(repository=scope.repository, pull=pull, author=author, run=run.id, **facts)
        keys = dict(run_id=run.id, workflow_id=run.workflow_id, key=stored.symptom.key, seen=stored.symptom.seen)
        connection.execute(symptoms.insert(), scope.columns | place | keys | _columns(stored))


def update(connection: Connection, installation: int, one: StoredSymptom) -> None:
    which = sa.tuple_(*symptoms.primary_key) == (installation, one.repository, one.run, one.attempt, one.position)
    connection.execute(symptoms.update().where(which).values(_columns(one)))


def _select(connection: Connection, *where: sa.ColumnElement[bool], limit: int = MAX_LISTED) -> list[StoredSymptom]:
    query = sa.select(symptoms.c.details).where(*where).order_by(symptoms.c.seen.desc()).limit(limit)
    return list(map(_JSON.validate_json, connection.scalars(query)))


def near(
    connection: Connection, scope: Scope, run: Run, within: timedelta, limit: int = MAX_LISTED
) -> list[StoredSymptom]:
    """Those of the run's workflow, from around the time of its latest attempt."""
    period = symptoms.c.seen.between(run.ended - within, run.ended + within)
    return _select(connection, scope.owns(symptoms), symptoms.c.workflow_id == run.workflow_id, period, limit=limit)


def in_other_repositories(
    connection: Connection, scope: Scope, symptom: Symptom, within: timedelta
) -> list[StoredSymptom]:
    """Those of the same installation that have this one's key."""
    others = (symptoms.c.installation == scope.installation) & (symptoms.c.repository != scope.repository)
    period = symptoms.c.seen.between(symptom.seen - within, symptom.seen + within)
    return _select(connection, others, symptoms.c.key == symptom.key, period)


def shared(connection: Connection, scopes: Collection[Scope], since: datetime) -> list[StoredSymptom]:
    """Those that several authors had, in these repositories."""
    visible = {(scope.installation, scope.repository) for scope in scopes}
    installations = symptoms.c.installation.in_({installation for installation, _ in visible})
    query = sa.select(*symptoms.c["installation", "repository", "details"]).where(
        installations, symptoms.c.is_shared, symptoms.c.seen >= since
    )
    rows = connection.execute(query.order_by(symptoms.c.seen.desc()).limit(MAX_SHARED))
    return [_JSON.validate_json(row.details) for row in rows if (row.installation, row.repository) in visible]
