"""Edits of the workflow, and the run's totals."""

from dataclasses import replace

import pytest

from bot import Job, Total, compare
from tests.builders import NOW, change_rows, history, jobs, recorded_jobs, run, slow_names, slowed, timing_of


def named(*names, seconds=600, **fields):
    return [Job(name=name, seconds=seconds, **fields) for name in names]


def roster(report):
    return [job.name for job in report.timing.added], [job.name for job in report.timing.removed]


def test_real_matrix_edit_keeps_its_baseline():
    report = compare(run(recorded_jobs("cuda-7565")), history(recorded_jobs("cuda-4258"), 10))
    bases = [timing.basis for timing in report.timing.jobs]
    assert [bases.count(basis) for basis in ("own", "renamed", "estimate")] == [16, 16, 28]
    assert [(family, moved) for _, family, _, moved, _ in change_rows(report)] == [
        ("test_and_publish_artifact", 30),
        ("build_artifact", 30),
    ]
    assert [len(names) for names in roster(report)] == [28, 28]


@pytest.mark.parametrize(
    ("old", "new", "basis"),
    [
        (["t (a, v1)", "t (b, v1)"], ["t (a, v2)", "t (b, v2)"], "renamed"),
        (["t (a)", "t (b)"], ["t (a, fast)", "t (b, fast)"], "renamed"),
        (["docs (3.12)"], ["docs (3.13)"], "renamed"),
        (["test (parser)"], ["test (server)"], "none"),
    ],
)
def test_a_changed_constant_is_bridged(old, new, basis):
    assert {timing.basis for timing in compare(run(named(*new)), history(named(*old))).timing.jobs} == {basis}


def test_a_matrix_that_is_computed_for_each_run_is_not_bridged():
    baseline = [run(named(f"t (pkg{n % 2}, a)", f"t (pkg{n % 2}, b)"), 30 - n) for n in range(20)]
    assert not slow_names(compare(run(named("t (pkg9, a)", "t (pkg9, b)", seconds=3000)), baseline))


def test_a_new_cell_is_estimated_from_its_nearest_siblings_and_not_accused():
    old = named("t (3.11, gcc)", "t (3.12, gcc)") + named("t (3.11, msvc)", "t (3.12, msvc)", seconds=1800)
    report = compare(run([*old, *named("t (3.13, msvc)", seconds=5000)]), history(old))
    new = timing_of(report, "t (3.13, msvc)")
    assert (new.basis, new.usual, new.level) == ("estimate", pytest.approx(1800, rel=0.03), None)


def shards(name, count, total=4800):
    return named(*(name.format(n + 1, count) for n in range(count)), seconds=total / count)


@pytest.mark.parametrize("name", ["test ({0}, {1})", "test (linux, {0}, {1})", "test ({0}/{1})", "test ({0})"])
@pytest.mark.parametrize(("old", "new"), [(4, 2), (2, 4), (8, 3), (4, 3), (4, 1)])
def test_the_same_work_in_another_number_of_shards_is_no_change(name, old, new):
    report = compare(run(shards(name, new)), history(shards(name, old)))
    assert not change_rows(report)
    assert report.timing.runner_time == Total(now=4800, usual=pytest.approx(4800, rel=0.03))


@pytest.mark.parametrize("name", ["test ({0}, {1})", "test (shard {0} of {1})", "test {0}/{1}"])
def test_new_shards_are_estimated_at_their_share_of_the_work(name):
    report = compare(run(shards(name, 3)), history(shards(name, 6)))
    assert [(t.basis, t.usual) for t in report.timing.jobs] == [("estimate", pytest.approx(1600, rel=0.03))] * 3


def test_shards_are_judged_again_once_the_base_branch_has_them():
    baseline = history(shards("test ({0})", 8), newest=24) + history(shards("test ({0})", 4), 3)
    assert not change_rows(compare(run(shards("test ({0})", 4)), baseline))
    assert len(slow_names(compare(run(shards("test ({0})", 4, total=7200)), baseline))) == 4


@pytest.mark.parametrize("numbers", ["123", "134", "12345"])
def test_numbered_cells_that_are_no_shards_keep_their_verdicts(numbers):
    report = compare(run(named(*(f"t ({n})" for n in numbers))), history(named(*(f"t ({n})" for n in "1234"))))
    assert timing_of(report, "t (1)").judged


