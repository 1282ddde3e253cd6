"""A merge is blamed only where nothing else could be the cause."""

from dataclasses import replace
from datetime import timedelta

import pytest

from bot import Options
from bot.analysis.shifts.blame import Suspect, assign_blame
from bot.analysis.shifts.detection import find_shifts
from bot.analysis.shifts.tracking import describe_shift, pair_recoveries, reconcile
from bot.model.branch_shift import Merge
from tests.builders import history, jobs, run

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
    traced = assign_blame(FOUND, suspects, MAIN, direct_pushes)
    assert (traced.blame, traced.pull) == (blame, 1 if blame == "pull" else None)


@pytest.mark.parametrize("factor", [1.45, 1.5, 1.7])
def test_a_merge_is_not_blamed_for_the_jobs_of_another_in_the_same_push(factor):
    suspects = [suspect(1, ran=4, merged=12, compile=factor), suspect(2, ran=5, merged=12, unittests=1.4)]
    assert assign_blame(FOUND, suspects, MAIN).pull is None


def test_a_shift_is_recorded_once_while_the_window_slides_past_it_and_then_recovers():
    runs = [*history(jobs(), 40, newest=71), *history(jobs(**SLOW), 55, newest=16), *history(jobs(), 15)]
    known = []
    for end in range(46, len(runs) + 1, 3):
        window = runs[max(end - 50, 0) : end]
        settled, untraced = reconcile(known, shifts_in(window), window)
        known = pair_recoveries([*settled, *untraced])
    assert [(one.kind, one.began, one.recovered) for one in known] == [
        ("slowdown", runs[40].started, runs[95].started),
        ("recovery", runs[95].started, None),
    ]


def test_a_shift_whose_latest_runs_are_fast_again_is_fading():
    runs = [*history(jobs(), 30, newest=14), *history(jobs(**SLOW), 10, newest=4), *history(jobs(), 3)]
    assert not FOUND.is_fading
    assert all(one.is_fading for one in shifts_in(runs)) and shifts_in(runs)
