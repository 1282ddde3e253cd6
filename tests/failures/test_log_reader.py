"""The cause in a log."""

import re
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot import read_cause
from bot.analysis.failures import output as output_module
from bot.analysis.failures.faults import LONGEST_LINE
from bot.analysis.failures.output import EXCERPT_LINES
from bot.analysis.failures.redaction import redact
from bot.analysis.failures.signals import LONGEST_EXAMINED, classify_line

_CASES = (Path(__file__).parents[1] / "data" / "failed-steps.txt").read_text("utf-8").split("\n@@ ")[1:]
TOOLS = dict(case.split("\n", 1) for case in _CASES)
EXIT = "##[error]Process completed with exit code 1."


def step(script, output="", *, fails=True, minute=0):
    lines = [f"##[group]Run {script}", f"\x1b[36;1m{script}\x1b[0m", "shell: bash -e {0}", "##[endgroup]"]
    lines += [*output.splitlines(), *[EXIT] * fails]
    return "".join(f"2026-12-01T10:{minute:02}:00.1234567Z {line}\r\n" for line in lines)


def log(output):
    """Errors stand in the steps before and after, in the script and in the clean-up too."""
    return "".join(
        [
            "\ufeff",
            step("./probe || true", "error: no cache was found", fails=False),
            step("make || { echo 'error: it broke'; exit 1; }", output),
            step("cat server.log", "ERROR: connection refused", fails=False),
            "2026-12-01T10:09:00.1234567Z Post job cleanup.\n",
            "2026-12-01T10:09:00.1234567Z fatal: not a git repository\n",
        ]
    )


@pytest.mark.parametrize("tool", TOOLS)
def test_the_lines_that_matter_come_first(tool):
    cause = read_cause(log(re.sub(r"(?m)^![13] ", "", TOOLS[tool])))
    marked = re.findall(r"(?m)^!([13]) (.*)", TOOLS[tool])
    assert marked and cause.faults
    for place, line in marked:
        assert line.strip() in cause.lines[: int(place)]
    assert not re.search("no cache|it broke|refused|not a git|exit code 1\\.|PASS", "\n".join(cause.lines))


@pytest.mark.parametrize(
    "output",
    [
        "",
        "tests/test_errors.py::test_failure PASSED",
        "make: *** [Makefile:3: check] Error 2",
        "Building\nDone\n1 failed, 300 passed in 81.02s",
        "Error: Process completed with exit code 2.",
        "BUILD FAILED in 3s",
    ],
)
def test_saying_only_that_it_failed_is_no_cause(output):
    assert not read_cause(log(output)).faults


def test_the_time_tells_the_failed_step_from_one_that_was_allowed_to_fail():
    text = step("lint", "error: bad style", minute=1) + step("test", "error: bad sum", minute=5)
    assert read_cause(text).lines == ("error: bad style", "error: bad sum")
    assert read_cause(text, failed_at=datetime(2026, 12, 1, 10, 5, 2, tzinfo=UTC)).lines[0] == "error: bad sum"


def test_a_group_that_the_script_opens_is_output_and_the_runners_notices_are_not():
    output = "##[group]Run tests\nKeyError: 'total'\n##[endgroup]\n##[error]Docker run failed with exit code 1"
    assert read_cause(log(output)).lines == ("KeyError: 'total'",)


def test_a_cause_far_above_the_end_is_found():
    chatter = "".join(f"GET /items/{n} 200\n" for n in range(5000))
    assert read_cause(log(f"--- FAIL: TestSync (0.31s)\nFAIL\n{chatter}")).lines[0] == "--- FAIL: TestSync (0.31s)"


RAISED = 'Traceback (most recent call last):\n  File "{}", line 3, in {}\n    assert ok\nAssertionError'
GO_TEST = "--- FAIL: TestA (0s)\n    a_test.go:3: bad\nFAIL\tx/a\t0.1s\n"
MYPY_HOOK = "mypy.......Failed\n- hook id: mypy\na.py:3: error: bad\n"
UNFORMATTED = "".join(f"would reformat m{n}.py\n" for n in range(12))


