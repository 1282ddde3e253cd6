"""Webhooks that keep failing."""

import asyncio
import contextlib
from datetime import timedelta

import pytest

from bot.github.app import App
from bot.github.client import new_session
from bot.settings import DatabaseSettings
from bot.store import limits
from bot.store.database import Database
from bot.store.migrations import migrate
from bot.tasks import redelivery
from tests.builders import github_jobs
from tests.harness import sql
from tests.postgres import free_port
from tests.standin.server import PEM
from tests.standin.world import APP_ID


@pytest.fixture
def sweep(github, database, monkeypatch):
    """Runs one sweep, and returns how many redeliveries it asked for."""
    monkeypatch.setattr(limits, "WRITE_GAP", timedelta(0))
    github.hook_url = f"http://127.0.0.1:{free_port()}/webhook"  # nobody listens
    url = DatabaseSettings(database_url=database, _env_file=None).database_url

    async def sweep():
        with contextlib.closing(Database(url)) as opened:
            await opened.write(migrate)
            async with new_session() as session:
                github.seen.clear()
                await redelivery.redeliver_failed(opened, App(session, github.url, str(APP_ID), PEM).client)
        return len([seen for seen in github.seen if seen.line.endswith("/attempts")])

    return lambda: asyncio.run(sweep())


def test_requests_are_spread_over_sweeps_back_off_and_end(github, database, sweep, monkeypatch):
    monkeypatch.setattr(redelivery, "REQUESTS_PER_SWEEP", 2)
    monkeypatch.setattr(redelivery, "MAX_REQUESTS", 3)
    repo = github.install().repo()
    github.send(*(github.finished(repo.run(github_jobs())) for _ in range(3)))
    assert [sweep(), sweep(), sweep()] == [2, 1, 0]

    def sweep_much_later():
        sql(database, "update redeliveries set next_request = noticed where next_request is not null")
        return sweep()

    github.deliveries[0].status = 202  # as if somebody had sent it again by hand
    assert [sweep_much_later() for _ in range(3)] == [2, 2, 0]
