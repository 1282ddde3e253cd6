"""An excuse needs evidence that covers the whole failure, and finds it in whichever job had the cause."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from bot import Annotation, Step, compare, read_cause
from bot.analysis.failures.annotations import prepare_annotation
from bot.analysis.failures.flaky import list_failed_executions, rank_flaky_causes
from bot.render.comment import render_comment
from tests.builders import NOW, history, job, overview, result, run
from tests.failures.test_kinds import ROUNDING, SOCKET, failed, kinds, main, rerun
from tests.failures.test_log_reader import step

NEW, INHERITED, FLAKY = (1, 0, 0), (0, 1, 0), (0, 0, 1)
QUOTES = "FAILED tests/test_parser.py::test_quotes - KeyError: 'closing'"
PEERS = SOCKET.format(1)


def against(theirs, ours):
    return compare(run([ours]), [run([theirs], age=1)])


def stepped(*outputs, tolerated=0):
    """Each step ends with an error, and the first few are allowed to."""
    text = "".join(step(f"ci/{n}", output, minute=n) for n, output in enumerate(outputs))
    ends = [datetime(2026, 12, 1, 10, n, tzinfo=UTC) for n in range(tolerated, len(outputs))]
    return job("test", conclusion="failure", cause=read_cause(text, failed_at=ends))


def test_every_failed_step_must_be_matched():
    spelling = "intro.md:14:3: error: unknown word 'recieve'"
    [group] = against(stepped(spelling), stepped(spelling, QUOTES)).failures
    assert (group.kind, group.message, len(group.example.cause.faults)) == ("new", QUOTES, 2)
    assert kinds(against(stepped(spelling, QUOTES), stepped(spelling, QUOTES))) == INHERITED
    assert kinds(against(stepped(spelling, ""), stepped(spelling, ""))) == NEW


@pytest.mark.parametrize("verdict", ["", "Error: some results are not on the quarantine list", "Tests failed"])
def test_a_step_that_only_gives_the_verdict_has_its_cause_in_the_tolerated_step(verdict):
    theirs = stepped(ROUNDING, verdict, tolerated=1)
    [group] = against(theirs, stepped(QUOTES, verdict, tolerated=1)).failures
    assert (group.kind, group.message) == ("new", QUOTES)
    assert kinds(against(theirs, theirs)) == INHERITED


@pytest.mark.parametrize(
    "last_line",
    [
        "error Command failed with exit code 1.",
        "##[error]The suite did not succeed. Look at the output above.",
        "##[error]Executing the custom container implementation failed. Please contact your self hosted runner admin",
    ],
)
def test_a_generic_last_line_excuses_nothing(last_line):
    bare = failed("test", f"Working\n{last_line}")
    [group] = against(bare, bare).failures
    assert (group.kind, group.conclusive) == ("new", False)
    assert kinds(against(*(failed("test", f"{test}\n{last_line}") for test in (ROUNDING, QUOTES)))) == NEW


def test_a_catch_all_annotation_hides_no_repeated_error():
    def suite(test):
        return [job(name, "The suite did not succeed.", conclusion="failure", cause=read_cause(test)) for name in "ab"]

    assert [error.message for error in compare(run(suite(QUOTES)), [run(suite(ROUNDING), 1)]).open_errors] == [QUOTES]


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        [f"t.py::test_{name}\nError: no output for 15 minutes, so the command was stopped" for name in "ab"],
        (ROUNDING, f"{ROUNDING}\n1 failed, 9 passed\nerror: could not build the wheel: src/tax.c is missing"),
        (ROUNDING, f"{ROUNDING}\nsuite.sh: line 9:  2214 Killed    ./run-suite"),
        ("  1 failed\n    1) a › cart\n  1 flaky\n    2) b › login", "  2 failed\n    1) a › cart\n    2) b › login"),
    ],
    ids=["watchdog", "further-error", "killed", "passed-its-retry"],
)
def test_what_only_ends_or_starts_alike_is_new(theirs, ours):
    assert kinds(against(failed("test", theirs), failed("test", ours))) == NEW
    assert kinds(against(failed("test", ours), failed("test", ours))) == INHERITED


def test_long_annotations_are_told_apart_by_their_ends_and_redacted_before_they_are_cut():
    def annotated(end):
        error = prepare_annotation(Annotation(message="in call " * 200 + end, path="a.py"))
        return job("test", error, conclusion="failure", cause=read_cause("error: no `a`"))

    assert kinds(against(annotated("KeyError: 'a'"), annotated("KeyError: 'b'"))) == NEW
    assert kinds(against(annotated("KeyError: 'a'"), annotated("KeyError: 'a'"))) == INHERITED
    for length in (*range(660, 1000, 10), *range(4060, 4096, 5)):
        message = f"{'x ' * (length // 2)}https://me:hunter2hunter2hunter2@a.example {'y ' * 600}"
        assert "hunter" not in prepare_annotation(Annotation(message=message)).message


def unread(gap, id, output=ROUNDING):
    causes = {"cut": read_cause(output, from_start=False), "skipped": replace(read_cause(output), inferred=True)}
    return job("test", conclusion="failure", cause=causes.get(gap), log_gap=gap, id=id)


@pytest.mark.parametrize("gap", ["cut", "skipped", "unavailable"])
def test_a_log_that_was_not_read_whole_is_not_excused_but_asked_for(gap):
    [group] = against(failed("test", id=1), unread(gap, 2)).failures
    assert (group.kind, group.conclusive, group.wanted_logs) == ("new", False, [(9500, 2)])
    assert against(job("test"), unread(gap, 2)).failures[0].wanted_logs == []


def test_an_inferred_cause_excuses_nothing_and_a_fault_that_is_new_needs_no_more_reading():
    [group] = against(unread("skipped", 1), failed("test", id=2)).failures
    assert (group.kind, group.evidence, group.wanted_logs) == ("new", "fails", [(9499, 1)])
    assert against(failed("test", id=1), unread("cut", 2, QUOTES)).failures[0].wanted_logs == []
    assert kinds(compare(run([failed("test")]), [], others=[rerun(unread("skipped", 1), job("test"), 1)])) == NEW


@pytest.mark.parametrize(
    ("theirs", "ours", "words"),
    [
        (job("test"), unread("missing", 2), "GitHub does not have the log:"),
        (job("test"), unread("off", 2), "Reading logs is turned off"),
        (unread("refused", 1), failed("test"), "GitHub refused to send the log on `main`"),
        (failed("test"), replace(unread("cut", 2), log_gap="too-long"), "since it is too long"),
    ],
)
def test_the_comment_says_why_a_log_was_not_read(theirs, ours, words):
    assert words in render_comment(overview(result(run([ours]), [run([theirs], age=1)]))).split("<details")[0]


@pytest.mark.parametrize(
    "notice",
    ["The action 'Test' has timed out after 20 minutes.", "The self-hosted runner lost communication with the server."],
)
def test_a_steps_timeout_and_a_lost_runner_are_named(notice):
    assert (
        compare(run([job("test", notice, conclusion="failure", log_gap="missing")]), []).failures[0].message == notice
    )


def shards(*broken, output=ROUNDING, name="suite (shard {}/4)"):
    return [failed(name.format(n), output) if n in broken else job(name.format(n)) for n in range(1, 5)]


def test_a_broken_test_may_move_between_shards_or_with_a_jobs_name_but_not_spread():
    baseline = [run(shards(2), age=1)]
    assert kinds(compare(run(shards(3)), baseline)) == INHERITED
    assert kinds(compare(run(shards(3, name="tests {} of 4")), baseline)) == INHERITED
    assert kinds(compare(run(shards(2, 3)), baseline)) == (1, 1, 0)
    versions = [
        [failed(f"test (3.1{n})") if n == broken else job(f"test (3.1{n})") for n in (1, 2)] for broken in (1, 2)
    ]
    assert kinds(compare(run(versions[0]), [run(versions[1], age=1)])) == NEW


def test_what_a_cancelled_run_of_the_base_branch_finished_counts():
    def cancelled(lint):
        return run([lint, job("slow", conclusion="cancelled")], age=0.5, id=1, conclusion="cancelled")

    assert kinds(compare(run([failed("test")]), [*main(".."), cancelled(failed("test"))])) == INHERITED
    assert kinds(compare(run([failed("test")]), [*main("xx"), cancelled(job("test"))])) == NEW


def test_a_flake_is_the_same_in_another_shard_but_not_in_all_at_once():
    others = [rerun(shards(2)[1], shards()[1], 1)]
    assert [kinds(compare(run(shards(*now)), [], others=others)) for now in ([1], [1, 2, 3, 4])] == [FLAKY, (4, 0, 0)]


def test_a_flake_beside_the_base_branchs_failure_is_flaky():
    others = [rerun(failed("test", PEERS), job("test"), 1)]
    assert kinds(compare(run([failed("test", f"{ROUNDING}\n{PEERS}")]), main("x"), others=others)) == FLAKY


def test_a_flake_is_the_same_with_another_measured_value():
    def slow(value):
        return failed("test", f"FAILED t.py::test_warm_start - assert {value} < 0.5")

    assert kinds(compare(run([slow(0.61)]), [], others=[rerun(slow(0.5312), job("test"), 1)])) == FLAKY


def test_a_cure_counts_for_thirty_days_and_not_for_what_fails_every_push():
    def judged(days, pushes=""):
        others = [rerun(failed("test"), job("test"), 2 * days)]
        return kinds(compare(run([failed("test")]), [], others=others, earlier=main(pushes)))

    assert [judged(29), judged(31), judged(5, "x"), judged(5, "xx"), judged(5, "xx.")] == [
        FLAKY,
        NEW,
        FLAKY,
        NEW,
        FLAKY,
    ]


@pytest.mark.parametrize(
    ("output", "edited", "expected"),
    [
        ("error: no match for `^(fix|feat)`", False, FLAKY),
        ("error: no match for `^(fix|feat)`", True, NEW),
        ("error: this pull request needs the label `fix`", False, NEW),
        (PEERS, True, FLAKY),
    ],
)
def test_a_check_that_passed_after_its_pull_request_was_edited_is_not_flaky(output, edited, expected):
    cured = rerun(failed("test", output), job("test"), 1)
    cured = replace(cured, pull_edited=cured.started + timedelta(minutes=1 if edited else -1))
    assert kinds(compare(run([failed("test", output)]), [], others=[cured])) == expected


@pytest.mark.parametrize(("record", "expected"), [("x..x.x.", FLAKY), (".xxx..", NEW), ("x.x..", NEW), ("y.y.y.", NEW)])
def test_a_cause_that_keeps_coming_and_going_on_the_base_branch_is_flaky(record, expected):
    assert kinds(compare(run([failed("test")]), main(record))) == expected


def timed_out(last_line, name="test"):
    notice = "The job has exceeded the maximum execution time of 1h0m0s"
    cause, steps = read_cause(f"{last_line}\n##[error]{notice}"), [Step(name="Test", conclusion="cancelled")]
    return job(name, notice, seconds=3600, conclusion="cancelled", cause=cause, unsuccessful_steps=steps)


@pytest.mark.parametrize(
    ("cured_at", "now", "expected"),
    [
        ("a", timed_out("t.py::test_a"), FLAKY),
        ("aaa", timed_out("t.py::test_z"), NEW),
        ("abc", timed_out("t.py::test_z"), FLAKY),
        ("abc", timed_out("t.py::test_a", "docs"), NEW),
    ],
)
def test_a_timeout_that_reruns_cure_is_flaky_and_no_slowdown(cured_at, now, expected):
    others = [rerun(timed_out(f"t.py::test_{place}"), job("test"), n + 20) for n, place in enumerate(cured_at)]
    report = compare(run([now], conclusion="timed_out"), history([job("test"), job("docs")], 10), others=others)
    assert (kinds(report), len(report.slow_jobs)) == (expected, expected[0])
    [flaky] = rank_flaky_causes(one for past in others for one in list_failed_executions(past))
    assert (flaky.wasted_seconds, "maximum execution time" in flaky.text) == (3600 * len(cured_at), True)


def test_one_cause_in_several_jobs_is_ranked_once_with_their_total():
    cured = [rerun(failed(name, PEERS, seconds=600), job(name), age) for age, name in enumerate("abb")]
    cured.append(rerun(failed("c", seconds=900), job("c"), 9))
    ranked = rank_flaky_causes(one for past in cured for one in list_failed_executions(past))
    assert [(one.jobs, one.cured_by_rerun, one.wasted_seconds) for one in ranked] == [
        (["b", "a"], 3, 1800),
        (["c"], 1, 900),
    ]


@pytest.mark.parametrize(
    "output", ["Looking at 212 files\nThe licence header is out", "error: coverage is 71.2, below 80"]
)
def test_a_short_check_with_words_of_its_own_is_no_gate(output):
    check = failed("required-status", output, seconds=25, started=NOW if "error" in output else None)
    assert kinds(compare(run([failed("test"), check]), main("x"))) == (1, 1, 0)
