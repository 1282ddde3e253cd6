from dataclasses import replace

import pytest
from pydantic import TypeAdapter

from bot.analysis.acceptance import accept_findings
from bot.model.finding import Accepted
from tests.builders import NOW, artifact, history, job, jobs, overview, recorded_jobs, result, run


def report(jobs, baseline=None, **fields):
    return result(run(jobs, **fields), baseline)


def after_accepting(first, later):
    assert first.has_findings and later.has_findings
    return accepting(later, accept_findings(first.findings, "maintainer"))


def accepting(found, entries):
    return overview(found, accepted=entries).results[0]


def still_slow(found):
    return [timing.job for one in found.findings if one.is_open for timing in one.evidence.jobs]


def test_accepting_closes_every_open_finding_and_records_who():
    found = report([*jobs(compile=2), job("x", *["boom"] * 3)], artifacts=[artifact("wheel", expires=NOW)])
    assert [replace(entry, finding="") for entry in accept_findings(found.findings, "ada")] == [
        Accepted("job", "compile", 1800, "ada", labels=()),
        Accepted("error", "boom", 3, "ada"),
        Accepted("artifact-expired", "wheel", 40 * 2**20, "ada"),
    ]
    closed = accepting(found, accept_findings(found.findings, "ada"))
    assert [one.accepted.by for one in closed.findings] == ["ada"] * 3
    assert accept_findings(closed.findings, "bob") == []


@pytest.mark.parametrize(
    ("factors", "slow"),
    [({"compile": 1.7}, []), ({"compile": 3}, ["compile"]), ({"compile": 1.6, "docs": 3}, ["docs"])],
)
def test_slowdown_stays_accepted_until_it_grows(factors, slow):
    later = after_accepting(report(jobs(compile=1.6)), report(jobs(**factors)))
    assert [one.name for one in still_slow(later)] == slow


def test_the_largest_acceptance_holds():
    entries = [Accepted("job", "compile", 2700, "ada"), Accepted("job", "compile", 1400, "bob")]
    for order in (entries, entries[::-1]):
        assert accepting(report(jobs(compile=3)), order).findings[0].accepted.by == "ada"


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


def builds(macos, ubuntu):
    return [job("build", seconds=60 * macos, labels=["macos"]), job("build", seconds=60 * ubuntu, labels=["ubuntu"])]


def test_accepting_a_job_on_one_runner_does_not_accept_its_namesake():
    baseline = history(builds(20, 5))
    later = after_accepting(report(builds(40, 5), baseline), report(builds(40, 35), baseline))
    assert [one.labels for one in still_slow(later)] == [["ubuntu"]]


def test_an_acceptance_stored_without_labels_still_holds():
    stored = TypeAdapter(list[Accepted]).validate_json(
        '[{"kind": "job", "name": "build", "amount": 2400, "by": "ada"}]'
    )
    found = report(builds(40, 5), history(builds(20, 5)))
    assert found.has_findings and not accepting(found, stored).has_findings


def versioned(version, seconds=600):
    return [job(f"test (linux, {version})", seconds=seconds), job(f"test (mac, {version})", seconds=600)]


@pytest.mark.parametrize(
    ("accepted_as", "baseline"),
    [
        ("v1", history(versioned("v1"))),
        ("v2", history(versioned("v1"))),
        ("v1", history(versioned("v1"), newest=20) + history(versioned("v3"), 10)),
    ],
    ids=["renamed by the pull request", "renamed twice", "renamed on the base branch"],
)
def test_an_acceptance_follows_a_job_that_is_renamed(accepted_as, baseline):
    first = report(versioned(accepted_as, 1200), history(versioned("v1")))
    assert not after_accepting(first, report(versioned("v3", 1200), baseline)).has_findings
    assert after_accepting(first, report(versioned("v3", 2400), baseline)).has_findings


@pytest.mark.parametrize(("compiling", "testing", "returns"), [(700, 610, False), (20, 950, True)])
def test_an_accepted_step_goes_by_its_own_time_in_an_erratic_job(compiling, testing, returns):
    def build(compiling, testing):
        return [job("build", seconds=compiling + testing, steps=dict(compile=compiling, test=testing))]

    baseline = [run(build([70, 640, 95, 910, 300][age % 5], 400 + age % 7), age) for age in range(1, 31)]
    later = after_accepting(report(build(70, 600), baseline), report(build(compiling, testing), baseline))
    assert later.has_findings == returns


@pytest.mark.parametrize(
    ("later", "returns"),
    [
        (dict(soak=9500), False),
        (dict(renamed=9000), False),
        (dict(soak=14000), True),
        (dict(soak=9000, fuzz=1900), True),
    ],
)
def test_added_work_stays_accepted_until_it_grows(later, returns):
    added = [job(name, seconds=seconds) for name, seconds in later.items()]
    found = after_accepting(report([*jobs(), job("soak", seconds=9000)]), report([*jobs(), *added]))
    assert found.has_findings == returns
