"""One row for each pattern, with no bystanders."""

from dataclasses import replace
from statistics import fmean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot import Job, Options, compare
from tests.builders import change_rows, history, job, jobs, recorded_jobs, run, slow_names, slowed

BUILD, TEST = "build_artifact", "test_and_publish_artifact"
CUDA = recorded_jobs("cuda-7447")
BASELINE = history(CUDA, 12)


def having(*parts):
    return lambda name: all(part in name for part in parts)


def test_real_small_shift_across_a_matrix():
    report = compare(run(recorded_jobs("cuda-7565")), BASELINE)
    [change] = report.timing.changes
    assert (change.level, change.family, len(change.jobs)) == ("slower", TEST, 30)
    assert change.extra == pytest.approx(135 * 60, rel=0.05)
    assert change.history == pytest.approx([fmean(job.seconds for job in past.jobs[30:]) for past in BASELINE])
    assert {timing.family for timing in report.timing.jobs if timing.level} == {TEST}


@pytest.mark.parametrize(
    ("factor", "parts", "row"),
    [
        (1.07, [TEST], ("slower", TEST, None, 30, 30)),
        (0.8, [TEST], ("faster", TEST, None, 30, 30)),
        (1.3, [BUILD, "clang"], ("slower", BUILD, "clang", 15, 15)),
        (1.3, [TEST, "3.13"], ("slower", TEST, "3.13", 6, 6)),
        (1.3, ["clang"], ("slower", None, "clang", 30, 30)),
        (1.5, [BUILD, "12.6.3", "gcc"], ("slower", BUILD, "12.6.3, gcc", 5, 5)),
        (1.5, [BUILD, "3.9", "12.6.3", "gcc"], ("slower", None, None, 1, 1)),
        (1.2, [], ("slower", None, None, 60, 60)),
    ],
)
def test_a_pattern_is_one_row(factor, parts, row):
    report = compare(run(slowed(CUDA, factor, having(*parts))), BASELINE)
    assert change_rows(report) == [row]
    assert {timing.job.name for timing in report.timing.changes[0].jobs} == {
        job.name for job in CUDA if having(*parts)(job.name)
    }


@pytest.mark.parametrize("jobs", [jobs(), [Job(name=f"suite {chr(0x100 + n)}", seconds=600) for n in range(256)]])
def test_unrelated_jobs_that_all_doubled_are_one_row(jobs):
    assert change_rows(compare(run(slowed(jobs, 2)), history(jobs, 8))) == [
        ("slower", None, None, len(jobs), len(jobs))
    ]


def test_families_that_moved_differently_get_a_row_each():
    jobs = slowed(slowed(CUDA, 1.2, having(BUILD)), 1.9, having(TEST))
    assert change_rows(compare(run(jobs), BASELINE)) == [
        ("slower", TEST, None, 30, 30),
        ("slower", BUILD, None, 30, 30),
    ]


def test_a_job_far_slower_than_its_group_gets_its_own_row():
    jobs = slowed(slowed(CUDA, 1.1, having(TEST)), 2.5, having(CUDA[-1].name))
    assert change_rows(compare(run(jobs), BASELINE)) == [("slower", TEST, None, 29, 30), ("slower", None, None, 1, 1)]


def test_overlapping_patterns_share_no_job():
    jobs = slowed(CUDA, 1.3, lambda name: BUILD in name and ("clang" in name or "3.13" in name))
    assert change_rows(compare(run(jobs), BASELINE)) == [
        ("slower", BUILD, "clang", 15, 15),
        ("slower", BUILD, "3.13", 3, 6),
    ]


def test_siblings_that_share_bad_days_are_not_thirty_witnesses():
    assert not slow_names(compare(run(slowed(CUDA, 1.1, having(TEST))), history(CUDA, weather=0.08)))


def test_a_group_must_move_by_the_least_percentage():
    assert not slow_names(compare(run(slowed(CUDA, 1.04, having(TEST))), BASELINE))
    assert not slow_names(
        compare(run(slowed(CUDA, 1.07, having(TEST))), BASELINE, options=Options(min_group_percent=10))
    )


def test_a_matrix_of_tiny_jobs_is_no_finding():
    jobs = [Job(name=f"label ({n})", seconds=5) for n in range(30)]
    assert not change_rows(compare(run(slowed(jobs, 4)), history(jobs)))


@pytest.mark.parametrize(("usual", "now"), [(50, 100), (35, 45), (10, 60)])
def test_many_short_jobs_add_up_to_a_finding(usual, now):
    jobs = [Job(name=f"check ({n})", seconds=usual) for n in range(100)]
    assert change_rows(compare(run(slowed(jobs, now / usual)), history(jobs))) == [("slower", "check", None, 100, 100)]


def test_the_least_gain_of_one_job_does_not_apply_to_groups():
    jobs = [Job(name=f"test ({n})", seconds=300) for n in range(6)]
    report = compare(run(slowed(jobs, 1.2)), history(jobs), options=Options(min_job_seconds=600))
    assert change_rows(report) == [("slower", "test", None, 6, 6)]


@settings(max_examples=20, derandomize=True, deadline=None, database=None)
@given(st.randoms(use_true_random=True))
def test_the_order_of_jobs_and_runs_changes_nothing(dice):
    usual = [*dice.sample(CUDA, 20), *jobs()]
    baseline, others = history(usual[2:], 10, noise=0.03), history(usual[1:], 6, newest=1.5, noise=0.03)
    part = dice.choice([TEST, "clang", "3.9", "compile", ""])
    now = run(slowed([*usual[:-1], usual[5]], dice.choice([0.5, 1.1, 1.3, 2]), having(part)))

    def shuffled(runs):
        return [replace(each, jobs=dice.sample(each.jobs, len(each.jobs))) for each in dice.sample(runs, len(runs))]

    expected = compare(now, baseline, others=others).timing
    assert compare(*shuffled([now]), shuffled(baseline), others=shuffled(others)).timing == expected


@pytest.mark.parametrize(("erratic", "is_slower"), [(1, True), (0.72, False)])
def test_an_erratic_member_goes_along_unless_it_got_clearly_faster(erratic, is_slower):
    steady = [job(f"test (3.{n})", seconds=600) for n in range(9, 14)]
    baseline = [
        replace(past, jobs=[*past.jobs, job("test (pypy)", seconds=900 * (0.7, 1, 1.43, 1.2, 0.83)[n % 5])])
        for n, past in enumerate(history(steady, 30))
    ]
    now = [*slowed(steady[:4], 1.14), steady[4], job("test (pypy)", seconds=900 * erratic)]
    assert bool(slow_names(compare(run(now), baseline))) == is_slower