@pytest.mark.parametrize("kept", [[], named("t (3.10)", seconds=60)])
def test_a_new_axis_is_estimated_from_the_cells_that_it_replaced(kept):
    old = named("t (3.11)") + named("t (3.12)", seconds=1800)
    new = named("t (3.11, gcc)", "t (3.11, clang)", "t (3.12, gcc)", "t (3.12, clang)", seconds=5000)
    report = compare(run(kept + new), history(kept + old))
    estimates = [timing.usual for timing in report.timing.jobs if timing.basis == "estimate"]
    assert (estimates, change_rows(report)) == (pytest.approx([600, 600, 1800, 1800], rel=0.03), [])


@pytest.mark.parametrize("old", ["t", "t (3.12)"])
def test_a_lone_job_that_becomes_a_matrix_is_its_estimate(old):
    report = compare(run(named("t (3.12, gcc)", "t (3.12, clang)")), history(named(old)))
    assert [(t.basis, t.usual) for t in report.timing.jobs] == [("estimate", pytest.approx(600, rel=0.03))] * 2


def test_names_and_labels_that_hold_the_runs_identity_match():
    def numbered(number, seconds):
        jobs = named(f"image {number} (4f2c{number}e1)", seconds=seconds, labels=[f"runs-on={10**10 + number}/2cpu"])
        return run(jobs, 200 - number, id=10**10 + number, number=number)

    report = compare(numbered(150, 1200), [numbered(number, 600) for number in range(100, 110)])
    assert (len(slow_names(report)), roster(report)) == (1, ([], []))


def test_runner_labels_are_never_pooled():
    both = named("test", labels=["big"]) + named("test", seconds=1800, labels=["small"])
    assert [timing.basis for timing in compare(run(both), history(both)).timing.jobs] == ["own", "own"]
    moved = compare(run(both[1:]), history(both[:1]))
    assert (timing_of(moved, "test").basis, change_rows(moved), roster(moved)) == ("none", [], ([], []))


def test_colliding_names_neither_teach_nor_are_judged():
    twins = named("test") + named("test", seconds=1800)
    report = compare(run(slowed(twins, 3)), history(twins))
    assert ([timing.basis for timing in report.timing.jobs], change_rows(report)) == (["ambiguous"] * 2, [])
    assert timing_of(compare(run(twins[1:]), history(twins)), "test").basis == "none"


def test_added_and_removed_jobs_count_in_runner_time():
    report = compare(run([*jobs()[:3], *named("fuzz", seconds=1000)]), history(jobs(), noise=0, weather=0))
    assert roster(report) == (["fuzz"], ["docs"])
    assert report.timing.runner_time == Total(now=3190, usual=2490)


@pytest.mark.parametrize(
    ("stand_in", "fields"),
    [
        (named("e2e / test", seconds=0, conclusion="skipped"), {}),
        (named("e2e / test (${{ matrix.os }})", seconds=0, conclusion="skipped"), {}),
        (named("e2e", seconds=0, conclusion="skipped"), {}),
        ([], {"conclusion": "failure"}),
        ([], {"incomplete": ["jobs"]}),
    ],
)
def test_jobs_that_did_not_get_to_run_are_not_removed(stand_in, fields):
    baseline = history([*jobs(), *named("e2e / test (linux)", "e2e / test (mac)")], noise=0, weather=0)
    report = compare(run([*jobs(), *stand_in], **fields), baseline)
    assert roster(report) == ([], [])
    assert report.timing.runner_time == Total(now=2490, usual=2490)


def test_what_pull_requests_always_do_differently_is_neither_added_nor_removed():
    on_pulls = [*jobs(), *named("changelog")]
    report = compare(run(on_pulls), history([*jobs(), *named("deploy")]), others=history(on_pulls, 5))
    assert roster(report) == ([], [])


def test_a_queue_time_that_is_not_known_is_not_zero():
    assert compare(run([Job(name="build", seconds=60)]), []).timing.queue_time is None


def test_queue_time_is_part_of_the_wait_but_never_slowness():
    def queued(seconds):
        return [replace(job, started=NOW, queued=seconds) for job in jobs()]

    baseline = history(queued(5), noise=0, weather=0)
    timing = compare(run(queued(3600)), baseline).timing
    assert (timing.changes, timing.wait, timing.queue_time) == (
        [],
        Total(now=4800, usual=1205),
        Total(now=3600, usual=5),
    )
    assert compare(run(queued(5), attempt=2), baseline).timing.wait is None


def test_no_jobs_and_no_history():
    empty, first = compare(run([]), history(jobs())), compare(run(jobs()), [])
    assert (empty.timing.jobs, roster(empty), empty.timing.runner_time) == ([], ([], []), Total(now=0))
    assert (roster(first), first.timing.runner_time) == (([], []), Total(now=2490))


def test_jobs_of_no_duration():
    instant = named("a", "b", "c", seconds=0)
    assert slow_names(compare(run([*instant[:2], *named("c")]), history(instant))) == {"c"}
