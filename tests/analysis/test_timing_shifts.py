"""Lasting shifts of a base branch."""

import random
from dataclasses import replace

import pytest

from bot import Job, Options, compare
from bot.analysis.shifts.detection import find_shifts
from bot.analysis.shifts.slowdowns import shows_shift
from bot.model.run import Step
from tests.builders import history, job, jobs, noisy, recorded_jobs, run, slow_names, slowed, timing_of


def branch(*stretches, noise=0.03, seed=0):
    """Each stretch is a count and the jobs of those runs. A run's id is its place, from 0."""
    dice, all_jobs = random.Random(seed), [usual for count, usual in stretches for _ in range(count)]
    return [run(noisy(usual, dice, noise), len(all_jobs) - n, id=n) for n, usual in enumerate(all_jobs)]


def summarise(runs, **options):
    shifts = find_shifts(runs, Options(**options))
    return [(one.slower, {each.name for each in one.jobs}, list(one.candidates)) for one in shifts]


def test_a_slowdown_and_its_recovery_stay_put_as_the_window_slides():
    runs = branch((40, jobs()), (12, jobs(compile=1.3, docs=2)), (30, jobs()))
    slowdown, recovery = (True, {"compile", "docs"}, [40]), (False, {"compile", "docs"}, [52])
    assert summarise(runs[:44]) == []
    for end in range(45, 83, 4):
        assert summarise(runs[max(end - 55, 0) : end]) == [slowdown, recovery][: 1 + (end >= 57)], end
    first = find_shifts(runs, Options())[0]
    assert (first.runs_before, first.runs_after, first.extra) == (40, 12, pytest.approx(570, rel=0.1))


def test_the_baseline_of_pull_requests_is_at_the_shifts_level():
    runs = branch((40, jobs()), (8, jobs(compile=1.25)), noise=0.05)
    [shift] = find_shifts(runs, Options())
    report = compare(run(jobs(compile=1.25), id=99), runs)
    assert not slow_names(report)
    assert timing_of(report, "compile").usual == pytest.approx(shift.after, rel=0.03)


def test_noise_and_short_spells_are_no_shifts():
    assert not any(summarise(branch((100, jobs()), noise=0.1, seed=seed)) for seed in range(20))
    assert not summarise(branch((40, jobs()), (4, jobs(compile=2)), (20, jobs())))
    assert not summarise(branch((5, jobs()))) and not summarise(branch((30, [])))


def test_a_small_shift_of_a_matrix_is_one_shift():
    usual = recorded_jobs("cuda-7447")
    runs = branch((30, usual), (8, slowed(usual, 1.08, lambda name: name.startswith("test"))))
    [(slower, names, candidates)] = summarise(runs)
    assert (slower, candidates) == (True, [30])
    assert len(names) >= 28 and all(name.startswith("test") for name in names)
    assert not summarise(runs, min_group_percent=20, min_job_seconds=3600)
    assert not summarise(runs, ignore_jobs="test*")


def test_runs_without_the_job_widen_the_range():
    runs = branch((30, jobs()), (4, jobs()[:1]), (8, jobs(compile=1.5)))
    assert summarise(runs) == [(True, {"compile"}, [30, 31, 32, 33, 34])]


@pytest.mark.parametrize("seed", range(8))
def test_a_flat_job_is_not_named_with_those_that_slowed(seed):
    def matrix(*factors):
        return [job(f"test ({name})", seconds=900 * one) for name, one in zip("abc", factors, strict=True)]

    for before, after in ((jobs(), jobs(compile=1.4, unittests=1.4)), (matrix(1, 1, 1), matrix(1.4, 1.4, 1))):
        slower = {new.name for old, new in zip(before, after, strict=True) if new != old}
        assert summarise(branch((30, before), (8, after), seed=seed)) == [(True, slower, [30])]


