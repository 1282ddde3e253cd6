from dataclasses import replace
from datetime import timedelta

import pytest

from bot import Options, compare
from bot.analysis.artifacts import merge_listings, rerun_deadline, review_artifacts
from tests.builders import NOW, artifact, history, job, jobs, run

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
BUILT = [artifact("wheel"), artifact("manual", 5)]
BASELINE = history(jobs(), artifacts=BUILT)


def problems(now, baseline=BASELINE, peers=()):
    return {
        state.artifact.name: state.problem for state in review_artifacts(now, baseline, peers, NOW) if state.problem
    }


def state_of(name, now, baseline=BASELINE, peers=(), **more):
    [state] = [one for one in review_artifacts(now, baseline, peers, NOW, **more) if one.artifact.name == name]
    return state


def sized(**megabytes):
    return run(
        jobs(),
        artifacts=[artifact(name, size) for name, size in ({"wheel": 40, "manual": 5} | megabytes).items() if size],
    )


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


@pytest.mark.parametrize(
    ("before", "now", "mark"),
    [("aaaaa", "a", "same"), ("aaaaa", "b", "changed"), ("abcde", "f", None), ("a", "b", None), ("aaaaa", None, None)],
)
def test_a_changed_digest_is_marked_only_where_it_is_otherwise_stable(before, now, mark):
    baseline = [run(artifacts=[artifact("wheel", digest=digest, expires=NOW)]) for digest in before]
    state = state_of("wheel", run(artifacts=[artifact("wheel", digest=now)]), baseline)
    assert (state.digest, state.problem, state.baseline_expired) == (mark, None, True)


def test_identical_uploads_are_pointed_out():
    made = [artifact("dist", digest="a"), artifact("wheel", digest="a"), artifact("x"), artifact("y")]
    assert [state.identical_to for state in review_artifacts(run(artifacts=made), [], [], NOW)] == [
        None,
        "dist",
        None,
        None,
    ]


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
    assert [(state.problem, state.doubt, state.new) for state in states] == [
        (None, "renamed", False),
        *[(None, None, True)] * 2,
    ]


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


@pytest.mark.parametrize(
    ("sizes", "now", "problem"),
    [
        ([38] * 8, 0.0002, "shrunk"),
        ([0.04] * 8, 0.0002, "shrunk"),
        ([38] * 8, 19, None),
        ([38] * 7 + [1], 0.9, None),
        ([0.004] * 8, 0.0002, None),
    ],
)
def test_shrunk_means_a_collapse(sizes, now, problem):
    assert state_of("wheel", sized(wheel=now), [sized(wheel=size) for size in sizes]).problem == problem


def test_an_artifact_may_shrink_when_a_job_is_skipped():
    state = state_of("wheel", replace(sized(wheel=0.1), jobs=jobs()[:-1]))
    assert (state.problem, state.doubt) == (None, "uploader-idle")


@pytest.mark.parametrize(
    ("new", "large"),
    [
        ({"workspace": 3700, "notes": 1}, {"workspace"}),
        ({"workspace": 300}, set()),
        ({"linux": 300, "mac": 300}, {"linux", "mac"}),
    ],
)
def test_new_artifacts_that_add_much_are_findings(new, large):
    assert problems(sized(**new)) == dict.fromkeys(large, "large")


def test_one_more_of_many_large_artifacts_or_a_renamed_one_is_not_large():
    many = dict.fromkeys("abcdef", 900)
    assert problems(sized(**many, g=900), [sized(**many)] * 8) == {}
    assert problems(sized(new=900), [sized(old=900)] * 8) == {"old": "missing"}


def test_what_only_pull_requests_upload_is_judged_against_theirs():
    peers = history(jobs(), 5, artifacts=[*BUILT, artifact("preview", 900)])
    assert problems(sized(preview=900), peers=peers) == {}
    assert problems(sized(preview=2700), peers=peers) == {"preview": "grown"}
    once_large = state_of("preview", sized(preview=900), peers=peers, earlier=[run(jobs(), 9)])
    assert (once_large.excused, once_large.shared_with) == ("large", "others")


