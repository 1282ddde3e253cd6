"""Advice from a stored history, on both databases, and its pages' tables."""

from dataclasses import replace
from datetime import timedelta

import pytest

from bot.advice import replays, store
from bot.advice.pages import build_advice_page, build_evidence_page
from bot.model.period import Period
from bot.model.usage import Selection
from tests import builders
from tests.builders import NOW, job
from tests.dashboard.stored import AT, ENGINE, read, save
from tests.store.conftest import connection  # noqa: F401


@pytest.fixture
def replay(connection):  # noqa: F811
    """A week of pull requests that each queued for half an hour, after older runs that were fetched as a baseline."""
    for age in range(14):
        started = builders.run(age=age).started + timedelta(seconds=1805)
        save(connection, [job("build", queued=1805, started=started)], age, event="pull_request", branch=f"t{age}")
    for age in range(20, 60, 4):
        save(connection, [job("build")], age)

    def for_days(days):
        replays._cache.clear()
        return replays.replay(connection, ENGINE.scope, Selection(Period.last_days(days, NOW)))

    return for_days


def test_a_saving_is_that_of_its_own_days_whatever_else_the_period_holds(replay):
    assert [replay(days).advice[0].wait_seconds / 3600 for days in (3, 7, 30, 365)] == [3, 7, 7, 7]


def test_an_entrys_page_lists_waits_that_add_up_to_its_figure(replay):
    found, period = replay(30), Period.last_days(30, NOW)
    [advice] = found.advice
    [entry] = read(build_advice_page([replays.RankedAdvice(ENGINE, advice, found)], 0, period, AT).find_table("advice"))
    rows = read(build_evidence_page(advice, found, period).find_table("evidence"))
    assert {row["Waited (seconds)"] for row in rows} == {"2105"}
    assert sum(int(row["Wait saved (seconds)"]) for row in rows) == int(entry["Saves waiting (seconds)"]) == 14 * 1800


def test_past_the_limit_the_latest_runs_are_replayed_and_that_is_said(replay, monkeypatch):
    monkeypatch.setattr(store, "MAX_RUNS", 10)
    monkeypatch.setattr(store, "LOADED_AT_ONCE", 5)
    found = replay(30)
    assert (found.since, found.waits.commits) == (builders.run(age=8).started, 9)
    assert found.advice[0].wait_seconds == 9 * 1800 and found.share == pytest.approx(9 / 24)
    page = build_advice_page([replays.RankedAdvice(ENGINE, found.advice[0], found)], 0, Period.last_days(30, NOW), AT)
    assert read(page.find_table("advice"))[0]["Replayed since"]


def test_a_new_run_shows_at_once(replay, connection):  # noqa: F811
    selection = Selection(Period.last_days(30, NOW))
    assert replay(30).waits.commits == 14
    save(connection, [job("build")], 0, event="pull_request", branch="new", id=1)
    assert replays.replay(connection, ENGINE.scope, selection).waits.commits == 15
    assert replays.replay(connection, ENGINE.scope, replace(selection, branch="main")).waits.commits == 10
