from dataclasses import replace
from datetime import timedelta

import pytest

from bot import Options, compare
from bot.analysis.artifacts import rerun_deadline, review_artifacts
from tests.builders import NOW, artifact, history, job, jobs, run

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
BUILT = [artifact("wheel"), artifact("manual", 5)]
BASELINE = history(jobs(), artifacts=BUILT)


def problems(now, baseline=BASELINE, peers=()):
    return {
        state.artifact.name: state.problem for state in review_artifacts(now, baseline, peers, NOW) if state.problem
    }


def building(*names):
    return run(jobs(), artifacts=[artifact(name) for name in names])


@pytest.mark.parametrize(
    ("expires", "collected", "problem"),
    [
        (NOW - 2 * HOUR, NOW - HOUR, "expired"),
        (NOW, None, "expired"),
        (NOW, NOW - HOUR, "lapsed"),
        (NOW + HOUR, NOW, None),
        (None, NOW, None),
    ],
)
def test_expiry(expires, collected, problem):
    now = run(artifacts=[artifact("wheel", expires=expires)], collected=collected)
    assert problems(now, []).get("wheel") == problem


def test_missing():
    assert problems(building("wheel")) == {"manual": "missing"}


@pytest.mark.parametrize(
    "change",
    [
        {"conclusion": "failure"},
        {"incomplete": ["artifacts"]},
        {"incomplete": ["jobs"]},
        {"jobs": jobs()[:-1]},
        {"jobs": [*jobs()[:-1], job("docs", conclusion="skipped")]},
    ],
)
def test_nothing_is_missing_from_a_run_that_may_not_have_built_it(change):
    assert problems(replace(building("wheel"), **change)) == {}


def test_missing_takes_a_baseline_that_always_has_it():
    without = replace(BASELINE[5], artifacts=BUILT[:1])

    def among_the_baseline(past):
        return problems(building("wheel"), [*BASELINE[:5], past, *BASELINE[6:]])

    assert problems(building("wheel"), BASELINE[-2:]) == {}
    assert among_the_baseline(without) == {}
    assert among_the_baseline(replace(without, incomplete=["artifacts"])) == {"manual": "missing"}
    assert among_the_baseline(replace(without, conclusion="failure")) == {"manual": "missing"}


def kept_for(retention, past):
    """As a backfill finds it now."""
    made = artifact("wheel", expires=past.started + retention)
    return replace(past, collected=NOW, artifacts=[made] if made.expires > NOW else [])


def test_copies_that_expired_before_a_backfill_prove_no_absence():
    assert problems(building(), [kept_for(4 * DAY, past) for past in BASELINE]) == {"wheel": "missing"}


def test_artifact_that_may_have_expired_unseen_is_not_missing():
    late = replace(building(), started=NOW - 5 * DAY, collected=NOW)
    assert problems(late, [kept_for(4 * DAY, past) for past in BASELINE]) == {}


def test_what_all_pull_requests_do_differently_is_no_finding():
    debug_build = [artifact("wheel", 120)]
    now, peers = run(jobs(), artifacts=debug_build), history(jobs(), 3, artifacts=debug_build)
    assert problems(now, peers=peers) == {}
    assert problems(now, peers=peers[:1]) == {"wheel": "grown", "manual": "missing"}


def test_other_pull_requests_stand_in_for_a_baseline():
    assert problems(building("wheel"), [], BASELINE) == {"manual": "missing"}


@pytest.mark.parametrize(
    ("sizes", "now", "grown"),
    [
        ([40] * 8, 120, True),
        ([40] * 8, 50, False),
        ([40] * 2, 120, False),
        ([40] * 7 + [110], 120, False),
        ([0.002] * 8, 0.2, False),
    ],
)
def test_grown_means_well_beyond_its_history(sizes, now, grown):
    baseline = [run(artifacts=[artifact("wheel", size)]) for size in sizes]
    assert problems(run(artifacts=[artifact("wheel", now)]), baseline) == ({"wheel": "grown"} if grown else {})


def test_logs_of_a_failed_run_may_grow():
    assert problems(run(artifacts=[artifact("wheel", 400)], conclusion="failure")) == {}


def test_digests_are_compared_but_are_no_finding():
    before = [artifact(name, digest="sha256:aa", expires=NOW) for name in "abc"]
    after = [artifact("a", digest="sha256:aa"), artifact("b", digest="sha256:bb"), artifact("c")]
    states = review_artifacts(run(artifacts=after), [run(artifacts=before)], [], NOW)
    assert [(state.digest, state.problem) for state in states] == [("same", None), ("changed", None), (None, None)]
    assert all(state.baseline_expired for state in states)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (["packages-{number}"], ["packages-500"]),
        (["app-1.4.0"], ["app-1.5.0"]),
        (["app-1.4-py3.9", "app-1.4-py3.10"], ["app-1.5-py3.9", "app-1.5-py3.10"]),
    ],
)
def test_names_are_followed_through_run_numbers_and_versions(before, after):
    baseline = [
        replace(past, artifacts=[artifact(name.format(number=past.number), n) for n, name in enumerate(before, 1)])
        for past in BASELINE
    ]
    states = {state.artifact.name: state for state in review_artifacts(building(*after), baseline, [], NOW)}
    assert len(states) == len(after)
    assert [states[name].history for name in after] == [[n * 2**20] * 20 for n in range(1, len(after) + 1)]


def test_two_artifacts_never_share_a_history():
    baseline = history(jobs(), artifacts=[artifact("app-1.4", 1)])
    states = review_artifacts(building("app-1.5", "app-1.6"), baseline, [], NOW)
    assert [(state.problem, state.usual_size) for state in states] == [(None, None)] * 2


def test_a_sibling_does_not_stand_in_for_a_missing_artifact():
    baseline = history(jobs(), artifacts=[artifact("wheel-3.9"), artifact("wheel-3.10")])
    assert problems(building("wheel-3.10"), baseline) == {"wheel-3.9": "missing"}


def test_artifact_named_after_its_branch_is_not_missing():
    assert problems(building("site-12-merge"), history(jobs(), artifacts=[artifact("site-main")], branch="main")) == {}


def test_deadline_is_the_next_expiry_once_jobs_failed():
    made = [artifact(str(days), expires=NOW + days * DAY) for days in (-1, 3, 1)]
    assert rerun_deadline(run([job("test", conclusion="failure")], artifacts=made), NOW) == NOW + DAY
    assert rerun_deadline(run([job("test")], artifacts=made), NOW) is None


def test_an_ignored_job_that_did_not_run_still_explains_its_artifact():
    now = run(jobs()[:-1], artifacts=[artifact("wheel")])
    assert compare(now, BASELINE, options=Options(ignore_jobs=["docs"])).flagged_artifacts == []