@pytest.mark.parametrize(("size", "problem"), [(0, "missing"), (120, "grown"), (0.1, "shrunk")])
def test_a_finding_that_other_pull_requests_come_to_share_is_said(size, problem):
    now = sized(wheel=size)
    peers = history(jobs(), 2, artifacts=now.artifacts)
    state = state_of("wheel", now, peers=peers, earlier=[run(jobs(), 4, artifacts=now.artifacts)])
    assert (state.problem, state.excused, state.shared_with) == (None, problem, "others")
    routine = state_of("wheel", now, peers=peers)
    assert (routine.problem, routine.excused, routine.shared_with) == (None, problem, None)


def test_growth_that_the_base_branch_comes_to_share_is_said():
    now = sized(wheel=120)
    baseline = [*BASELINE[:-1], replace(BASELINE[-1], artifacts=now.artifacts)]
    state = state_of("wheel", now, baseline, earlier=[run(jobs(), 4, artifacts=now.artifacts)])
    assert (state.problem, state.excused, state.shared_with) == (None, "grown", "baseline")


def test_what_the_pull_request_below_did_is_not_this_ones():
    assert state_of("wheel", sized(wheel=120), stacked_on=[sized(wheel=120)]).problem is None
    assert state_of("wheel", sized(wheel=400), stacked_on=[sized(wheel=120)]).problem == "grown"


@pytest.mark.parametrize("now", [building("wheel"), building()], ids=["present", "absent"])
def test_too_few_copies_are_said(now):
    state = state_of("wheel", now, [kept_for(DAY, past) for past in BASELINE])
    assert (state.problem, state.doubt, len(state.history)) == (None, "too-few-copies", 1)


@pytest.mark.parametrize("lacking", [5, 19], ids=["an older run", "the latest run"])
def test_an_artifact_that_nearly_all_runs_have_is_listed(lacking):
    baseline = [replace(past, artifacts=BUILT[:1]) if n == lacking else past for n, past in enumerate(BASELINE)]
    [state] = [one for one in compare(building("wheel"), baseline).artifacts if one.absent]
    assert (state.artifact.name, state.doubt, len(state.history), state.out_of) == ("manual", "not-always", 19, 20)


@pytest.mark.parametrize("conclusion", ["success", "failure"])
def test_differences_from_one_run_need_no_verdict(conclusion):
    states = review_artifacts(
        sized(wheel=41, installer=0, sdist=1), [replace(sized(installer=20), conclusion=conclusion)], [], NOW
    )
    assert [state.artifact.name for state in states if state.differs] == ["installer", "sdist", "wheel"]
    assert not any(state.problem for state in states)


def test_a_size_limit_needs_no_history_and_the_most_exact_pattern_decides():
    options = Options(max_artifact_sizes=[("wheel*", 50 * 2**20), ("*", 2**20)])
    [state] = compare(sized(), [], options=options).flagged_artifacts
    assert (state.artifact.name, state.problem, state.limit) == ("manual", "oversized", 2**20)


def test_an_artifact_that_goes_before_its_expiry_was_deleted():
    before = [artifact("expired", expires=NOW), artifact("deleted", expires=NOW + DAY), artifact("kept")]
    merged = {one.name: (one.deleted, one.expires) for one in merge_listings(before, before[2:], NOW)}
    assert merged == {"expired": (False, NOW), "deleted": (True, None), "kept": (False, None)}


