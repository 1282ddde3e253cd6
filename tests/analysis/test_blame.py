"""A merge is blamed only where nothing else could be the cause."""

from dataclasses import replace
from datetime import timedelta

import pytest

from bot import Options
from bot.analysis.shifts.blame import CommitRange, Suspect
from bot.analysis.shifts.detection import find_shifts
from bot.analysis.shifts.lost_artifacts import blame_loss, find_last_upload, find_lost_artifacts, mark_recoveries
from bot.analysis.shifts.runner_images import read_runner_image
from bot.analysis.shifts.slowdowns import blame_slowdown
from bot.analysis.shifts.tracking import carry_over, describe_shift, pair_recoveries, reconcile
from bot.model.branch_shift import Merge
from tests.builders import artifact, history, jobs, run

SLOW = dict(compile=1.5, unittests=1.5)
MAIN = [*history(jobs(), 30, newest=9), *history(jobs(**SLOW), 8)]


def shifts_in(runs):
    return [describe_shift(shift, runs, "main") for shift in find_shifts(runs, Options())]


[FOUND] = shifts_in(MAIN)


def at(hours):
    return FOUND.last_unchanged + timedelta(hours=hours)


def suspect(number, *, ran, merged, **factors):
    """A pull request that had its last run, if any, and was merged so many hours after main's last fast run."""
    merge = Merge(
        pull=number,
        sha=str(number),
        target="main",
        merged=at(merged),
        opened=at(-9),
        fork=0,
        owner="acme",
        branch=f"b{number}",
        head="h",
    )
    return Suspect(merge, [] if ran is None else [run(jobs(**factors), started=at(ran))])


GUILTY = suspect(1, ran=4, merged=12, **SLOW)


@pytest.mark.parametrize(
    ("suspects", "direct_pushes", "blame"),
    [
        ([GUILTY], [], "pull"),
        ([suspect(2, ran=1, merged=2), GUILTY], [], "pull"),
        ([suspect(2, ran=None, merged=6), GUILTY], [at(7)], "pull"),
        ([suspect(1, ran=1, merged=2, **SLOW), suspect(2, ran=4, merged=12, **SLOW)], [], "pull"),
        ([suspect(2, ran=None, merged=2), GUILTY], [], "earlier-commit"),
        ([GUILTY], [at(2)], "earlier-commit"),
        ([GUILTY, suspect(2, ran=5, merged=12, **SLOW)], [], "several-pulls"),
        ([suspect(2, ran=4, merged=12)], [], "not-slow-before"),
        ([suspect(2, ran=None, merged=12)], [], "no-runs"),
        ([], [at(12)], "no-merge"),
        ([replace(GUILTY, others=[run(jobs(**SLOW), started=at(3))])], [], "others-slow-too"),
    ],
)
def test_who_is_to_blame(suspects, direct_pushes, blame):
    [traced] = blame_slowdown(FOUND, CommitRange(suspects, MAIN, direct_pushes))
    assert (traced.blame, traced.pull) == (blame, 1 if blame == "pull" else None)


@pytest.mark.parametrize("factor", [1.45, 1.5, 1.7])
def test_two_merges_in_one_push_each_answer_for_their_own_job(factor):
    suspects = [suspect(1, ran=4, merged=12, compile=factor), suspect(2, ran=5, merged=12, unittests=1.4)]
    assert blamed_jobs(blame_slowdown(FOUND, CommitRange(suspects, MAIN))) == {1: ["compile"], 2: ["unittests"]}


def blamed_jobs(parts):
    return {part.pull: [job.name for job in part.shift.jobs] for part in parts}


def test_a_merge_does_not_answer_for_a_job_that_was_fast_in_its_own_run():
    parts = blame_slowdown(FOUND, CommitRange([suspect(1, ran=4, merged=12, compile=1.5)], MAIN))
    assert blamed_jobs(parts) == {1: ["compile"], None: ["unittests"]}


def test_ids_are_those_that_earlier_releases_stored_and_survive_a_division():
    assert FOUND.id == "9492-95ea246d"
    suspects = [suspect(1, ran=4, merged=12, compile=1.5), suspect(2, ran=5, merged=12, unittests=1.5)]
    parts = carry_over(blame_slowdown(FOUND, CommitRange(suspects, MAIN)), [FOUND], MAIN)
    assert len({part.id for part in parts} | {FOUND.id}) == len(parts) == 2
    settled, untraced = reconcile(parts, [FOUND], MAIN)
    assert (settled, untraced) == (parts, [])


