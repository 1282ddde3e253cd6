"""New, inherited or flaky, through the public comparison."""

from dataclasses import replace
from datetime import timedelta

import pytest

from bot import Annotation, Cause, Options, compare, read_cause
from bot.analysis.failures import annotations
from bot.analysis.overview import count_findings
from tests.builders import NOW, history, job, run

ROUNDING = "FAILED tests/test_ledger.py::test_rounding - AssertionError: 10.01 != 10.0"
SOCKET = "FAILED tests/test_peers.py::test_handshake - TimeoutError: no reply on port {}"
MATRIX = [f"test ({python}, {system})" for python in ("3.11", "3.12", "3.13") for system in ("linux", "mac")]


def failed(name, output=ROUNDING, **fields):
    cause = None if output is None else read_cause(output)
    return job(name, "Process completed with exit code 1.", conclusion="failure", cause=cause, **fields)


def annotated(name, output=ROUNDING, **fields):
    return job(name, output, conclusion="failure", **fields)


def matrix(failing, fail=failed):
    return [fail(name) if name in failing else job(name) for name in MATRIX]


def main(record, name="test"):
    """Oldest first: x fails with ROUNDING, y otherwise, ? with an unread log; . passes, s is skipped."""
    marks = {
        "x": failed(name),
        "y": failed(name, SOCKET.format(1)),
        "?": failed(name, None),
        ".": job(name),
        "s": job(name, conclusion="skipped"),
    }
    return [run([marks[mark]], age=len(record) - n) for n, mark in enumerate(record)]


def rerun(first, second, age):
    return run([replace(second, attempt=2)], age, attempt=2, superseded_jobs=[replace(first, attempt=1)])


def kinds(report):
    counts = count_findings(report.findings)
    return counts["failed_new"], counts["failed_inherited"], counts["failed_flaky"]


@pytest.mark.parametrize(
    ("record", "kind", "evidence"),
    [
        ("..x", "inherited", "fails-alike"),
        ("xss", "inherited", "fails-alike"),
        ("x??", "inherited", "fails-alike"),
        ("xx.", "new", "passes"),
        ("xxy", "new", "fails-differently"),
        ("..?", "new", "fails"),
        ("sss", "new", "none"),
        ("", "new", "none"),
    ],
)
def test_only_the_same_cause_on_the_base_branch_as_it_stands_excuses(record, kind, evidence):
    [group] = compare(run([failed("test")]), main(record)).failures
    assert (group.kind, group.evidence) == (kind, evidence)


def test_a_base_branch_that_was_mended_after_the_run_began_still_excuses_it():
    assert kinds(compare(run([failed("test")], age=1.5, id=1), main("xx."))) == (0, 1, 0)


def test_one_more_failed_test_is_new_and_is_the_one_named():
    both = f"{ROUNDING}\n{SOCKET.format(1)}"
    [group] = compare(run([failed("test", both)]), main("x")).failures
    assert (group.kind, group.message) == ("new", SOCKET.format(1))
    assert kinds(compare(run([failed("test")]), [run([failed("test", both)], age=1)])) == (0, 1, 0)


@pytest.mark.parametrize("fail", [failed, annotated])
def test_a_cause_that_spreads_is_new_in_the_other_jobs(fail):
    report = compare(run(matrix(MATRIX, fail)), [run(matrix(MATRIX[:2], fail), age=1)])
    assert kinds(report) == (4, 2, 0)
    assert [(error.origin, len(error.jobs)) for error in report.errors] == [("new", 4), ("inherited", 2)]
    assert report.failures[0].spread_from == 2


def test_fail_fast_on_the_base_branch_does_not_make_the_next_victim_new():
    def stopped(first):
        return [failed(name) if name == first else job(name, conclusion="cancelled") for name in MATRIX]

    assert kinds(compare(run(stopped(MATRIX[1])), [run(matrix([]), age=2), run(stopped(MATRIX[0]), age=1)])) == (
        0,
        1,
        0,
    )


