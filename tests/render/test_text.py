import pytest

from bot.render.text import code, diagram_label, fold, html_code, join_with_and, link, plain, shortened, table
from tests.render.page import Page

TRICKS = [
    "`a",
    "a ``` b ` c``",
    "a | b",
    "a \\| b",
    "a\\",
    "](x) [",
    "</summary><img src=x>",
    "`" * 90,
    "**a** &amp; $b$",
]


@pytest.mark.parametrize(
    ("untrusted", "clean"),
    [
        ("\x1b[1;31mred\x1b[0m", "red"),
        ("\x1b]8;;https://evil.example\x07click\x1b]8;;\x1b\\", "click"),
        (" a\r\n\tb\u2028c\x00 ", "a b c"),
        ("safe\u202egnp.exe\u200b\ud800", "safegnp.exe"),
        ("e" + "\u0301" * 50, "e\u0301\u0301\u0301"),
        ("テスト ✅ naïve", "テスト ✅ naïve"),
    ],
    ids=ascii,
)
def test_plain(untrusted, clean):
    assert plain(untrusted) == clean


@pytest.mark.parametrize("text", TRICKS)
def test_text_reads_the_same_wherever_it_stands(text):
    linked = link(code(text), "https://github.com/a")
    for markdown in (code(text), linked, table(["a"], [[linked]]), fold(html_code(text), "body")):
        assert Page(markdown).code == [text]


def test_mentions_are_broken_even_if_the_code_span_is_lost():
    assert "@victim" not in code("@victim") + html_code("@victim") + diagram_label("@victim")


def test_blank_text_is_named():
    assert code("\x1b[0m") == "`(blank)`"


def test_long_text_keeps_both_ends_and_whole_words():
    assert shortened("test (x86, linux.g5.4xlarge, 3.11, clang)", 24) == "test (x86, … clang)"
    assert len(shortened("x" * 500, 60)) == 60


def test_diagram_label_holds_no_syntax():
    assert diagram_label("a: b; %%{init}%% <c> #1\n```") == "a b init c 1"


def test_only_web_addresses_are_linked():
    assert link("a", "javascript:alert(1)") == link("a", "") == "a"
    assert link("a", "https://github.com/x) y") == "[a](https://github.com/x%29%20y)"


def test_table_drops_empty_columns():
    assert table(["a", "b"], [["1", ""]]) == "| a |\n| :-- |\n| 1 |"


def test_listed():
    assert [join_with_and("abcde"[:n], str) for n in (0, 1, 2, 5)] == ["", "a", "a and b", "a, b, c and 2 more"]
