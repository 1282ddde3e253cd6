"""What must hold for any history, and how often the model is right on seeded ones."""

import json
import random
from dataclasses import astuple, replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot import Job, Options, compare
from bot.analysis.shifts.detection import find_shifts
from bot.analysis.timing import estimate_usual_range
from bot.render.durations import changes_table
from tests.builders import history, jobs, noisy, run, slow_names, slowed, timing_of

MATRIX = [f"test ({system}, {version})" for system in ("linux", "mac") for version in ("3.11", "3.12", "3.13")]
seeded = settings(max_examples=25, derandomize=True, deadline=None, database=None)


def realistic(dice, noise, slow=(), factor=1, step=None):
    """A matrix and two other jobs, with a cache that misses, a rare hang, and luck that a whole run shares."""
    weather, cold = dice.lognormvariate(0, noise / 2), dice.random() < 0.2

    def build(name):
        usual = dict(install=400 if cold else 60, work=600 * (3 if dice.random() < 0.003 else 1))
        steps = {each: seconds * weather * dice.lognormvariate(0, noise) for each, seconds in usual.items()}
        steps |= {each: steps[each] * factor for each in steps if name in slow and step in (None, each)}
        return Job(name=name, seconds=sum(steps.values()), steps=steps)

    return [build(name) for name in [*MATRIX, "docs", "package"]]


@seeded
@given(st.integers(0, 10**6))
def test_a_stricter_setting_never_adds_a_finding(seed):
    dice = random.Random(seed)
    noise, slow = dice.choice([0.01, 0.04, 0.1]), dice.choice([MATRIX, MATRIX[:3], MATRIX[::2], [*MATRIX, "docs"]])
    baseline = [run(realistic(dice, noise), age) for age in range(20, 2, -1)]
    *earlier, now = (run(realistic(dice, noise, slow, dice.choice([1.1, 1.3, 2])), age) for age in (1, 0))
    now = replace(now, jobs=[*now.jobs, Job(name="new", seconds=dice.choice([1000, 2500]))])
    ladders = dict(
        sensitivity=["eager", "normal", "quiet"],
        min_job_seconds=[0, 100, 700],
        min_group_percent=[0, 15, 50],
        always_factor=[1.1, 1.5, None],
        min_added_minutes=[0, 30, 90],
    )
    rest = {name: dice.choice(ladder) for name, ladder in ladders.items()}
    for name in dice.sample(sorted(ladders), 2):
        reports = [
            compare(now, baseline, earlier=earlier, options=Options(**rest | {name: one})) for one in ladders[name]
        ]
        loose, middle, strict = (slow_names(one) | {job.name for job in one.timing.added_work} for one in reports)
        assert loose >= middle >= strict, name


@seeded
@given(st.floats(2, 5), st.integers(3, 30), st.integers(0, 60), st.sampled_from([0, 0.02, 0.04]))
def test_a_speed_up_on_the_base_branch_does_not_blind(factor, since, old_pulls, noise):
    baseline = history(jobs(compile=factor), 30, newest=40, noise=noise) + history(jobs(), since, noise=noise)
    others = history(jobs(compile=factor), old_pulls, noise=noise, seed=1)
    assert slow_names(compare(run(jobs(compile=2)), baseline, others=others)) == {"compile"}


@seeded
@given(st.integers(0, 10**6), st.floats(0.5, 6))
def test_a_job_is_slower_exactly_from_the_duration_that_its_report_gives(seed, factor):
    dice = random.Random(seed)
    baseline = [run([replace(job, steps={}) for job in realistic(dice, 0.05)], age) for age in range(20, 0, -1)]
    usual, now = (slowed(baseline[-1].jobs, each, "docs".__eq__) for each in (1, factor))
    threshold = timing_of(compare(run(usual), baseline), "docs").slower_from
    timing = timing_of(compare(run(now), baseline), "docs")
    assert timing.slower_from == pytest.approx(threshold)
    assert (timing.reason == "job-slower") == (timing.job.seconds >= timing.slower_from)


def test_accuracy_on_seeded_histories():
    """Each pull request has three pushes. A catch is void if it blames a bystander."""
    slowdowns = {"alarms": ([], 1), "one step": (["docs"], 1.5), "a matrix": (MATRIX, 1.25)}
    counts = dict.fromkeys(slowdowns, 0)
    for seed in range(40):
        dice = random.Random(seed)
        noise = dice.choice([0.02, 0.05, 0.08])
        baseline = [run(realistic(dice, noise), age) for age in range(34, 4, -1)]
        for kind, (slow, factor) in slowdowns.items():
            pushes = [run(realistic(dice, noise, slow, factor, "work"), age) for age in (2, 1, 0)]
            if slow:
                counts[kind] += set() < slow_names(compare(pushes[2], baseline, earlier=pushes[:2])) <= set(slow)
            else:
                counts[kind] += any(compare(pushes[n], baseline, earlier=pushes[:n]).has_findings for n in range(3))
    assert counts["alarms"] <= 4 and counts["one step"] >= 32 and counts["a matrix"] >= 32, counts


