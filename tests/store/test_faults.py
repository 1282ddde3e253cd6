"""An outage is waited out. A bug is not."""

import contextlib
from datetime import timedelta

import pytest
import sqlalchemy as sa

from bot.settings import DatabaseSettings
from bot.store import replicas
from bot.store.database import Database, DatabaseError


@pytest.fixture
def opened(database):
    with contextlib.closing(Database(DatabaseSettings(database_url=database, _env_file=None).database_url)) as opened:
        yield opened


@pytest.mark.parametrize("statement", ["selec 1", "select * from no_such_table", "select no_such_column"])
def test_a_faulty_statement_is_no_outage(opened, statement):
    with pytest.raises(sa.exc.DBAPIError), opened.connect() as connection:
        connection.exec_driver_sql(statement)


def test_a_database_that_takes_no_writes_is_an_outage(opened, backend):
    read_only = {"sqlite": "pragma query_only = on", "postgresql": "set transaction read only"}[backend]
    with pytest.raises(DatabaseError), opened.connect() as connection:
        connection.exec_driver_sql(read_only)
        connection.exec_driver_sql("create table anything (id integer)")


def test_a_job_that_was_claimed_and_not_finished_is_due_when_its_lease_ends(connection):
    def claim(lease):
        return replicas.claim_periodic_job(connection, "clean up", timedelta(days=1), timedelta(minutes=lease))

    assert [claim(-1), claim(15), claim(15)] == [True, True, False]
