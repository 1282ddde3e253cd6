"""Each right value follows from the runs that a test builds."""

import random
from dataclasses import replace
from datetime import timedelta
from itertools import count

import pytest

from bot import Annotation, Run, read_cause
from bot.advice.history import History
from bot.advice.model import IDLE
from bot.advice.ranking import advise
from tests.builders import NOW, job

IDS = count(1000)
TIMEOUT = Annotation(message="The job has exceeded the maximum execution time of 6h0m0s")
FLAKE = read_cause("FAILED tests/test_pay.py::test_card - TimeoutError")


def run(*stages, day, workflow="CI", minute=0, **fields):
    """A pull request's run. Each stage's jobs are created when the stage before has ended."""
    clock = started = NOW - timedelta(days=day) + timedelta(minutes=minute)
    jobs = []
    for stage in stages:
        placed = [replace(one, attempt=1, started=clock + timedelta(seconds=one.queued)) for one in stage]
        jobs, clock = jobs + placed, max(one.finished for one in placed)
    conclusion = "failure" if any(one.failed for one in jobs) else "success"
    facts = dict(event="pull_request", branch=f"topic{day}", sha=f"sha{day}", conclusion=conclusion) | fields
    return Run(id=next(IDS), workflow=workflow, workflow_id=len(workflow), started=started, jobs=jobs, **facts)


def rerun(failed, seconds, after_minutes=5):
    """The failed jobs pass in `seconds`."""
    started = max(one.finished for one in failed.jobs) + timedelta(minutes=after_minutes)
    jobs = [job(one.name, seconds=seconds, attempt=2, started=started) if one.failed else one for one in failed.jobs]
    superseded = [one for one in failed.jobs if one.failed]
    return replace(failed, attempt=2, conclusion="success", jobs=jobs, superseded_jobs=superseded)


def daily(*stages, days=14, **fields):
    return [run(*stages, day=day, **fields) for day in range(days)]


def savings(*runs):
    return [(one.kind, one.wait_seconds, one.runner_seconds) for one in advise(History(runs))]


def shards(*seconds, system="linux"):
    return [job(f"test ({system}, {n})", seconds=one) for n, one in enumerate(seconds, 1)]


def stepped(name, **steps):
    return job(name, seconds=sum(steps.values()), steps=steps)


def test_the_path_adds_up_to_the_wait_over_all_workflows():
    ci = daily([job("lint", seconds=60), job("build", seconds=480, queued=20)], shards(300, 900), days=4)
    late_docs = run([job("docs", seconds=1000)], day=0, workflow="Docs", minute=10)
    red = run([job("docs", conclusion="failure")], day=1, workflow="Docs")
    on_main = run([job("build", seconds=9000)], day=9, event="push", branch="main")
    waits = History([*ci, late_docs, red, on_main]).measure_waits()
    assert (waits.commits, waits.mean_seconds) == (3, pytest.approx((1400 + 1400 + 1600) / 3))
    assert {part.job: (round(3 * part.queued_seconds), round(3 * part.running_seconds)) for part in waits.path} == {
        "build": (40, 960),
        "test (linux, 2)": (0, 1800),
        IDLE: (600, 0),
        "docs": (0, 1000),
    }


def test_a_run_that_a_label_starts_days_later_and_the_rerun_of_a_green_run_are_not_waited_for():
    green = run([job("build", seconds=600)], day=3)
    again = replace(green.jobs[0], attempt=2, started=NOW)
    green = replace(green, attempt=2, jobs=[again], superseded_jobs=green.jobs)
    labelled = run([job("preview", seconds=100)], day=3, minute=2000, workflow="Preview")
    assert History([green, labelled]).measure_waits().mean_seconds == 600


@pytest.mark.parametrize("seed", range(5))
def test_any_pipelines_path_adds_up_and_no_saving_exceeds_the_wait(seed):
    dice = random.Random(seed)

    def stage(n):
        return [job(f"test{n} ({k})", seconds=dice.randrange(3000), queued=dice.randrange(300)) for k in range(1, 5)]

    runs = [run(*map(stage, range(3)), day=day, workflow=name) for day in range(9) for name in ("CI", "Docs")]
    ends = [
        max(one.finished for each in runs[n : n + 2] for one in each.jobs) - runs[n].started for n in range(0, 18, 2)
    ]
    assert History(runs).measure_waits().mean_seconds == pytest.approx(sum(end.total_seconds() for end in ends) / 9)
    found = [saving for advice in advise(History(runs)) for saving in advice.evidence]
    assert found and all(0 <= saving.wait_seconds < saving.waited for saving in found)