def rerun(failed, *uploads):
    """`failed` passed in attempt 2. An upload is a name, megabytes, and the job and attempt at whose end it came."""
    first = run([replace(one, attempt=1) for one in jobs()])
    [old] = [one for one in first.jobs if one.name == failed]
    latest = [replace(one, attempt=2, started=one.started + HOUR) if one is old else one for one in first.jobs]
    ends = {(one.name, one.attempt): one.finished - timedelta(seconds=5) for one in (*first.jobs, *latest)}
    made = [artifact(name, size, created=ends.get(tuple(end))) for name, size, *end in uploads]
    return replace(first, attempt=2, jobs=latest, superseded_jobs=[replace(old, conclusion="failure")], artifacts=made)


@pytest.mark.parametrize(
    ("usual", "uploads", "expected"),
    [
        ("logs", [("logs", 400, "unittests", 1)], {}),
        ("logs", [("logs", 400, "unittests", 2)], {"logs": "grown"}),
        ("logs", [("logs", 400, "compile", 1)], {"logs": "grown"}),
        ("logs-attempt-1", [("logs-attempt-1", 400), ("logs-attempt-2", 40)], {}),
        ("logs-attempt-1", [("logs-attempt-1", 40), ("logs-attempt-2", 400)], {"logs-attempt-2": "grown"}),
        ("logs-1", [("logs-1", 900, "unittests", 1), ("logs-2", 400, "unittests", 2)], {"logs-2": "grown"}),
        ("logs-{id}-1", [("logs-9500-1", 400, "compile", 1)], {"logs-9500-1": "grown"}),
    ],
)
def test_only_what_a_failed_attempt_left_behind_is_spared(usual, uploads, expected):
    baseline = [replace(past, artifacts=[artifact(usual.format(id=past.id))]) for past in BASELINE]
    assert problems(rerun("unittests", *uploads), baseline) == expected


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (["fw-{job}", "fw-{next_job}"], ["fw-7000500", "fw-8000500"]),
        (["dump-17976{number}00"], ["dump-1797700000"]),
        (
            ["a-2026-12-01T10-{minute}-05.123Z", "b-2026-12-01T10-{minute}-05.123Z"],
            ["a-2026-12-12T12-12-12.012Z", "b-2026-12-12T12-12-12.012Z"],
        ),
        (["report-01-12-2026_10-{minute}"], ["report-12-12-2026_12-01"]),
        (["viewer-2.4.0-main-{number}"], ["viewer-2.5.0-pr12-500"]),
        (["site-main", "domain-main"], ["site-fix-ISSUE_12", "domain-fix-ISSUE_12"]),
        (["site-main-3.9", "site-main-3.10"], ["site-12-merge-3.9", "site-12-merge-3.10"]),
        (["site-refs-heads-main"], ["site-refs-pull-12-merge"]),
        (["site-main"], ["site-12"]),
        (["site-"], ["site-12"]),
    ],
)
def test_names_are_followed_through_jobs_times_branches_and_pull_requests(before, after):
    def uploading(past, names, branch):
        ids = [7_000_000 + past.number, 8_000_000 + past.number]
        parts = dict(job=ids[0], next_job=ids[1], number=past.number, minute=past.number - 470)
        made = [artifact(name.format(**parts), n) for n, name in enumerate(names, 1)]
        return replace(
            past, branch=branch, jobs=[job(name, id=id) for name, id in zip("ab", ids, strict=True)], artifacts=made
        )

    now, baseline = uploading(run(), after, "fix/issue-12"), [uploading(past, before, "main") for past in BASELINE]
    histories = {state.artifact.name: state.history for state in review_artifacts(now, baseline, [], NOW)}
    assert histories == {name: [n * 2**20] * 20 for n, name in enumerate(after, 1)}


def test_a_missing_artifact_keeps_its_key_as_the_baseline_moves_on():
    baseline = [replace(past, artifacts=[artifact(f"packages-{past.number}")]) for past in BASELINE]
    assert [
        state.key for runs in (baseline, baseline[:-1]) for state in review_artifacts(building(), runs, [], NOW)
    ] == ["packages-#"] * 2