def differing(template, one, other):
    return template.format(one), template.format(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("FAILED t.py::test_a - OSError: port 4001 in use", "FAILED t.py::test_a - OSError: port 52907 in use"),
        ("Error: listen EADDRINUSE :::3000", "Error: listen EADDRINUSE :::41002"),
        ("OSError: no route to ('10.0.0.4', 4001)", "OSError: no route to ('10.1.7.9', 5512)"),
        ("error: dial tcp [::1]:4001: refused", "error: dial tcp [::1]:39112: refused"),
        ("OSError: ('localhost', 40311) is in use", "OSError: ('localhost', 52907) is in use"),
        ("OSError: ('::1', 40311, 0, 0) is in use", "OSError: ('::1', 52907, 0, 0) is in use"),
        ("error: no route to fe80::1c2b:3aff:fe4d:1", "error: no route to fd00::2"),
        ("error: no /tmp/build/x81hfa.json", "error: no /tmp/build/k2j9aa.json"),
        ("error: late at 1766000000.123", "error: late at 1766000999.456"),
        ("error: late at 10:31 AM", "error: late at 2:02:59 PM"),
        ("error: request 1234567 was lost", "error: request 7654321 was lost"),
        ("a.c:1:1: error: no x\na.c:1:1: error: no x", "a.c:7:1: error: no x"),
        (RAISED.format("/home/runner/work/a/a/a.py", "check"), RAISED.format("D:\\a\\a\\a\\a.py", "check")),
        ("[gw0] [ 12%] FAILED t.py::test_a", "[gw3] [ 97%] FAILED t.py::test_a"),
        ("FAIL [ 9.875s] (12/396) a::b", "FAIL [ 10.001s] (396/396) a::b"),
        ("#12 3.41 error: no /tmp/tmpa8x1/lib.so", "#9 17.2 error: no /tmp/tmpzzqq/lib.so"),
        ("FAILED t.py::test_a\nFAILED t.py::test_b", "FAILED t.py::test_b\nFAILED t.py::test_a"),
    ],
)
def test_what_varies_between_runs_does_not_change_a_cause(one, other):
    assert read_cause(log(one)).fingerprint == read_cause(log(other)).fingerprint != ""


def failing_tests(count):
    return "".join(f"FAILED t.py::test_{chr(97 + n % 26) * (1 + n // 26)}\n" for n in range(count))


@pytest.mark.parametrize(
    ("known", "now"),
    [
        ("--- FAIL: TestA (0s)\n    a_test.go:3: got 1", "--- FAIL: TestA (0s)\n    a_test.go:3: nil map"),
        ("a.js\n  1:1  error  'x' is not defined", "b.js\n  1:1  error  'x' is not defined"),
        ("a.py:1:8: F401 `os` is unused", "a.py:1:8: F401 `os` is unused\nb.py:2:8: F401 `re` is unused"),
        ("Please run the formatter on:\na.js", "Please run the formatter on:\nb.js"),
        ("fatal: no tags\nthe download timed out", "fatal: no tags\nthe checksum is invalid"),
        ("FAILED t.py::test_a", "FAILED t.py::test_a\nb.c:1:1: error: no such type"),
        (GO_TEST, f"b/b.go:12:2: undefined: foo\n{GO_TEST}"),
        (GO_TEST, f"{GO_TEST}FAIL\tx/b [build failed]"),
        (GO_TEST, f"{GO_TEST}panic: test timed out after 10m0s"),
        (MYPY_HOOK, f"black......Failed\n- hook id: black\n{MYPY_HOOK}"),
        (UNFORMATTED, f"would reformat new.py\n{UNFORMATTED}"),
        (RAISED.format("a.py", "check"), RAISED.format("a.py", "verify")),
        ("a.ts(3,1): error TS2304: no x", "a.ts(3,1): error TS2304: no x\na.ts(9,1): error TS2304: no x"),
        differing("=== RUN   TestA\n    a_test.go:3: {}\n--- FAIL: TestA (0s)", "got 1", "nil map"),
        differing("● adds\n  expect(received).toBe(expected)\n  Expected: 3\n  Received: {}", 4, "undefined"),
        differing("│ Error: Unsupported argument\n│\n│   on a.tf line 2, in b:\n│    2:   {} = 1", "acls", "nme"),
        differing("TypeError: no x\n    at run (/src/{}.js:3:1)", "a", "b"),
        differing("FAILED t.py::test_a[{}]", 1000000, 9999999),
        differing("FAILED t.py::test_a - assert {} == 1", 1000000, 2500000),
        differing("ERROR: No matching distribution found for a=={}", "1.2.3.4", "9.9.9.9"),
        *((failing_tests(count), failing_tests(count + 1)) for count in (1, 20, 60, 260)),
    ],
    ids=lambda text: text[-20:],
)
def test_another_fault_makes_another_cause(known, now):
    known, now = read_cause(log(known)), read_cause(log(now))
    assert known.faults and now.faults.keys() - known.faults.keys()


SECRET = "x7Qp" * 9


