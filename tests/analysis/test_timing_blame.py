"""What a pull request inherited is not its doing, and what it shows twice is."""

import pytest

from bot import compare
from tests.builders import change_rows, history, jobs, recorded_jobs, run, slow_names, slowed, timing_of


@pytest.mark.parametrize("before", [5, 25])
@pytest.mark.parametrize("since", [3, 10])
def test_a_new_level_on_the_base_branch_is_the_usual(before, since):
    baseline = history(jobs(), before, newest=24) + history(jobs(compile=1.8), since)
    innocent = compare(run(jobs(compile=1.8)), baseline)
    assert not change_rows(innocent)
    assert timing_of(innocent, "compile").usual == pytest.approx(1620, rel=0.03)
    assert slow_names(compare(run(jobs(compile=2.4)), baseline)) == {"compile"}


@pytest.mark.parametrize("since", [1, 2])
def test_a_slowdown_that_was_only_just_merged_is_not_blamed(since):
    baseline = history(jobs(), newest=24) + history(jobs(compile=1.6), since)
    assert not slow_names(compare(run(jobs(compile=1.6)), baseline))


def test_undoing_a_speed_up_is_slower():
    baseline = history(jobs(), newest=24) + history(jobs(compile=0.6), 4)
    assert slow_names(compare(run(jobs()), baseline)) == {"compile"}


def test_a_level_that_other_pull_requests_reach_all_along_is_a_second_mode():
    baseline = history(jobs(compile=2.2), 4, newest=24) + history(jobs(), 10)
    cold, warm = history(jobs(compile=2.2), 15, seed=1), history(jobs(), 15, seed=2)
    all_along = [one for pair in zip(cold, warm, strict=True) for one in pair]
    assert not slow_names(compare(run(jobs(compile=2.2)), baseline, others=all_along))
    until_a_speed_up = history(jobs(compile=2.2), 15, newest=24, seed=1) + warm
    assert slow_names(compare(run(jobs(compile=2.2)), baseline, others=until_a_speed_up)) == {"compile"}


@pytest.mark.parametrize("count", [1, 4])
def test_a_freak_or_a_reverted_slowdown_does_not_blind_the_verdict(count):
    baseline = history(jobs(), 10, newest=48) + history(jobs(compile=3), count, newest=24) + history(jobs(), 8)
    assert slow_names(compare(run(jobs(compile=1.6)), baseline)) == {"compile"}


def test_a_whole_matrix_inherits_a_level():
    usual = recorded_jobs("cuda-7447")
    baseline = history(usual, newest=24) + history(slowed(usual, 1.1), 3)
    assert not change_rows(compare(run(slowed(usual, 1.1)), baseline))


@pytest.mark.parametrize("usual_pulls", [0, 20])
def test_most_other_pull_requests_being_slow_lately_is_an_excuse(usual_pulls):
    others = history(jobs(), usual_pulls, newest=10) + history(jobs(compile=1.6), 6)
    assert not change_rows(compare(run(jobs(compile=1.6)), history(jobs()), others=others))
    assert slow_names(compare(run(jobs(compile=2.4)), history(jobs()), others=others)) == {"compile"}


def test_running_like_the_base_branch_is_no_speed_up_when_other_pull_requests_are_slow():
    assert not change_rows(compare(run(jobs()), history(jobs()), others=history(jobs(compile=1.6), 9)))


@pytest.mark.parametrize(("branch_runs", "usual_pulls"), [(20, 0), (8, 10), (0, 17), (0, 8), (2, 10)])
@pytest.mark.parametrize("slow_pulls", [1, 3, 4])
def test_a_few_slow_pull_requests_do_not_hide_the_next(branch_runs, usual_pulls, slow_pulls):
    others = history(jobs(), usual_pulls, newest=10) + history(jobs(compile=1.6), slow_pulls)
    assert slow_names(compare(run(jobs(compile=1.6)), history(jobs(), branch_runs), others=others)) == {"compile"}


@pytest.mark.parametrize("usual_pulls", [0, 10])
@pytest.mark.parametrize("slow_pulls", [1, 2, 4])
class TestSlowPullRequests:
    """Each is as slow as the one that is being judged."""

    @pytest.fixture
    def judge(self, usual_pulls, slow_pulls):
        def slow_jobs(usual, now, **noise):
            others = history(usual, usual_pulls, newest=10, **noise) + history(now, slow_pulls, **noise)
            return slow_names(compare(run(now), history(usual, **noise), others=others))

        return slow_jobs

    @pytest.mark.parametrize("factor", [1.07, 1.15])
    def test_hide_no_small_shift_of_a_matrix(self, judge, factor):
        usual = recorded_jobs("cuda-7447")
        assert len(judge(usual, slowed(usual, factor, lambda name: name.startswith("test")))) >= 29

    def test_hide_no_real_shift(self, judge):
        """Of its 30 jobs, the few that gained under 5% are within their own noise."""
        assert len(judge(recorded_jobs("cuda-7447"), recorded_jobs("cuda-7565"))) >= 25

    def test_hide_no_steady_job(self, judge):
        assert judge(jobs(), jobs(compile=1.25)) == {"compile"}

    def test_hide_no_noisy_job_that_doubled(self, judge):
        assert all(judge(jobs(), jobs(compile=2), noise=0.08, seed=seed) == {"compile"} for seed in range(20))


def test_a_slightly_slow_pull_request_does_not_make_four_slow_ones_a_level():
    others = history(jobs(compile=1.1), 1, newest=10) + history(jobs(compile=1.6), 4)
    assert slow_names(compare(run(jobs(compile=1.6)), history(jobs()), others=others)) == {"compile"}


def test_slow_pull_requests_need_not_be_equally_slow():
    others = [run(jobs(compile=factor), 9 - n) for n, factor in enumerate([1.15, 3, 1.3, 1.6])]
    assert slow_names(compare(run(jobs(compile=1.25)), history(jobs()), others=others)) == {"compile"}


@pytest.mark.parametrize("since", [1, 8])
def test_one_freak_on_the_base_branch_hides_no_small_shift_of_a_matrix(since):
    usual = recorded_jobs("cuda-7447")
    baseline = history(usual, 12, newest=48) + history(slowed(usual, 1.5), 1, newest=24) + history(usual, since)
    assert len(slow_names(compare(run(slowed(usual, 1.1, lambda name: name.startswith("test"))), baseline))) == 30


def test_spikes_that_recur_are_no_freaks():
    spiky = [run(jobs(compile=1.6 if n % 5 == 2 else 1), 30 - n) for n in range(25)]
    now, steady = run(jobs(compile=1.6)), history(jobs())
    assert not slow_names(compare(now, spiky, others=history(jobs(compile=1.6), 1)))
    assert not slow_names(compare(now, steady, others=spiky))


def test_a_slowdown_seen_twice_needs_less_evidence():
    baseline = history(jobs(), noise=0.06)
    line = timing_of(compare(run(jobs()), baseline), "unittests").slower_from
    nearly = jobs(unittests=(line - 10) / 1200)
    assert not slow_names(compare(run(nearly), baseline, earlier=[run(jobs(), 1)]))
    [change] = compare(run(nearly), baseline, earlier=[run(nearly, 1)]).slowdowns
    assert change.seen_before


def test_a_slow_earlier_push_alone_is_nothing():
    assert not change_rows(compare(run(jobs()), history(jobs()), earlier=[run(jobs(compile=3), 1)]))
