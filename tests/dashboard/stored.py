"""Stores a history without a server, and reads the tables of pages."""

import csv
import io
from dataclasses import replace
from datetime import timedelta
from hashlib import sha1

from bot.config import Config
from bot.model.period import Period
from bot.model.usage import Selection
from bot.store import runs
from bot.store.repositories import StoredRepository
from bot.store.schema import Scope
from bot.web.dashboard.layout import Location
from tests import builders
from tests.builders import NOW, REPOSITORY

ENGINE = StoredRepository(Scope(1, 2), "acme/engine", REPOSITORY, "main", config=Config(prices={"gpu": 0.5}))
TWO_WEEKS = Selection(Period.last_days(14, NOW))  # runs of ages 0 to 27
AT = Location(owner="acme", repo="engine", days=14)
LINUX = ["ubuntu-latest"]


def save(connection, jobs, age, repository=ENGINE, **fields):
    run = builders.run(jobs, age, **dict(branch="main", sha=sha1(b"%r" % age).hexdigest(), workflow_id=1) | fields)
    runs.save(connection, repository.scope, replace(run, finished=max(one.finished for one in run.jobs)))
    return run


def rerun(connection, run, *jobs):
    """The jobs run again, a minute after the run ended."""
    started = max(one.finished for one in run.jobs) + timedelta(minutes=1)
    again = {one.name: replace(one, attempt=2, started=started) for one in jobs}
    first = [replace(one, attempt=1) for one in run.jobs]
    whole = dict(
        jobs=[again.get(one.name, one) for one in first], superseded_jobs=[one for one in first if one.name in again]
    )
    facts = dict(attempt=2, conclusion="success", finished=max(one.finished for one in again.values()))
    runs.save(connection, ENGINE.scope, replace(run, **whole, **facts))


def read(table):
    return list(csv.DictReader(io.StringIO(table.to_csv())))


def column(page, table, title):
    return {next(iter(row.values())): row[title] for row in read(page.find_table(table))}