@pytest.mark.parametrize("fail", [failed, annotated])
def test_a_new_runner_label_is_the_same_job_but_a_namesake_on_another_runner_is_not(fail):
    baseline = [run([fail("a", labels=["ubuntu-22.04"]), fail("b", labels=["ubuntu-22.04"])], age=1)]
    report = compare(run([fail("a", labels=["ubuntu-24.04"]), fail("b", labels=["ubuntu-24.04"])]), baseline)
    assert (kinds(report), report.has_findings) == ((0, 2, 0), False)
    baseline = [run([fail("a", labels=["mac"]), job("a", labels=["linux"])], age=1)]
    assert kinds(compare(run([fail("a", labels=["mac"]), fail("a", labels=["linux"])]), baseline)) == (1, 1, 0)


@pytest.mark.parametrize("fail", [failed, annotated])
def test_what_the_pull_request_below_shows_is_inherited(fail):
    broken, baseline = matrix(MATRIX[:2], fail), history(matrix([]), 8, newest=3)
    report = compare(run(broken), baseline, stacked_on=[run(broken, age=1)])
    assert (kinds(report), report.has_findings) == ((0, 2, 0), False)
    mended = compare(run(broken), baseline, stacked_on=[run(broken, age=2), run(matrix([]), age=1)])
    assert (kinds(mended), mended.has_findings) == ((2, 0, 0), True)


@pytest.mark.parametrize(
    ("baseline", "others", "kind"), [("", "xx", "inherited"), ("", "x", "new"), ("", "xx.", "new"), ("..", "xx", "new")]
)
def test_other_pull_requests_stand_in_only_where_the_base_branch_never_runs_the_job(baseline, others, kind):
    assert compare(run([failed("test")]), main(baseline), others=main(others)).failures[0].kind == kind


@pytest.mark.parametrize("fail", [failed, annotated])
def test_a_cause_that_a_rerun_cured_is_flaky_in_any_job(fail):
    others = [rerun(fail(name, SOCKET.format(4000 + age)), job(name), age) for age, name in enumerate("aab", 1)]
    report = compare(run([fail(name, SOCKET.format(5000)) for name in "ab"]), [], others=others)
    assert (kinds(report), report.failures[0].cured_by_rerun, report.has_findings) == ((0, 0, 2), 3, False)
    assert kinds(compare(run([fail("a"), fail("c", SOCKET.format(5000))]), [], others=others)) == (1, 0, 1)
    assert kinds(compare(run([failed("a", f"{SOCKET.format(5000)}\n{ROUNDING}")]), [], others=others)) == (1, 0, 0)


@pytest.mark.parametrize(("attempts", "is_flaky"), [("x", True), ("xx", False), ("xy", True), ("xx.", True)])
def test_a_cause_that_outlasts_its_own_reruns_is_new(attempts, is_flaky):
    before = [replace(past.jobs[0], attempt=n) for n, past in enumerate(main(attempts), 1)]
    now = run([failed("test")], attempt=len(before) + 1, superseded_jobs=before)
    report = compare(now, [], others=[rerun(failed("test"), job("test"), 1)])
    assert kinds(report) == ((0, 0, 1) if is_flaky else (1, 0, 0))


def test_neither_a_push_nor_a_rerun_that_failed_too_makes_it_flaky():
    assert kinds(compare(run([failed("test")]), [], earlier=main("x."))) == (1, 0, 0)
    assert kinds(compare(run([failed("test")]), [], others=[rerun(failed("test"), failed("test"), 1)])) == (1, 0, 0)


