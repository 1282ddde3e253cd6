import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.commands.names import Choice, select
from bot.commands.parsing import WORDS, Command, parse_command
from bot.model.finding import Subject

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


@pytest.mark.parametrize(
    "body", ["/ci-compare", "/ci-compare.", "/ci-compare, please", "/ci-compare  \r\nmain", "/ci-compare <!-- main -->"]
)
def test_the_ref_is_optional(body):
    assert parse_command(body) == Command("compare")


@pytest.mark.parametrize("verb", WORDS)
@pytest.mark.parametrize("form", [" {}", " `{}`", " {}.", " {}, please", ": {}", ":{}", ", please {}!"])
def test_verbs(verb, form):
    assert parse_command(f"/ci-compare{form.format(verb.title())}") == Command(verb)


@pytest.mark.parametrize("ref", ["accept-terms", "help/faq", "mute.js", "settings_v2"])
def test_a_ref_may_start_with_a_verb(ref):
    assert parse_command(f"/ci-compare {ref}") == Command("compare", ref)


@pytest.mark.parametrize(
    ("words", "names", "reason"),
    [
        ("compile.", ("compile",), ""),
        ("test (linux, 3.12), build / docs", ("test (linux, 3.12)", "build / docs"), ""),
        ("compile, because it has twice the tests, see #12", ("compile",), "it has twice the tests, see #12"),
        ("Because: the new suite", (), "the new suite"),
        ('"failed because, well" because known', ('"failed because, well"',), "known"),
    ],
)
def test_names_and_a_reason(words, names, reason):
    assert parse_command(f"/ci-compare accept {words}") == Command("accept", names=names, reason=reason)


@pytest.mark.parametrize(
    "words",
    ["accept?", "accept, but not docs", "unaccept?!", "mute 7d", "mute?", "unmute later", "accept " + "a" * 3000],
)
def test_words_that_are_not_understood_are_never_dropped(words):
    assert parse_command(f"/ci-compare {words}").unknown


def choices(*names):
    return [Choice(name, name, [Subject("job", name, 1)]) for name in names]


@pytest.mark.parametrize(
    ("words", "chosen"),
    [
        ("Compile", ["compile"]),
        ("compile docs", ["compile", "docs"]),
        ("`compile` and `test [a]`", ["compile", "test [a]"]),
        ("“build docs”", ["build docs"]),
        ("build docs, test*", ["build docs", "test [a]"]),
        ("compile?", None),
        ("comp", None),
        ("all but docs", None),
        ("and", None),
        ('""', None),
    ],
)
def test_names_select_findings_or_are_unknown(words, chosen):
    known = choices("compile", "compiler", "docs", "build docs", "test [a]")
    found, unknown = select(known, parse_command(f"/ci-compare accept {words}").names)
    assert (None if unknown else found) == chosen


@settings(derandomize=True)
@given(st.lists(st.sampled_from([*"a ,.()[]`\"'“<>*?:\\@#é", " because ", " please", "x" * 50]), max_size=12))
def test_every_name_that_is_offered_can_be_typed_back(parts):
    [choice] = known = choices("".join(["n", *parts]))
    command = parse_command(f"/ci-compare accept {choice.name}")
    assert command.names and select(known, command.names) == ([choice.finding], [])


@pytest.mark.parametrize(
    "opening",
    [
        "________________________________\nFrom: Ada <notifications@github.com>\nSent: Tuesday 09:14\nTo: acme/engine",
        "Von: Ada ***@***.***>\nGesendet: Dienstag",
        "*De :* Ada\n*Objet :* Re: [acme/engine] A change (PR #1)",
        "-----Original Message-----\nFrom: Ada\nSent: Tuesday",
        "---- 原始邮件 ----\n发件人\N{FULLWIDTH COLON}Ada\n主题\N{FULLWIDTH COLON}Re",
        "On 3 May 2026, at 09:14, Ada wrote:",
        "On 3 May 2026, at 09:14, Ada ***@***.***> wrote:\ufeff",
        "Sent from my phone On 3 May 2026, at 09:14, Ada ***@***.***> wrote:",
        "    On Tuesday, May 3, 2026, Ada wrote:  ",
        "De\N{NO-BREAK SPACE}: Ada ***@***.***>\nEnvoyé\N{NO-BREAK SPACE}: mardi",
        "---- Replied Message ----\n| From | Ada |",
        "-------- Original message --------From: Ada",
        "---- On Tue, 03 May 2026 Ada wrote ---",
        "Le mar. 3 mai 2026 à 09:14, Ada ***@***.***> a\nécrit :",
    ],
)
def test_the_original_below_an_email_reply_holds_no_command(opening):
    original = f"\n\n{opening}\n\n/ci-compare accept\n".replace("\n", "\r\n")
    assert parse_command(f"No.{original}") is None
    assert parse_command(f"/ci-compare mute{original}") == Command("mute")


@pytest.mark.parametrize(
    "before",
    [
        "On Monday, Ada ***@***.***> wrote:\n\n> Is it slower?",
        "Signed-off-by: Ada <ada@example.com>",
        "---",
        "--- Captured stderr ---\nError: x",
    ],
)
def test_a_command_may_follow_a_quoted_mail_or_a_signature(before):
    assert parse_command(f"Hello\n\n{before}\n\n/ci-compare mute") == Command("mute")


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


@pytest.mark.parametrize(
    "filler", [">", "- ", "`", "[", "<a ", "x<!--", "\\", "*_", "> #\nb\n", "1. a\n", "a@a.", "\n", "a: a@a.a\n"]
)
def test_a_command_is_found_before_the_longest_comment(filler):
    assert parse_command(f"/ci-compare help\n\n{filler * 65536}"[:65536]) == Command("help")


@given(st.lists(st.text() | st.sampled_from(["/ci-compare", "/ci-compare main", "```", "<!--", "-->", "- "])))
def test_nothing_quoted_is_a_command(lines):
    quoted = "".join(f"> {line}\n" for line in "\n".join(lines).splitlines())
    assert parse_command(quoted) is None


def test_a_colon_may_follow_the_name():
    assert parse_command("/ci-compare: mute") == Command("mute")
