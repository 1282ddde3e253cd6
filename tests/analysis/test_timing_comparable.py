"""Like with like: executions that did other work teach nothing."""

from dataclasses import replace

import pytest

from bot import Job, compare
from bot.analysis.timing import jobs_without_usual_work
from bot.model.run import Step
from tests.builders import change_rows, history, job, jobs, run, slow_names, timing_of

EXIT = "Process completed with exit code 2."


def filtered(bundle, *, listed=True, setup=20):
    """A job whose main step has a path filter. The release stored a skipped step only as one of no duration."""
    skipped = [Step(name="bundle", conclusion="skipped")] if listed and not bundle else []
    steps = dict(setup=setup, bundle=bundle)
    return Job(name="web", seconds=setup + bundle, steps=steps, unsuccessful_steps=skipped, attempt=int(listed))


@pytest.mark.parametrize("listed", [True, False])
def test_runs_that_skipped_the_work_teach_nothing(listed):
    baseline = history([filtered(600, listed=listed)], 10, newest=40) + history([filtered(0, listed=listed)], 30)
    assert not change_rows(compare(run([filtered(600)]), baseline))
    assert slow_names(compare(run([filtered(1200)]), baseline)) == {"web"}


@pytest.mark.parametrize("now", [filtered(0), job("web", EXIT, seconds=40)])
def test_a_green_job_that_did_not_do_its_work_gets_no_verdict(now):
    baseline, head = history([filtered(600)]), run([now])
    timing = timing_of(compare(head, baseline), "web")
    assert (timing.reason, timing.level, timing.judged) == ("work-skipped", None, False)
    assert jobs_without_usual_work(head, baseline) == head.jobs
    assert not jobs_without_usual_work(run([filtered(600)]), baseline)


def test_a_step_that_only_the_base_branch_runs_hides_no_slowdown():
    baseline = history([filtered(500, setup=600)])
    assert not change_rows(compare(run([filtered(0, setup=600)]), baseline))
    on_pulls = history([filtered(0, setup=600)], 2)
    assert slow_names(compare(run([filtered(0, setup=1100)]), baseline, others=on_pulls)) == {"web"}
    assert not jobs_without_usual_work(run([filtered(0)]), baseline, history([filtered(0)], 3))


def test_whoever_mends_a_dead_step_is_not_slower():
    baseline = history([job("test", seconds=900)], newest=9) + history([job("test", EXIT, seconds=600)], 8)
    assert not change_rows(compare(run([job("test", seconds=900)]), baseline))


def test_a_job_with_a_step_that_always_fails_is_still_judged():
    baseline = history([job("test", EXIT, seconds=900)])
    assert slow_names(compare(run([job("test", EXIT, seconds=1800)]), baseline)) == {"test"}


@pytest.mark.parametrize("nightly", [3, 0.3])
def test_scheduled_runs_that_do_other_work_are_not_the_yardstick(nightly):
    scheduled = history([*jobs(compile=nightly), job("soak")], 12, newest=0.6, event="schedule")
    baseline = history(jobs(), newest=6) + [replace(past, id=past.id + 500) for past in scheduled]
    usual = compare(run(jobs()), baseline)
    assert (change_rows(usual), usual.timing.removed) == ([], [])
    assert slow_names(compare(run(jobs(compile=2)), baseline)) == {"compile"}
    assert not change_rows(compare(run(jobs()), scheduled, others=history(jobs(), 10)))


def test_scheduled_runs_serve_where_they_are_all_there_is_or_do_the_same():
    scheduled = history(jobs(), 6, newest=5, event="schedule")
    for rest in (history(jobs(), 4, event="schedule"), history(jobs(), 4)):
        assert slow_names(compare(run(jobs(compile=2)), scheduled + rest)) == {"compile"}


@pytest.mark.parametrize(
    "name", ["suite ({})", "ci / suite ({})", "ci ({}) / suite", "ci (linux) / shard {}", "part {}"]
)
@pytest.mark.parametrize(("count", "total"), [(1, 600), (2, 1200), (4, 2300)])
def test_fewer_shards_for_no_more_tests_are_not_slower(name, count, total):
    def shards(count, total):
        return [job(name.format(n + 1), seconds=total / count) for n in range(count)]

    report = compare(run([*jobs(), *shards(count, total)]), history([*jobs(), *shards(8, 2400)]))
    assert not report.has_findings
    assert timing_of(report, name.format(1)).reason == "resharded"


@pytest.mark.parametrize("labels", ["abcdef", [f"group-{letter}" for letter in "ABCDEF"]])
def test_shards_may_be_lettered(labels):
    def shards(count, total):
        return [job(f"suite ({label})", seconds=total / count) for label in labels[:count]]

    baseline = history([*jobs(), *shards(6, 2400)])
    assert not compare(run([*jobs(), *shards(3, 2400)]), baseline).has_findings
    assert len(slow_names(compare(run([*jobs(), *shards(6, 4800)]), baseline))) == 6


def test_a_stacked_pull_request_answers_only_for_what_it_adds():
    matrix = [job(f"test ({system})", seconds=600) for system in ("linux", "mac", "windows", "bsd")]
    slower = [replace(one, seconds=690) for one in matrix]
    baseline, added = history([*jobs(), *matrix]), job("soak", seconds=9000)
    below = [run([*jobs(compile=2), *slower, added], 0.6)]
    assert len(slow_names(compare(run(below[0].jobs), baseline))) == 5
    assert not compare(run(below[0].jobs), baseline, stacked_on=below).has_findings
    further = compare(run([*jobs(compile=3.2, docs=2), *slower, added]), baseline, stacked_on=below)
    assert slow_names(further) == {"compile", "docs"}
    assert timing_of(further, "compile").usual == pytest.approx(1800)


def test_what_was_mended_below_is_not_blamed_on_a_pull_request_that_still_has_it():
    below = [run(jobs(compile=2), 0.9), run(jobs(), 0.6)]
    assert not compare(run(jobs(compile=2)), history(jobs(), newest=2), stacked_on=below).has_findings


@pytest.mark.parametrize(("before", "now"), [(0, 900), (900, 0)])
def test_the_other_steps_are_judged_beside_one_that_only_one_side_runs(before, now):
    baseline = history([filtered(before, setup=300)])
    assert not slow_names(compare(run([filtered(now, setup=300)]), baseline))
    assert slow_names(compare(run([filtered(now, setup=700 + before)]), baseline)) == {"web"}


def test_runs_that_died_early_teach_nothing_to_one_that_only_lost_a_small_step():
    baseline = history([job("test", seconds=900)], newest=9) + history([job("test", EXIT, seconds=40)], 5)
    assert not change_rows(compare(run([job("test", EXIT, seconds=900)]), baseline))
