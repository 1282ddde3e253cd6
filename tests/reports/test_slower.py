"""The rule for a slower test."""

import numpy as np
import pytest

from bot.model.options import Options
from bot.test_reports.slower import find_slower

USUAL = np.array([100.0, 400, *[5] * 20])


def history(runners=(1,) * 20):
    return np.outer(runners, USUAL) * np.random.default_rng(1).lognormal(0, 0.02, (len(runners), len(USUAL)))


def slower(before, runner=1, first=100, **options):
    return np.flatnonzero(find_slower(before, runner * np.r_[first, USUAL[1:]], Options(**options))).tolist()


@pytest.mark.parametrize("runner", [0.9, 1, 3])
def test_the_other_tests_measure_the_runner(runner):
    before = history(np.linspace(0.7, 2.5, 20) ** 0.5)
    assert (slower(before, runner), slower(before, runner, first=230)) == ([], [0])


def test_a_test_that_waits_is_not_blamed_on_a_fast_runner():
    assert slower(history(), runner=0.4, first=250) == []


def test_a_test_that_has_stalled_before_is_not_blamed_for_it():
    before = history()
    before[3, 0] = 300
    assert (slower(before, first=290), slower(before, first=500)) == ([], [0])


def test_a_verdict_takes_a_few_passes():
    before = history()
    before[:-2, 0] = np.nan
    assert slower(before, first=1000) == slower(before[:0], first=1000) == []


def test_the_settings_apply():
    assert slower(history(), first=200) == [0]
    assert slower(history(), first=200, sensitivity="quiet") == slower(history(), first=200, min_job_seconds=120) == []
