import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.commands.parsing import Command, parse_command

RUN_URL = "https://github.com/acme/my_repo/actions/runs/42/job/7?pr=1&check_suite_focus=true#step:3:1"


@pytest.mark.parametrize(
    "body",
    [
        "/ci-compare main",
        "  /CI-Compare   main  ",
        "/ci-compare\u00a0main",
        "/ci-compare\tmain",
        "Is this slower?\r\n\r\n/ci-compare main\r\n",
        "Is this slower?\n/ci-compare main\nThanks!",
        "Is this slower?\\\n/ci-compare main",
        "/ci-compare main please",
        "/ci-compare main.",
        "/ci-compare `main`",
        "/ci-compare `` main ``",
        '/ci-compare "main"',
        "/ci-compare <main>",
        "/ci-compare origin/main",
        "/ci-compare refs/remotes/origin/main",
        "/ci-compare <!-- which branch? --> main",
        "/ci-compare main\n---",
        "/ci-compare main\n/ci-compare accept",
        "> /ci-compare accept\n\n/ci-compare main",
        "```\n/ci-compare accept\n```\n/ci-compare main",
        "<!-- /ci-compare accept -->\n/ci-compare main",
        "<pre>\n/ci-compare accept\n</pre>\n\n/ci-compare main",
        "- fixed the cache\n/ci-compare main",
        '<img width="600" src="timeline.png" />\n/ci-compare main',
        "A stray ` backtick\n/ci-compare main",
        "An escaped \\` backtick\n/ci-compare `main`",
    ],
)
def test_commands_as_people_type_them(body):
    assert parse_command(body) == Command("compare", "main")


@pytest.mark.parametrize("body", ["/ci-compare", "/ci-compare  \r\nmain", "/ci-compare <!-- main -->"])
def test_the_ref_is_optional(body):
    assert parse_command(body) == Command("compare")


@pytest.mark.parametrize("verb", ["accept", "mute", "unmute", "help"])
@pytest.mark.parametrize("form", ["{}", "`{}`", "{}, it is the new test suite"])
def test_verbs(verb, form):
    assert parse_command(f"/ci-compare {form.format(verb.title())}") == Command(verb)


@pytest.mark.parametrize("prefix", ["refs/heads/", "refs/tags/", "origin/"])
def test_a_prefix_reaches_a_ref_named_like_a_verb(prefix):
    assert parse_command(f"/ci-compare {prefix}help") == Command("compare", "help")


@pytest.mark.parametrize("form", ["{}", "`{}`", "<{}>"])
@pytest.mark.parametrize("ref", ["Release/2.1", "fix/__init__", "_a_", "a*b*c", "a&amp;b", "größe", "#123", RUN_URL])
def test_refs_stay_whole(ref, form):
    assert parse_command(f"/ci-compare {form.format(ref)}") == Command("compare", ref)


def test_only_one_prefix_is_dropped():
    assert parse_command("/ci-compare refs/heads/origin/main") == Command("compare", "origin/main")


@pytest.mark.parametrize(
    "body",
    [
        "",
        "Looks good",
        "/ci-compared main",
        "/ci-compare/main",
        "try /ci-compare main",
        "`/ci-compare main`",
        "`x` /ci-compare main",
        "\\/ci-compare main",
        "> /ci-compare main",
        "> They said\n/ci-compare main",
        "- > They said\n  /ci-compare main",
        "> ```\n> code\n> ```\n> /ci-compare main",
        "> Use `this\n/ci-compare main",
        "- /ci-compare main",
        "# /ci-compare main",
        "    /ci-compare main",
        "```\n/ci-compare main\n```",
        "~~~sh\n/ci-compare main",
        "1. Type\n   ~~~\n   /ci-compare main\n   ~~~",
        "Type `this:\n/ci-compare main\n` and wait",
        "<!--\n/ci-compare main\n-->",
        "<!--\n\n/ci-compare main",
        "Hidden <!--\n/ci-compare main\n-->",
        "<pre>\n/ci-compare main\n</pre>",
        "Type <code>\n/ci-compare main\n</code>",
        "<blockquote>\n\n/ci-compare main\n\n</blockquote>",
        'See <a title="\n/ci-compare main\n">this</a>',
    ],
)
def test_mentions_are_not_commands(body):
    assert parse_command(body) is None


@pytest.mark.parametrize("filler", [">", "- ", "`", "[", "<a ", "x<!--", "\\", "*_", "> #\nb\n", "1. a\n"])
def test_a_command_is_found_before_the_longest_comment(filler):
    assert parse_command(f"/ci-compare help\n\n{filler * 65536}"[:65536]) == Command("help")


@given(st.lists(st.text() | st.sampled_from(["/ci-compare", "/ci-compare main", "```", "<!--", "-->", "- "])))
def test_nothing_quoted_is_a_command(lines):
    quoted = "".join(f"> {line}\n" for line in "\n".join(lines).splitlines())
    assert parse_command(quoted) is None
