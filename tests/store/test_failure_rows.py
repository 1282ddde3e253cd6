from dataclasses import replace
from datetime import timedelta

from bot import compare, read_cause
from bot.store.failures import flaky_causes, index_run, recent_failures
from bot.store.history import series_id
from bot.store.schema import Scope
from tests.builders import NOW, job, run

SCOPE = Scope(1, 2)
SINCE = NOW - timedelta(days=30)


def failed(name, test, seconds, port=1):
    cause = read_cause(f"FAILED t.py::{test} - no reply on port {port}")
    return job(name, conclusion="failure", seconds=seconds, cause=cause, attempt=1)


def cured(failure, age, **fields):
    done = run([job(failure.name, attempt=2)], age, attempt=2, branch="main", **fields)
    return replace(done, superseded_jobs=[replace(failure, started=done.started, url=f"{done.url}/job/0")])


def test_flaky_causes_are_ranked_by_waste_and_excuse_a_later_failure(connection):
    runs = [
        cured(failed("short", "test_a", 60, port=4001), 1),
        cured(failed("short", "test_a", 60, port=4002), 2),
        cured(failed("long", "test_b", 900), 3, event="pull_request"),
        cured(failed("long", "test_old", 900), 100),
        cured(replace(failed("unread", "test_c", 9), cause=None), 4),
        run([failed("long", "test_never_cured", 900)], 5),
    ]
    for one in runs * 2:
        index_run(connection, SCOPE, one)

    flaky = flaky_causes(connection, SCOPE, since=SINCE)
    assert [(one.job, one.cured_by_rerun, one.wasted_seconds) for one in flaky] == [("long", 1, 900), ("short", 2, 120)]
    assert (flaky[1].text, flaky[1].url) == ("FAILED t.py::test_a - no reply on port 4001", f"{runs[0].url}/job/0")
    assert [one.job for one in flaky_causes(connection, SCOPE, since=SINCE, branch="main")] == ["short"]
    assert flaky_causes(connection, SCOPE, since=SINCE, workflow_id=7) == []
    assert flaky_causes(connection, Scope(1, 3), since=SINCE) == []

    now = run([failed("short", "test_a", 60, port=9), failed("long", "test_never_cured", 900)])
    assert [(group.kind, group.jobs[0].name) for group in compare(now, [], flaky=flaky).failures] == [
        ("new", "long"),
        ("flaky", "short"),
    ]
    recent = recent_failures(connection, SCOPE, series_id(flaky[0].key), since=SINCE)
    assert [one.cured_by_rerun for one in recent] == [True, False]
