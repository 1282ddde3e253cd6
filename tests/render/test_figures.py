from datetime import datetime

import pytest

from bot.render.figures import date_and_time, duration, percent_change, signed_duration, size, sparkline


@pytest.mark.parametrize(
    ("seconds", "text"), [(0, "0s"), (59.6, "1m"), (260, "4m 20s"), (3599.9, "1h"), (7190, "2h"), (131026, "36h 24m")]
)
def test_duration(seconds, text):
    assert duration(seconds) == text


@pytest.mark.parametrize(
    ("octets", "text"),
    [(0, "0 B"), (2406, "2.3 KB"), (2**20 - 1, "1.0 MB"), (120 * 2**20, "120 MB"), (2**41, "2.0 TB")],
)
def test_size(octets, text):
    assert size(octets) == text


def test_changes_carry_their_sign():
    assert [signed_duration(seconds) for seconds in (90, -90, -0.1)] == ["+1m 30s", "−1m 30s", "0s"]
    assert [percent_change(50, usual) for usual in (40, 100, 50.1, 0)] == ["+25%", "−50%", "0%", ""]


def test_sparkline_shows_a_jump_but_does_not_magnify_jitter():
    assert sparkline([100, 100, 150, 200]) == "▁▁▅█"
    assert sparkline([1000, 1002, 1001]) == sparkline([0, 0, 0]) == "▁▁▁"
    assert sparkline([1, 2]) == ""
    assert len(sparkline(range(60))) == 12


def test_times_are_in_utc():
    assert date_and_time(datetime.fromisoformat("2026-12-31T20:30-08:00")) == "1 Jan 2027, 04:30 UTC"