def test_a_healthy_pipeline_draws_none():
    dice = random.Random(1)

    def noisy():
        return [replace(one, queued=dice.randrange(20)) for one in shards(*(dice.gauss(450, 40) for _ in range(8)))]

    assert savings(*(run([job("build")], noisy(), day=day) for day in range(30))) == []


def test_a_job_saves_wait_only_down_to_the_workflow_beside_it():
    tests = daily([job("unit tests", seconds=1200)])
    assert savings(*tests) == [("split", 14 * 600, 0)]
    assert savings(*tests, *daily([job("analyze", seconds=1170)], workflow="CodeQL")) == [("split", 7 * 60, 0)]


def test_the_order_of_other_runs_shows_that_a_job_is_not_needed():
    def with_docs(day, docs):
        built = run([job("build", seconds=100, queued=600, labels=["big"])], [job("e2e", seconds=800)], day=day)
        return replace(built, jobs=[*built.jobs, job("docs", seconds=docs, attempt=1, started=built.started)])

    runs = [with_docs(day, 650) for day in range(5)]
    assert savings(*runs) == []  # for all that they show, e2e needs docs, and 50 seconds each are too few
    assert savings(*runs, with_docs(5, 750)) == [("queue", 6 * 595, 0)]


def test_a_matrix_evens_out_all_its_sets_of_shards_at_once():
    uneven = [*shards(200, 200, 800), *shards(200, 800, 200, system="mac")]
    assert savings(*daily(uneven)) == [("shards", 14 * 400, 0)]


def test_shards_and_queues_that_were_dealt_with_draw_none():
    before = [run([replace(one, queued=400) for one in shards(200, 200, 800)], day=day) for day in range(10, 20)]
    assert {kind for kind, *_ in savings(*before)} == {"shards", "queue"}
    assert savings(*before, *daily(shards(400, 400, 400), days=10)) == []


def test_jobs_of_one_name_in_two_workflows_are_no_matrix():
    assert savings(*daily([job("part 1", seconds=100)]), *daily([job("part 2", seconds=800)], workflow="Docs")) == []
    runs = [*daily([job("tests", seconds=2000)]), *daily([job("tests", seconds=1000)], workflow="Docs")]
    [advice] = advise(History(runs))
    assert (advice.workflows, advice.jobs) == (["CI"], ["tests"])


@pytest.mark.parametrize("days_since", [4, 21])
def test_a_deleted_job_or_workflow_draws_none(days_since):
    legacy = [job("legacy e2e", seconds=3000, queued=500, labels=["old"])]
    for workflow in "CI", "Legacy":
        old = [run(legacy, day=day, workflow=workflow) for day in range(days_since, 28)]
        assert savings(*old) and savings(*old, *daily([job("lint")], days=28 if workflow != "CI" else days_since)) == []


def pushed_twice(day, **first):
    work = [job("build", seconds=1800)]
    return run(first.pop("jobs", work), day=day, **first), run(work, day=day, minute=10, sha=f"next{day}")


def test_superseded_runs_save_what_they_did_after_the_next_push_until_they_are_cancelled():
    wasteful = [one for day in range(3, 9) for one in pushed_twice(day)]
    [advice] = advise(History(wasteful))
    assert (advice.kind, advice.runner_seconds, advice.wait_seconds) == ("superseded", 6 * 1200, 0)
    assert "cancel-in-progress: true" in advice.snippet
    stopped = [job("build", seconds=610, conclusion="cancelled")]
    cancelled = [one for day in range(3) for one in pushed_twice(day, jobs=stopped, conclusion="cancelled")]
    assert savings(*wasteful, *cancelled) == []
    assert savings(*(replace(one, event="push", branch="main") for one in wasteful)) == []


def test_a_workflow_that_runs_for_the_push_and_for_the_pull_request():
    for_pulls = daily([job("build")])
    assert savings(*for_pulls, *daily([job("build"), job("publish")], event="push")) == [("duplicate", 0, 14 * 300)]
    assert savings(*for_pulls, *daily([job("build", conclusion="skipped")], event="push")) == []