@pytest.mark.parametrize("fail", [failed, annotated])
def test_one_cause_in_several_jobs_is_one_repeated_error_with_its_axis(fail):
    baseline = history(matrix([]), 8)
    report = compare(run(matrix([name for name in MATRIX if "3.13" in name], fail)), baseline)
    [error] = report.open_errors
    assert (error.message, error.origin, error.values) == (ROUNDING, "new", ["3.13"])
    assert compare(run(matrix(MATRIX[:3])), baseline).failures[0].values == []
    assert not compare(run(matrix(MATRIX)), baseline, options=Options(ignore_errors="*test_rounding*")).has_findings
    assert compare(run(matrix([])), baseline, earlier=[run(matrix(MATRIX), age=0.5, id=1)]).fixed_errors == [ROUNDING]


def test_a_single_failure_is_a_finding_only_on_its_third_push():
    assert [compare(run([failed("test")]), [], earlier=main(pushes)).has_findings for pushes in ("x", "x.x", "xx")] == [
        False,
        False,
        True,
    ]


@pytest.mark.parametrize("output", [None, "", "Building\nDone"])
def test_jobs_without_a_cause_are_new_and_no_repeated_error(output):
    jobs = [failed(name, output) for name in "ab"]
    report = compare(run(jobs), [run(jobs, age=1)])
    assert (kinds(report), report.errors) == ((2, 0, 0), [])


def test_without_a_log_even_a_vague_annotation_still_repeats():
    assert [error.message for error in compare(run([annotated(name, "Tests failed") for name in "ab"]), []).errors] == [
        "Tests failed"
    ]
    explained = [replace(annotated(name, "Tests failed"), cause=read_cause(ROUNDING)) for name in "ab"]
    assert [error.message for error in compare(run(explained), []).errors] == [ROUNDING]


def test_an_error_that_the_base_branch_has_does_not_excuse_a_timeout():
    hung = job("test", ROUNDING, "The job has exceeded the maximum execution time of 1h", conclusion="cancelled")
    assert kinds(compare(run([hung]), [run([annotated("test")], age=1)])) == (1, 0, 0)


LATER = NOW - timedelta(hours=2)


@pytest.mark.parametrize(
    ("other", "is_gate"),
    [
        (failed("ci", "", seconds=3, started=LATER), True),
        (failed("all-green", "", seconds=3), True),
        (failed("wrap up", "Some of the required jobs failed", seconds=3), True),
        (annotated("check", "One or more jobs failed or were cancelled", seconds=3), True),
        (failed("ci-ok", "Some of the required jobs failed", seconds=40), True),
        (failed("queue", "error: some jobs failed to drain", seconds=40), False),
        (failed("lint", "error: required check 'license' failed for src/new.py", seconds=3), False),
        (failed("spelling", "", seconds=3), False),
        (failed("spelling", "", seconds=3, started=LATER, queued=3600), False),
        (failed("publish", None, seconds=3, started=LATER), False),
        (failed("results", "KeyError: 'total'", seconds=3, started=LATER), False),
    ],
)
def test_a_gate_takes_the_kind_of_the_failure_that_it_passes_on(other, is_gate):
    assert kinds(compare(run([failed("test"), other]), main("x"))) == ((0, 2, 0) if is_gate else (1, 1, 0))


def test_a_cause_that_another_version_stored_is_read_again_from_its_lines():
    old = Cause(lines=[ROUNDING], faults={"old": ROUNDING}, fingerprint="old", version=-1)
    assert kinds(compare(run([failed("test")]), [run([replace(failed("test"), cause=old)], age=1)])) == (0, 1, 0)


def test_stored_errors_are_not_fingerprinted_again(monkeypatch):
    def timing_out(seconds):
        error = annotations.with_fingerprint(Annotation(message=f"test_a failed after {seconds}.5s"))
        return [job(name, error, conclusion="failure") for name in "ab"]

    now, baseline = run(timing_out(0)), [run(timing_out(age), age) for age in range(1, 20)]
    monkeypatch.delattr(annotations, "fingerprint")
    assert [error.origin for error in compare(now, baseline).errors] == ["inherited"]