@pytest.mark.parametrize(
    "text",
    [
        *(f"{prefix}{SECRET}" for prefix in ("ghp_", "ghs_4242_", "github_pat_", "glpat-", "npm_", "sk-", "xoxb-")),
        "https://deploy:x7Qp/a@b@git.example.com/a.git",
        "postgres://:x7Qp@db/a",
        "https://a.example/b?sv=1&sig=x7Qp%2F",
        "https://hooks.slack.com/services/T0/B0/x7Qp",
        *("https://me@corp.example:x7Qp@h", "https://u:x7Qp@***/a", "https://u:1234/x7Qp@h", "https://x7Qp@h"),
        *(r"https:\/\/u:x7Qp@h", "https%3A%2F%2Fu%3Ax7Qp%40h", "u:x7Qp@tcp(db:3306)/a", "https://h/a?pass=x7Qp"),
        *(f"{name}=x7Qp" for name in ("SECRET_KEY_BASE", "STRIPE_KEY", "DB_PASS", "MY_TOKEN_V2", "_auth")),
        *('"token" : "x7Qp"', r"{\"password\":\"x7Qp\"}", r'{"secret": "a\" x7Qp"}', '{"signingKey": "x7Qpx7Qp"}'),
        *(':password => "x7Qp"', "<password>x7Qp</password>", "password:x7Qp", r"a\nghp_x7Qpaaaaaaaaaaaa"),
        *("['twine', '--password', 'x7Qp']", "mysql -uroot -px7Qp", "sshpass -p x7Qp", "['curl', '-u', 'me:x7Qp']"),
        *("Authorization: ApiKey x7Qp", "Cookie: a=b; session=x7Qp", "{'Authorization': 'Digest a, b=x7Qp'}"),
        "Authorization: Basic x7Qp",
        *("DB_PASSWORD   =   x7Qp", "password: str = 'x7Qp'", "token := x7Qp", "\x1b[1mPASSWORD\x1b[0m=x7Qp"),
        *("403 for key x7Qp81884c7d659a2feaa0c55ad015", "x7Qp81884c7d659a2feaa0c5 is not a valid token"),
        *("API key x7Qp_Zk-3bNw9rTYu_Lm2HvAc-8sDe1F was rejected", "secret_key_base: x7Qp1c5e7b2d4f6a8c0e"),
        "DB_PASSWORD=x7Qp",
        '{"client_secret": "a x7Qp"}',
        "api-key: x7Qpx7",
        "curl -u me:x7Qp",
        "--token x7Qp",
        "docker login -u me -p x7Qp",
        "wJalrXUtnFEMIx7QpK7MDENG/bPxRfiCYz9Lk2Qa1B",
        "ghp_x7Qp\x1b[0mx7Qpx7Qpx7Qpx7Qp",
        "key:\n-----BEGIN RSA PRIVATE KEY-----\nx7Qp\nx7Qp==\n-----END RSA PRIVATE KEY-----",
        f"{'DB_PASSWORD=' + 'a' * 560} https://me:{'x7Qp' * 12}@a.example",
    ],
    ids=lambda text: text[:20],
)
def test_secrets_are_redacted(text):
    cause = read_cause(log(f"it was refused: {text}"))
    assert "refused" in cause.lines[0]
    assert "x7Qp" not in repr(cause)


@pytest.mark.parametrize(
    "text",
    [
        "SyntaxError: Unexpected token: punc",
        "FAILED tests/test_token.py::test_password_reset - assert token == 3",
        "no commit 9fceb02d0ae598e95dc970b74767f19372d61af8 at git@github.com:acme/engine.git",
        "tests/cases/fourslash/codeFixMissingTypeAnnotationOnExports52",
        "FAILED t.py::test_a[sort_key=a] - KeyError: 'b@example.com'",
        "Cache not found for input keys: Linux-X64-cargo-7f3a9b-2c1d",
        "test cookie::parse ... FAILED",
        "cannot pull node:20@sha256:abc or ssh://git@example.com/a",
        "GET https://registry.example.com:8443/@acme/ui",
    ],
)
def test_what_only_resembles_a_secret_stays(text):
    assert redact(text) == text


PIECES = [
    *"\n\n\n\r\0\ud800\ufeff :(",
    *("##[error]", "##[group]Run ", "##[endgroup]", EXIT, "Post job cleanup.", "2026-13-45T99:00:00.0Z ", "\x1b["),
    *("FAILED ", "error: ", "  1:1  error ", "a.c:1:1: ", "--- FAIL: ", "> ", "-----BEGIN PRIVATE KEY", "://a:"),
]


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.sampled_from(PIECES) | st.text(max_size=4), st.sampled_from([1, 1, 1, 300])), max_size=25))
def test_any_text_gives_a_small_excerpt_that_can_be_stored(pieces):
    cause = read_cause("".join(piece * times for piece, times in pieces), failed_at=datetime.now(UTC))
    assert len(cause.lines) <= EXCERPT_LINES
    for line in (*cause.lines, *cause.faults.values()):
        assert len(line) <= LONGEST_LINE
        assert not re.search("[\0\n\r\x1b\ud800-\udfff]", line)


@pytest.mark.parametrize("unit", ["error: a ", "error: a\n", "FAILED t.py::a\nx\n"])
def test_the_patterns_see_a_bounded_part_of_any_log(unit, monkeypatch):
    examined = []

    def classify(text):
        examined.append(min(len(text), LONGEST_EXAMINED))
        return classify_line(text)

    monkeypatch.setattr(output_module, "classify_line", classify)
    work = []
    for megabytes in (1, 4):
        examined.clear()
        assert read_cause(unit * (megabytes * 2**20 // len(unit))).faults
        work.append(sum(examined))
    assert work[0] == work[1]
