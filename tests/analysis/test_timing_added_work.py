"""New jobs are a finding when they cost enough."""

from dataclasses import replace
from datetime import timedelta

import pytest

from bot import Options, compare
from bot.model.result import Overview
from bot.render.durations import describe_removed_jobs, show_added_work
from tests.builders import history, job, jobs, run


def cells(count, family="test", seconds=680):
    return [job(f"{family} ({'abcdefgh'[n // 4]}, py3.{10 + n % 4})", seconds=seconds) for n in range(count)]


USUAL = [*jobs(), *cells(12)]
SOAK = job("soak", seconds=5400)


def added(now, baseline=None, *, conclusion="success", **more):
    report = compare(run(now, conclusion=conclusion), history(USUAL) if baseline is None else baseline, **more)
    return [one.name for one in report.timing.added_work]


def test_a_matrix_that_doubled_is_one_finding_with_its_cost():
    report = compare(run([*jobs(), *cells(24)]), history(USUAL, noise=0, weather=0))
    assert (report.has_findings, report.slow_jobs, len(report.timing.added_work)) == (True, [], 12)
    shown = show_added_work(report.findings, Overview(head="", results=[]))
    assert "12 `test` jobs" in shown
    assert "+2h 16m of runner time" in shown


@pytest.mark.parametrize(
    "now",
    [
        [*jobs(), *cells(12, "suite")],
        [*jobs(), *cells(15)],
        [*jobs(), *cells(24, seconds=340)],
        [*jobs(), *cells(16)[4:]],
    ],
    ids=["renamed", "under a quarter", "the same work in more jobs", "swapped"],
)
def test_jobs_that_add_little_on_balance_are_no_finding(now):
    assert not added(now)


def test_a_rename_in_a_run_that_failed_adds_nothing():
    assert not added([*jobs(), *cells(12, "suite")], conclusion="failure")


def test_a_job_that_lengthens_the_wait_needs_less_runner_time():
    assert added([*USUAL, job("soak", seconds=1900)]) == ["soak"]
    assert not added([*USUAL, job("soak", seconds=1000)])
    late = run().started + timedelta(seconds=1200)
    assert added([*USUAL, job("publish", seconds=700, started=late)]) == ["publish"]
    assert not added([*USUAL, job("publish", seconds=700, started=late, queued=1200)])


def test_the_threshold_is_a_setting():
    assert added([*USUAL, SOAK]) == ["soak"]
    assert not added([*USUAL, SOAK], options=Options(min_added_minutes=240))


@pytest.mark.parametrize("trace", [SOAK, replace(SOAK, seconds=0, conclusion="skipped")])
def test_a_job_that_any_run_had_or_skipped_is_not_new(trace):
    once = [run([*USUAL, trace], 30)]
    assert not added([*USUAL, SOAK], once + history(USUAL))
    assert not added([*USUAL, SOAK], others=once)


def test_a_matrix_that_is_computed_for_each_run_is_new_only_beyond_its_largest():
    baseline = [
        run([*jobs(), *(job(f"test (pkg{age}-{n})") for n in range(20 if age == 9 else 1))], age)
        for age in range(1, 21)
    ]
    assert not added([*jobs(), *(job(f"test (new{n})") for n in range(20))], baseline)
    assert added([*jobs(), *(job(f"test (new{n})") for n in range(40))], baseline)


@pytest.mark.parametrize("count", [0, 3])
def test_a_workflow_without_a_baseline_adds_nothing(count):
    assert not added([*USUAL, SOAK], history(USUAL, count))


def test_what_no_longer_runs_is_named_unless_cells_were_only_swapped():
    def describe(now):
        return describe_removed_jobs(compare(run(now), history(USUAL, noise=0, weather=0)).timing)

    assert describe(jobs()[:3]) == "**No longer run:** 12 `test` jobs and `docs` · usually 2h 21m"
    assert describe([*jobs(), *cells(16)[4:]]) == ""


def test_a_new_name_for_a_job_that_only_some_runs_had_adds_nothing():
    renamed = [*USUAL, replace(SOAK, name="endurance")]
    assert not added(renamed, others=history([*USUAL, SOAK], 5))
    assert not added(renamed, history(USUAL, newest=6) + history([*USUAL, SOAK], 1, newest=5) + history(USUAL, 4))


def test_a_matrix_that_only_nightly_runs_had_in_full_is_added_work():
    nightly = history([*jobs(), *cells(24)], 3, event="schedule")
    assert len(added([*jobs(), *cells(24)], history(USUAL, newest=4) + nightly)) == 12


def test_a_matrix_is_removed_although_the_latest_run_skipped_it():
    skipping = run([*jobs(), job("test", seconds=0, conclusion="skipped")], 1)
    assert len(compare(run(jobs()), [*history(USUAL, newest=2), skipping]).timing.removed) == 12


def test_work_is_added_to_a_branch_that_is_always_red():
    red = [*USUAL, job("broken", conclusion="failure")]
    assert added([*red, SOAK], history(red), conclusion="failure") == ["soak"]