def judge_pushes(factors, baseline):
    *earlier, now = (run(jobs(compile=factor), -n / 10) for n, factor in enumerate(factors))
    return compare(replace(now, id=1), baseline, earlier=earlier)


def test_pushes_add_up_to_what_one_cannot_show():
    histories = [history(jobs(), 60, noise=0.1, seed=seed) for seed in range(20)]
    assert not any(judge_pushes([1.25], baseline).has_findings for baseline in histories)
    found = [change for baseline in histories for change in judge_pushes([1.27, 1.22, 1.29, 1.25], baseline).slowdowns]
    assert len(found) > len(histories) / 2
    assert "slower in 4 of 4 pushes" in changes_table("Slower", found[:1])


@pytest.mark.parametrize("noise", [0.015, 0.1])
def test_the_last_push_can_mend_a_slowdown_or_bring_one(noise):
    baseline = history(jobs(), 30, noise=noise)
    assert not judge_pushes([2, 2, 2, 2, 2, 1.05], baseline).has_findings
    [change] = judge_pushes([1, 1, 1, 1, 1, 2.2], baseline).slowdowns
    assert (change.evidence.slow_pushes, change.evidence.pushes, change.seen_before) == (1, 6, False)


def test_what_the_other_jobs_share_is_not_one_jobs_fault():
    dice = random.Random(3)
    baseline = [run(noisy(jobs(), dice, noise=0.01, weather=0.15), age) for age in range(40, 0, -1)]
    assert not slow_names(compare(run(slowed(jobs(), 1.35)), baseline))
    assert slow_names(compare(run(jobs(compile=1.35)), baseline)) == {"compile"}


def test_the_usual_range_of_a_bare_series_follows_its_latest_level():
    low, high = estimate_usual_range([1200 + n % 5 * 10 for n in range(20)] + [600 + n % 5 * 5 for n in range(10)])
    assert 540 < low < 600 and 620 < high < 690
    assert estimate_usual_range([600] * 7) is None


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.integers(0, 10**6))
@pytest.mark.filterwarnings("error")
def test_any_history_gives_finite_figures(seed):
    """Jobs and steps that come and go, fail, take no time or take days, and runs that shift at any moment."""
    dice = random.Random(seed)
    gaps, wild = dice.choice([0, 0.1, 0.5]), dice.choice([0, 0.05, 0.5])
    levels = {name: dice.choice([0, 20, 300]) for name in [*MATRIX, "docs"]}

    def build_run(age):
        if dice.random() < 0.1:
            levels.update({name: dice.choice([0, 20, 300, 900]) for name in dice.sample(sorted(levels), 4)})
        built = []
        for name in (name for name in levels if dice.random() >= gaps):
            seconds = dice.choice([0, 1, 4e5]) if dice.random() < wild else levels[name] * dice.uniform(1, 1.05)
            steps = {step: seconds / 2 for step in "abc" if dice.random() >= gaps}
            conclusion = dice.choice(["failure", "timed_out", "skipped"]) if dice.random() < gaps else "success"
            built.append(Job(name=name, seconds=seconds, steps=steps, conclusion=conclusion))
        return run(built, age, event=dice.choice(["push", "push", "schedule"]))

    *runs, now = (build_run(age) for age in range(60, -1, -1))
    baseline = runs[: dice.choice([0, 5, 40])]
    timing = compare(now, baseline, others=runs[40:55], stacked_on=runs[55:56], earlier=runs[56:]).timing
    figures = [(one.usual, one.usual_range, one.slower_from) for one in timing.jobs]
    figures += [(one.extra, one.history, one.step_seconds, one.step_history) for one in timing.changes]
    figures += [astuple(one) for one in find_shifts(runs, Options())]
    json.dumps(figures, allow_nan=False)
    changes_table("Slower", timing.changes)


def test_a_doubling_after_many_clean_pushes_is_found_in_a_noisy_job():
    reports = [judge_pushes([1] * 5 + [2], history(jobs(), 30, noise=0.08, seed=seed)) for seed in range(10)]
    assert all(slow_names(report) == {"compile"} for report in reports)
