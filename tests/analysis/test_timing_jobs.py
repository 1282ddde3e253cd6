"""The verdict on a single job."""

from dataclasses import replace

import pytest

from bot import Annotation, Job, Options, compare
from tests.builders import change_rows, history, jobs, recorded_jobs, run, slow_names, slowed, timing_of

ERRATIC = [600, 1100, 640, 900, 580, 1250, 700, 610, 1000, 820] * 3


def erratic_history():
    return [run([Job(name="erratic", seconds=seconds)], 100 - n) for n, seconds in enumerate(ERRATIC)]


def hung(name, seconds=3600):
    timeout = Annotation(message="The job has exceeded the maximum execution time of 1h0m0s")
    return Job(name=name, seconds=seconds, conclusion="cancelled", annotations=[timeout])


@pytest.mark.parametrize("count", [8, 20])
@pytest.mark.parametrize("noise", [0, 0.015, 0.03])
@pytest.mark.parametrize("factors", [{}, {"compile": 1.6}, {"lint": 2}, {"compile": 2, "unittests": 2}])
def test_exactly_the_slowed_jobs_are_slower(count, noise, factors):
    baseline = history(jobs(), count, noise=noise, weather=noise / 3)
    assert slow_names(compare(run(jobs(**factors)), baseline)) == set(factors)


def test_each_job_is_judged_by_its_own_noise():
    assert not slow_names(compare(run([Job(name="erratic", seconds=1300)]), erratic_history()))
    assert slow_names(compare(run(jobs(unittests=1.2)), history(jobs()))) == {"unittests"}


@pytest.mark.parametrize(("seconds", "day"), [(1800, 1), (2050, 3)])
def test_a_job_that_doubles_beyond_its_record_is_slower_however_noisy(seconds, day):
    crowd = [Job(name=f"job {chr(0x100 + n)}", seconds=600) for n in range(200)]
    baseline = [replace(past, jobs=[*past.jobs, *crowd]) for past in erratic_history()[:10]]
    report = compare(run([Job(name="erratic", seconds=seconds), *slowed(crowd, day)]), baseline)
    assert timing_of(report, "erratic").slower_from < seconds
    assert "erratic" in slow_names(report)


@pytest.mark.parametrize("size", [4, 200])
def test_noise_alone_is_quiet_at_any_size(size):
    jobs = [Job(name=f"job {chr(0x100 + n)}", seconds=900) for n in range(size)]
    runs = history(jobs, 40, noise=0.1, weather=0.03)
    assert sum(compare(runs[n], runs[:n]).has_findings for n in range(20, 40)) <= 1


def test_less_than_a_minute_is_no_finding_unless_the_settings_say_so():
    baseline, now = history([Job(name="label", seconds=10)]), run([Job(name="label", seconds=60)])
    assert not change_rows(compare(now, baseline))
    assert slow_names(compare(now, baseline, options=Options(min_job_seconds=20))) == {"label"}


def test_always_factor_overrules_noise():
    report = compare(run([Job(name="erratic", seconds=1300)]), erratic_history(), options=Options(always_factor=1.5))
    assert slow_names(report) == {"erratic"}


def test_sensitivity_moves_the_line():
    baseline = history(jobs(), noise=0.05)
    quiet, normal, eager = (
        timing_of(compare(run(jobs()), baseline, options=Options(sensitivity=level)), "compile").slower_from
        for level in ("quiet", "normal", "eager")
    )
    assert quiet > normal > eager


def test_levels_follow_the_range_and_the_line_that_the_report_gives():
    baseline = history(jobs(), noise=0.06)
    timing = timing_of(compare(run(jobs()), baseline), "unittests")
    low, high = timing.usual_range

    def level(seconds):
        return timing_of(compare(run(jobs(unittests=seconds / 1200)), baseline), "unittests").level

    assert low < timing.usual < high < timing.slower_from
    durations = [low / 2, low, high - 1, timing.slower_from - 1, timing.slower_from + 1]
    assert [level(seconds) for seconds in durations] == ["faster", None, None, "above", "slower"]


@pytest.mark.parametrize("count", [1, 7])
def test_a_short_history_gives_figures_but_no_verdict(count):
    report = compare(run(slowed(recorded_jobs("cuda-7447"), 3)), history(recorded_jobs("cuda-7447"), count))
    assert not change_rows(report)
    assert all(timing.usual and len(timing.history) == count and not timing.judged for timing in report.timing.jobs)


def test_only_successful_jobs_teach_or_are_judged():
    failed = [replace(job, conclusion="failure") for job in slowed(jobs(), 3)]
    baseline = history(jobs(), 10, newest=30) + history(failed)
    assert slow_names(compare(run(jobs(compile=1.6)), baseline)) == {"compile"}
    assert not compare(run(failed), baseline).timing.jobs


def test_a_timeout_is_slow_even_within_the_noise():
    assert slow_names(compare(run([hung("erratic", 1200)], conclusion="cancelled"), erratic_history())) == {"erratic"}


def test_a_timeout_that_the_base_branch_has_too_is_no_finding():
    baseline = history(jobs(), newest=5) + history([hung("compile")], 3)
    assert change_rows(compare(run([hung("compile")]), baseline)) == [("above", None, None, 1, 1)]


def build(**steps):
    return Job(name="build", seconds=sum(steps.values()), steps=steps)


@pytest.mark.parametrize(
    ("now", "step", "seconds"),
    [
        (build(checkout=20, install=700, make=600), "install", 640),
        (build(checkout=20, install=60, make=600, fuzz=500), "fuzz", 500),
        (build(checkout=20, install=560, ninja=600), "install", 500),
        (build(checkout=20, install=60, make=200), "make", -400),
        (build(checkout=220, install=260, make=800), None, 0),
        (Job(name="build", seconds=1400), None, 0),
    ],
)
def test_the_step_that_took_the_time(now, step, seconds):
    [change] = compare(run([now]), history([build(checkout=20, install=60, make=600)])).timing.changes
    assert (change.step, change.step_seconds) == (step, pytest.approx(seconds, abs=15))
