import pytest

from bot.render.marker import Marker


def test_line_is_what_scripts_expect():
    assert Marker("abc", "findings", 30, 1).line() == (
        '<!-- ci-compare {"head": "abc", "state": "findings", "slow": 30, "errors": 1, "artifacts": 0, '
        '"added": 0, "after_merge": 0, "failed_new": 0, "failed_inherited": 0, "failed_flaky": 0, '
        '"slow_tests": 0, "broke_base": 0} -->'
    )


@pytest.mark.parametrize("marker", [Marker("abc", "clear", reply_to=2**40), Marker("} -->", "pending")])
def test_marker_is_read_back(marker):
    assert Marker.read(f"{marker.line()}\r\n### Headline") == marker


def test_keys_of_a_later_version_pass():
    assert Marker.read('<!-- ci-compare {"head": "a", "state": "clear", "more": {}} -->') == Marker("a", "clear")


@pytest.mark.parametrize(
    "body",
    [
        "",
        "> " + Marker("abc", "clear").line(),
        "<!-- ci-compare {junk} -->",
        '<!-- ci-compare {"head": "a"} -->',
        '<!-- ci-compare {"head": 1, "state": "clear"} -->',
        '<!-- ci-compare {"head": "a", "state": []} -->',
        '<!-- ci-compare {"head": "a", "state": "clear", "slow": true} -->',
        '<!-- ci-compare {"head": "a", "state": "clear", "reply_to": "7"} -->',
        '<!-- ci-compare {"head": ' + "[" * 5000 + "} -->",
    ],
    ids=lambda body: body[:70],
)
def test_junk_is_no_marker(body):
    assert Marker.read(body) is None
