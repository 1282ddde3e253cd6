"""Work that moved between steps or shards is no slowdown, and a group names no bystander."""

import pytest

from bot import Job, compare
from bot.model.run import Step
from tests.builders import change_rows, history, job, run, slow_names, slowed, timing_of

SYSTEMS = ["linux", "mac", "windows", "bsd", "musl", "arm", "wasm", "ios"]


def staged(name="build", **steps):
    skipped = [Step(name=step, conclusion="skipped") for step, seconds in steps.items() if not seconds]
    return Job(name=name, seconds=sum(steps.values()), steps=steps, unsuccessful_steps=skipped, attempt=1)


@pytest.mark.parametrize("count", [1, 4])
@pytest.mark.parametrize("build", [500, 700, 900])
@pytest.mark.parametrize("merged_since", [0, 1, 2, 5])
def test_work_that_moved_out_of_a_skipped_step(count, build, merged_since):
    def matrix(**steps):
        return [staged(f"build ({system})", **steps) for system in SYSTEMS[:count]]

    now = matrix(prepare=0, build=build)
    report = compare(run(now), history(matrix(prepare=400, build=500), newest=9) + history(now, merged_since))
    assert not change_rows(report)
    assert report.timing.runner_time.usual == pytest.approx(count * build, rel=0.03)


def test_a_skipped_step_excuses_no_more_than_it_took():
    report = compare(run([staged(prepare=0, build=1500)]), history([staged(prepare=400, build=500)]))
    [change] = report.timing.changes
    assert (change.level, change.extra) == ("slower", pytest.approx(600, abs=20))


def test_work_that_moved_out_of_many_short_steps():
    def build(each, main):
        return [staged(main=main, **{f"part {n}": each for n in range(12)})]

    assert not change_rows(compare(run(build(1, 588)), history(build(25, 300))))


def shards(name, *seconds, system="linux"):
    labels = dict(n=range(1, 9), zero=range(8), letter="abcdefgh", span=["a-f", "g-l", "m-r", "s-z"], word=SYSTEMS)
    return [
        job(
            name.format(system=system, **{kind: all_[n] for kind, all_ in labels.items() if n < len(all_)}), seconds=own
        )
        for n, own in enumerate(seconds)
    ]


@pytest.mark.parametrize(
    "name", ["t ({n}/4)", "t ({zero}, 4)", "t {n}", "t ({letter})", "t ({span})", "shard ({word})"]
)
@pytest.mark.parametrize(
    ("before", "now"),
    [
        ([300, 600, 600, 900], [600, 600, 600, 600]),
        ([300, 300, 300, 1500], [600, 600, 600, 600]),
        ([200, 1000], [600, 600]),
    ],
)
def test_rebalanced_shards_are_neither_slower_nor_faster(name, before, now):
    assert not change_rows(compare(run(shards(name, *now)), history(shards(name, *before))))


def test_a_shard_may_take_a_little_from_each_of_the_others():
    baseline = history(shards("t ({n})", 150, *[900] * 7), noise=0.04)
    assert not change_rows(compare(run(shards("t ({n})", 500, *[850] * 7)), baseline))


def test_the_steps_of_rebalanced_shards_are_not_slower():
    def suite(*seconds):
        return [staged(f"t ({n})", install=200, test=own) for n, own in enumerate(seconds)]

    assert not change_rows(compare(run(suite(600, 600, 600)), history(suite(300, 600, 900))))


def test_a_shard_answers_for_what_the_others_did_not_lose():
    baseline = history(shards("t ({n})", 300, 600, 900))
    [change] = compare(run(shards("t ({n})", 1200, 600, 600)), baseline).timing.changes
    assert ([one.job.name for one in change.jobs], change.extra) == (["t (1)"], pytest.approx(600, abs=20))


def test_work_does_not_move_between_platforms():
    assert slow_names(compare(run(shards("t ({word})", 600, 600)), history(shards("t ({word})", 300, 900)))) == {
        "t (linux)"
    }

    def suite(linux, mac):
        return shards("t ({system}, {n})", linux, 600) + shards("t ({system}, {n})", 600, mac, system="mac")

    assert slow_names(compare(run(suite(600, 600)), history(suite(300, 900)))) == {"t (linux, 1)"}


@pytest.mark.parametrize("other", ["t (packaging)", "packaging"])
@pytest.mark.parametrize("factor", [1.25, 1.5])
def test_a_job_without_the_slow_step_is_not_named_for_its_own_noise(other, factor):
    def matrix(test):
        return [staged(f"t ({system})", install=40, test=test) for system in SYSTEMS]

    baseline = history([*matrix(900), staged(other, install=40, pack=900)], 30, noise=0.08)
    report = compare(run([*matrix(900 * factor), staged(other, install=40, pack=1100)]), baseline)
    assert slow_names(report) == {one.name for one in matrix(900)}


def test_jobs_without_the_step_are_named_where_they_are_slower_together():
    usual = [staged(f"t ({system})", install=40, test=900) for system in SYSTEMS]
    usual += [staged(name, install=40, **{name: 300}) for name in ("docs", "lint", "package")]
    assert change_rows(compare(run(slowed(usual, 1.3)), history(usual))) == [("slower", None, None, 11, 11)]


def test_a_member_within_its_own_noise_is_not_named():
    usual = shards("t ({word})", *[600] * 8)
    now = shards("t ({word})", 630, *[840] * 7)
    assert slow_names(compare(run(now), history(usual, 40, noise=0.035))) == {one.name for one in now[1:]}


def test_each_member_of_a_group_has_its_own_step():
    usual = dict(install=300, compile=300, test=300)
    slow = dict(zip(SYSTEMS, [("install", 700), ("compile", 750), ("test", 800)], strict=False))
    now = [staged(f"t ({system})", **usual | {step: seconds}) for system, (step, seconds) in slow.items()]
    report = compare(run(now), history([staged(one.name, **usual) for one in now]))
    assert len(report.timing.changes) == 1
    for system, (step, seconds) in slow.items():
        timing = timing_of(report, f"t ({system})")
        assert (timing.step, timing.step_seconds) == (step, pytest.approx(seconds - 300, abs=10))


def test_the_threshold_is_the_first_that_a_job_would_reach():
    builds = [70, 640, 95, 80, 710, 300, 65, 90, 580, 120]
    baseline = [run([staged(compile=builds[age % 10], test=400 + age % 3)], age) for age in range(30, 0, -1)]

    def judge(test):
        return timing_of(compare(run([staged(compile=100, test=test)]), baseline), "build")

    first = judge(400).threshold
    assert (first.step, first.now, first.usual) == ("test", 400, pytest.approx(401, abs=1))
    assert [judge(first.slower_from + extra).level for extra in (-1, 1)] == [None, "slower"]
    bare = timing_of(compare(run([job("bare")]), history([job("bare")])), "bare")
    assert (bare.threshold.step, bare.threshold.slower_from) == (None, bare.slower_from)
