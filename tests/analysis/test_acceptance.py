from dataclasses import replace

import pytest

from bot.analysis.acceptance import Accepted, accept_findings, apply_accepted
from tests.builders import NOW, artifact, history, job, jobs, recorded_jobs, run, section


def report(jobs, baseline=None, **fields):
    return section(run(jobs, **fields), baseline).report


def after_accepting(first, later):
    assert first.has_findings and later.has_findings
    return apply_accepted(later, accept_findings(first, "maintainer"))


def test_accepting_closes_every_open_finding_and_records_who():
    found = report([*jobs(compile=2), job("x", *["boom"] * 3)], artifacts=[artifact("wheel", expires=NOW)])
    assert accept_findings(found, "ada") == [
        Accepted("job", "compile", 1800, "ada", labels=()),
        Accepted("error", "boom", 3, "ada"),
        Accepted("artifact-expired", "wheel", 40 * 2**20, "ada"),
    ]
    closed = apply_accepted(found, accept_findings(found, "ada"))
    assert {one.accepted_by for one in (*closed.timing.changes, *closed.errors, *closed.artifacts)} == {"ada"}
    assert accept_findings(closed, "bob") == []


@pytest.mark.parametrize(
    ("factors", "slow"),
    [({"compile": 1.7}, []), ({"compile": 3}, ["compile"]), ({"compile": 1.6, "docs": 3}, ["docs"])],
)
def test_slowdown_stays_accepted_until_it_grows(factors, slow):
    later = after_accepting(report(jobs(compile=1.6)), report(jobs(**factors)))
    assert [one.name for one in later.slow_jobs] == slow


def test_the_largest_acceptance_holds():
    entries = [Accepted("job", "compile", 2700, "ada"), Accepted("job", "compile", 1400, "bob")]
    for order in (entries, entries[::-1]):
        assert apply_accepted(report(jobs(compile=3)), order).timing.changes[0].accepted_by == "ada"


@pytest.mark.parametrize(("factor", "returns"), [(1.02, False), (1.12, True)])
def test_a_group_returns_when_it_grows_together(factor, returns):
    baseline, slow = history(recorded_jobs("cuda-7447")), recorded_jobs("cuda-7565")
    later = [replace(one, seconds=one.seconds * factor) if one.name.startswith("test") else one for one in slow]
    assert after_accepting(report(slow, baseline), report(later, baseline)).has_findings == returns


@pytest.mark.parametrize(
    ("messages", "returns"), [(["boom at a.c:9"] * 4, False), (["boom at a.c:1"] * 8, True), (["bang"] * 3, True)]
)
def test_error_returns_when_it_spreads_or_is_another(messages, returns):
    later = after_accepting(report([job("x", *["boom at a.c:1"] * 3)]), report([job("x", *messages)]))
    assert later.has_findings == returns


@pytest.mark.parametrize(
    ("later", "returns"), [([artifact("app-1.6", 125)], False), ([artifact("app-1.5", 200)], True), ([], True)]
)
def test_grown_artifact_returns_when_it_grows_again_or_goes_missing(later, returns):
    baseline = history(jobs(), artifacts=[artifact("app-1.4")])
    first = report(jobs(), baseline, artifacts=[artifact("app-1.5", 120)])
    assert after_accepting(first, report(jobs(), baseline, artifacts=later)).has_findings == returns


def test_missing_artifact_stays_accepted_as_the_baseline_moves_on():
    baseline = [replace(past, artifacts=[artifact(f"packages-{past.number}")]) for past in history(jobs())]
    assert not after_accepting(report(jobs(), baseline[:-1]), report(jobs(), baseline)).has_findings