def stepped(name="build", **steps):
    """A step of no seconds was skipped."""
    skipped = [Step(name=step, conclusion="skipped") for step, seconds in steps.items() if not seconds]
    return [Job(name=name, seconds=sum(steps.values()), steps=steps, unsuccessful_steps=skipped)]


def shards(*seconds):
    return [job(f"suite (shard {n}/{len(seconds)})", seconds=one) for n, one in enumerate(seconds, 1)]


def test_each_job_of_a_shift_has_its_own_step():
    usual, slowed_step = dict(setup=200, compile=400, test=400), dict(app="compile", lib="test", docs="setup")
    before = [one for name in slowed_step for one in stepped(name, **usual)]
    after = [one for name, step in slowed_step.items() for one in stepped(name, **usual | {step: usual[step] + 300})]
    [shift] = find_shifts(branch((30, before), (8, after)), Options())
    assert {one.name: one.step for one in shift.jobs} == slowed_step


def test_a_shard_that_gained_work_of_its_own_is_a_shift():
    runs = branch((30, shards(600, 600, 600, 600)), (8, shards(900, 600, 600, 600)))
    assert summarise(runs) == [(True, {"suite (shard 1/4)"}, [30])]


def test_a_step_shifts_inside_an_erratic_job():
    builds = [70, 640, 95, 80, 710, 300, 65, 90, 580, 120]
    runs = branch(*((1, stepped(compile=builds[n % 10], test=400 if n < 30 else 520)) for n in range(40)))
    [shift] = find_shifts(runs, Options())
    assert (shift.jobs[0].step, shift.candidates, shift.extra) == ("test", [30], pytest.approx(120, abs=15))
    assert shows_shift(shift, [run(stepped(compile=60, test=520))])
    assert not shows_shift(shift, [run(stepped(compile=700, test=400))])


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (stepped(compile=600, link=200), stepped(compile=300, link=500)),
        (stepped(prepare=400, compile=500), stepped(prepare=0, compile=900)),
        (shards(300, 600, 600, 900), shards(600, 600, 600, 600)),
        (
            [job(f"suite ({n + 1})", seconds=300) for n in range(8)],
            [job(f"suite ({n + 1})", seconds=600) for n in range(4)],
        ),
        (jobs(), [replace(one, labels=["small"]) for one in jobs(compile=2)]),
        ([job("test", "Process completed with exit code 1.", seconds=40)], [job("test", seconds=900)]),
    ],
    ids=[
        "moved between steps",
        "out of a skipped step",
        "between shards",
        "fewer shards",
        "another runner",
        "a dead step mended",
    ],
)
def test_other_work_is_no_shift(before, after):
    assert not summarise(branch((30, before), (10, after)))


def test_a_long_weekend_of_heavier_nightly_runs_is_no_shift():
    runs = branch((30, jobs()), (8, jobs(compile=3)))
    assert not summarise([replace(one, event="schedule") if one.id >= 30 else one for one in runs])


def test_a_pull_request_shows_a_shift_only_beyond_the_noise_and_in_its_last_push():
    [shift] = find_shifts(branch((50, jobs()), (12, jobs(compile=1.25)), noise=0.07), Options())

    def shows(*factors):
        return shows_shift(shift, [run(jobs(compile=factor), 9 - n) for n, factor in enumerate(factors)])

    assert shows(1.3) and shows(1, 1, 1.3) and shows(1.15, 1.15, 1.15)
    assert not (shows() or shows(1.15) or shows(1.3, 1.3, 1) or shows_shift(shift, [run(jobs()[:1])]))
    assert sum(shows_shift(shift, [innocent]) for innocent in history(jobs(), 200, noise=0.07)) <= 4


def test_a_return_to_a_level_from_before_a_speed_up_is_a_slowdown():
    runs = branch((30, jobs(compile=2)), (20, jobs()), (10, jobs(compile=2)))
    assert summarise(runs) == [(False, {"compile"}, [30]), (True, {"compile"}, [50])]