@pytest.mark.parametrize(("factors", "blame"), [(SLOW, "older-commit-too"), ({}, "pull")])
def test_a_rerun_of_an_older_commit_clears_the_merge_if_it_is_as_slow(factors, blame):
    again = [replace(job, attempt=2, started=at(30)) for job in jobs(**factors)]
    runs = [replace(one, attempt=2, jobs=again, superseded_jobs=one.jobs) if one is MAIN[27] else one for one in MAIN]
    [found] = shifts_in(runs)
    assert [part.blame for part in blame_slowdown(found, CommitRange([GUILTY], runs))] == [blame]


def test_a_step_cannot_imitate_the_runner_image():
    image = "t ##[group]Runner Image\nt Image: ubuntu-24.04\nt Version: 20261101.4\n"
    step = "t ##[group]Run make\n"
    assert read_runner_image(image + step) == "ubuntu-24.04 20261101.4"
    assert read_runner_image(step + image) is None


def uploading(*stretches):
    """Each stretch is a count of runs, and the names of their artifacts."""
    names = [one for count, one in stretches for _ in range(count)]
    runs = history(jobs(), len(names))
    return [replace(past, artifacts=list(map(artifact, one.split()))) for past, one in zip(runs, names, strict=True)]


@pytest.mark.parametrize(
    ("stretches", "lost"),
    [
        ([(12, "wheel site"), (3, "site")], ["wheel"]),
        ([(12, "wheel"), (3, "")], ["wheel"]),
        ([(12, "wheel site"), (2, "site")], []),
        ([(12, "wheel site"), (3, "site"), (1, "wheel site")], []),
        ([(5, "wheel site"), (1, "site"), (6, "wheel site"), (3, "site")], []),
        ([(12, "wheel-1.2.0"), (3, "wheel-1.3.0")], []),
    ],
    ids=["lost", "the only one", "too soon", "back again", "it was optional", "a new version"],
)
def test_which_artifacts_are_lost(stretches, lost):
    runs = uploading(*stretches)
    assert [one.name for one in find_lost_artifacts(runs, "main", Options())] == lost
    assert not list(find_lost_artifacts(runs, "main", Options(ignore_artifacts=["wheel"])))


@pytest.mark.parametrize(
    ("own", "others", "commits", "blame"),
    [
        ("", "wheel", "1", "pull"),
        ("wheel", "wheel", "1", "not-slow-before"),
        ("", "", "1", "only-commit"),
        ("", "", "12", "several-commits"),
    ],
)
def test_who_is_to_blame_for_a_lost_artifact(own, others, commits, blame):
    runs = uploading((30, "wheel"), (8, ""))
    [lost] = find_lost_artifacts(runs, "main", Options())

    def of_pull(names, hours):
        return run(jobs(), id=hours, started=at(hours), artifacts=list(map(artifact, names.split())))

    merged = Suspect(GUILTY.merge, [of_pull(own, 4)], [of_pull(others, -3), of_pull(others, -4)])
    last = find_last_upload(runs, lost.last_unchanged)
    assert blame_loss(replace(lost, commits=list(commits)), last, CommitRange([merged], runs)).blame == blame
    back = run(jobs(), artifacts=[artifact("wheel")])
    assert [one.recovered for one in mark_recoveries([lost], [*runs, back])] == [back.started]


def test_a_shift_is_recorded_once_while_the_window_slides_past_it_and_then_recovers():
    runs = [*history(jobs(), 40, newest=71), *history(jobs(**SLOW), 55, newest=16), *history(jobs(), 15)]
    known = []
    for end in range(46, len(runs) + 1, 3):
        window = runs[max(end - 50, 0) : end]
        settled, untraced = reconcile(known, shifts_in(window), window)
        known = pair_recoveries([*settled, *(one for new, old in untraced for one in carry_over([new], old, window))])
    assert [(one.kind, one.began, one.recovered) for one in known] == [
        ("slowdown", runs[40].started, runs[95].started),
        ("recovery", runs[95].started, None),
    ]


def test_a_shift_whose_latest_runs_are_fast_again_is_fading():
    runs = [*history(jobs(), 30, newest=14), *history(jobs(**SLOW), 10, newest=4), *history(jobs(), 3)]
    assert not FOUND.is_fading
    assert all(one.is_fading for one in shifts_in(runs)) and shifts_in(runs)
