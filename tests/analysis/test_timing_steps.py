"""Steps detect what a job's total hides."""

import random

import pytest

from bot import Job, compare
from bot.render.durations import changes_table
from tests.builders import change_rows, history, run, slow_names, timing_of

BUILDS = [70, 640, 95, 80, 710, 300, 65, 90, 580, 120]  # a compiler cache that hits, misses or half hits
NAMES = ["sanitizer", "no wallet", "oldest compiler", "musl", "32 bit", "fuzz"]


def stepped(name="build", **steps):
    return Job(name=name, seconds=sum(steps.values()), steps=steps)


def cached_history(names):
    dice = random.Random(1)

    def build(n, age):
        return stepped(names[n], compile=BUILDS[(age + n) % 10], test=400 * dice.lognormvariate(0, 0.02))

    return [run([build(n, age) for n in range(len(names))], age) for age in range(30, 0, -1)]


def test_a_steady_step_inside_an_erratic_job_is_judged_by_its_own_noise():
    baseline = cached_history(["build"])
    assert not slow_names(compare(run([stepped(compile=690, test=402)]), baseline))
    report = compare(run([stepped(compile=65, test=560)]), baseline)
    [change] = report.slowdowns
    assert (change.step, change.step_usual, change.extra) == (
        "test",
        pytest.approx(400, abs=8),
        pytest.approx(160, abs=8),
    )
    timing = timing_of(report, "build")
    assert (timing.reason, timing.job.seconds < timing.slower_from) == ("step-slower", True)
    table = changes_table("Slower", [change]).replace("\N{NO-BREAK SPACE}", " ")
    assert "| 9m 20s |" in table and "longer than in any of the last 30 runs" in table


@pytest.mark.parametrize(("slowed", "seconds"), [(6, 470), (3, 800)])
def test_one_step_slower_in_unrelated_jobs_is_one_finding(slowed, seconds):
    now = [stepped(name, compile=BUILDS[n], test=seconds if n < slowed else 400) for n, name in enumerate(NAMES)]
    report = compare(run(now), cached_history(NAMES))
    assert [(one.step, len(one.jobs), one.out_of) for one in report.slowdowns] == [("test", slowed, 6)]
    assert slow_names(report) == set(NAMES[:slowed])


@pytest.mark.parametrize("count", [1, 6])
@pytest.mark.parametrize(
    "steps",
    [
        dict(compile=300, link=500, test=400),
        dict(compile=600, link=200, unit=150, system=250),
        dict(compile=800, test=400),
        dict(compile=600, link=0, test=600),
    ],
    ids=["moved", "split", "merged", "emptied"],
)
def test_work_that_only_moved_between_steps_is_no_finding(count, steps):
    baseline = history([stepped(name, compile=600, link=200, test=400) for name in NAMES[:count]])
    assert not change_rows(compare(run([stepped(name, **steps) for name in NAMES[:count]]), baseline))


def test_a_renamed_step_does_not_excuse_a_slow_one():
    now = Job(name="build", seconds=700, steps=dict(ninja=100, test=600))
    baseline = cached_history(["build"])
    assert [one.step for one in compare(run([now]), baseline).slowdowns] == ["test"]