def test_one_flaky_test_over_twenty_cells_is_one_entry_above_a_trifle():
    def flaking(day, name, cause):
        cells = [job(f"test (py{n})", seconds=400) for n in range(20)]
        spoiled = [replace(one, conclusion="failure", cause=cause) if one.name == name else one for one in cells]
        return rerun(run(spoiled, day=day), 400)

    other = read_cause("FAILED tests/test_mail.py::test_send - ConnectionError")
    runs = [
        *(flaking(n / 2, f"test (py{n})", FLAKE) for n in range(20)),
        *(flaking(n, "test (py0)", other) for n in (11, 12)),
    ]
    first, trifle = advise(History(runs))
    assert (len(first.jobs), first.runner_seconds, first.wait_seconds) == (20, 20 * 400, 20 * (400 + 300))
    assert "test_card" in first.problem and trifle.runner_seconds == 800


def test_a_flake_saves_no_wait_where_another_failure_needed_the_rerun_too():
    other = read_cause("FAILED tests/test_mail.py::test_send - ConnectionError")
    both = [job(name, conclusion="failure", cause=cause) for name, cause in (("pay", FLAKE), ("mail", other))]
    assert savings(rerun(run(both, day=0), 300)) == [("flaky", 0, 300)] * 2


def test_a_hang_costs_what_it_ran_past_a_fitting_limit_until_that_is_set():
    def timed_out(day, seconds):
        return run([job("build", TIMEOUT, seconds=seconds, conclusion="cancelled")], day=day + 0.5)

    usual = daily([job("build", seconds=550)])
    [advice] = advise(History([*usual, timed_out(5, 21600)]))
    assert (advice.kind, advice.runner_seconds, advice.snippet) == ("timeout", 21600 - 1200, "timeout-minutes: 20")
    assert savings(*usual, timed_out(5, 21600), timed_out(2, 1200)) == []


def test_cache_misses_and_a_step_that_grew_but_not_one_that_was_renamed():
    def jobs(day):
        missed = day % 2
        return [
            *(stepped(f"check ({python})", Install=20, Check=300 if day < 14 else 200) for python in ("3.12", "3.13")),
            stepped("renamed", **{"Build" if day < 14 else "Compile": 150}),
            stepped("unit", **{"Install": 20 + 180 * missed, "Post Cache deps": 20 * missed}),
        ]

    runs = [run(jobs(day), day=day) for day in range(28)]
    assert savings(*runs) == [("growth", 14 * 100, 14 * 200), ("cache", 0, 14 * 200)]


def test_a_workflow_that_is_still_running_is_not_gone_and_its_commits_are_not_green():
    done = [*daily(shards(300, 300, 3000)), *daily([job("lint", seconds=40)], workflow="Lint")]
    latest = [run([job("lint", seconds=40)], day=0, minute=60 + n, workflow="Lint", sha=f"new{n}") for n in range(3)]
    assert savings(*done, *latest) == [("shards", 14 * 1800, 0)]
    assert History([*done, *latest]).measure_waits().mean_seconds == 3000


@pytest.mark.parametrize(
    "names", [["package (ubuntu-latest)"], ["build (-O0)", "build (-O1)"], ["docs (api-v1)", "docs (api-v2)"]]
)
def test_names_that_only_resemble_tests_or_shards(names):
    assert savings(*daily([job(name, seconds=2000 / n) for n, name in enumerate(names, 1)])) == []


def test_a_run_that_beat_its_cancellation_brings_no_advice_back():
    stopped = [job("build", seconds=610, conclusion="cancelled")]
    wasteful = [one for day in range(5, 9) for one in pushed_twice(day)]
    cancelled = [one for day in range(1, 4) for one in pushed_twice(day, jobs=stopped, conclusion="cancelled")]
    assert savings(*wasteful, *cancelled, *pushed_twice(0, jobs=[job("build", seconds=603)])) == []


def flaked(day, after_minutes=5):
    return rerun(run([job("pay", conclusion="failure", cause=FLAKE)], day=day), 300, after_minutes)


def test_a_flake_also_wastes_the_jobs_that_fail_fast_cancelled():
    one = flaked(0)
    cancelled = [job(f"mail ({n})", conclusion="cancelled", attempt=1, started=one.started) for n in range(9)]
    assert savings(replace(one, superseded_jobs=[*one.superseded_jobs, *cancelled])) == [("flaky", 600, 3000)]


def test_a_weekend_before_a_rerun_is_no_saving_and_a_flake_that_has_stopped_draws_none():
    assert savings(flaked(5, after_minutes=64 * 60)) == [("flaky", 300 + 3600, 300)]
    assert savings(flaked(22), flaked(23), *daily([job("pay")], days=20)) == []
