from dataclasses import replace

import pytest

from bot import Annotation, Options
from bot.analysis.failures.errors import find_errors, find_past_errors
from bot.analysis.failures.fingerprint import fingerprint, is_noise
from tests.builders import job, recorded, run

BOOM = "undefined symbol frobnicate"
BROKEN = [job("a", BOOM), job("b", BOOM)]
CLEAN = [job("a"), job("b")]


def errors(jobs, baseline=(), peers=(), earlier=(), ignore=(), **fields):
    found = find_errors(run(jobs, **fields), baseline, peers, earlier, Options(ignore_errors=ignore))
    return [error for error in found if error.repeated]


def fixed_errors(*arguments):
    return find_past_errors(*arguments).fixed


def at(*paths, message=BOOM):
    return [Annotation(message=message, path=path) for path in paths]


def on_main(jobs):
    return [run(jobs, age=age) for age in range(20, 12, -1)]


def runs(record):
    """Oldest first: x showed the error, 1 only in one job, . did not, s skipped its jobs, ? lost its annotations."""
    skipped = [replace(one, conclusion="skipped") for one in CLEAN]
    return [
        run(
            {"x": BROKEN, "1": [BROKEN[0], CLEAN[1]], "s": skipped}.get(mark, CLEAN),
            age=len(record) - n,
            incomplete=["annotations"] * (mark == "?"),
        )
        for n, mark in enumerate(record)
    ]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("cannot map /tmp/tmpa8x1/lib.so at 0x7f3a0c00", "cannot map /tmp/tmpzzqq/lib.so at 0x7f3a1c00"),
        (r"no C:\Users\RUNNER~1\AppData\Local\Temp\ab\f", "no /var/folders/x1/T/cd/f"),
        ("/home/runner/work/_temp/9f.sh: not found", "/home/runner/work/_temp/zz.sh: not found"),
        ("/home/runner/work/app/app/src/a.c:12:3: bad", r"D:\a\app\app\src\a.c:40:1: bad"),
        *(
            ("no /home/runner/work/app/app/src/a.c", f"no {root}src/a.c")
            for root in (
                "/home/runner/_work/app/app/",
                "/opt/actions-runner/_work/app/app/",
                "/mnt/builds/app/app/",
                "/github/workspace/",
                "/__w/app/app/",
                "/d/a/app/app/",
                "C:\\actions-runner\\_work\\app\\app\\",
                "D:\\\\a\\\\app\\\\app\\\\",
            )
        ),
        ("no Makefile in /home/runner/work/app/app", "no Makefile in /runner/_work/app/app"),
        ("a.cs(12,3): error CS1002", "a.cs(90,1): error CS1002"),
        ('File "a.py", line 12, in f', 'File "a.py", line 120, in f'),
        ("2026-12-01T10:00:00.123Z gave up after 1.5s", "2026-12-02T11:30:09.9Z gave up after 2m 3s"),
        ("--- FAIL: TestSync (0.31s)", "--- FAIL: TestSync (12.00s)"),
        ("refused by 10.1.0.4:5432, pid 77", "refused by 10.1.0.19:41002, pid 9120"),
        ("no blob 9fceb02d0ae5", "no blob 1a410efbd135"),
        ("request 123e4567-e89b-12d3-a456-426614174000", "request 00000000-aaaa-bbbb-cccc-dddddddddddd"),
        ("solver.f90:12: bad", "solver.f90:340: bad"),
        ("at build.ps1:12 char", "at build.ps1:7 char"),
        ("make: *** [Makefile:12: all]", "make: *** [Makefile:90: all]"),
        ("Foo.cs(12): bad", "Foo.cs(90): bad"),
        ("a.py:12-14 bad", "a.py:90-92 bad"),
        ("12:3 error no-undef", "140:11 error no-undef"),
        ("localhost:5432 refused", "localhost:41002 refused"),
        ("[12.3s] gave up", "[7.0s] gave up"),
        ("gave up at 12:03", "gave up at 9:41"),
        ("Mon Dec 21 10:11:12 UTC 2026 gave up", "Fri Jan  1 09:00:00 UTC 2027 gave up"),
        ("Mon, 21 Dec 2026 10:11:12 GMT gave up", "Fri, 01 Jan 2027 09:00:00 GMT gave up"),
        ("no core_20261225T101112Z.dmp", "no core_20270101T090000Z.dmp"),
        ("no file:///tmp/abc/x", "no file:///tmp/xyz/x"),
        ("cc -I/tmp/abc failed", "cc -I/tmp/xyz failed"),
        ("no /var/folders/x1/ab_c/T/ccQwErTy.s", "no /var/folders/y2/zz/T/ccAsDfGh.s"),
        ("no tmpabcdefgh", "no tmpzyxwvuts"),
        ("fault at 0x7f3a", "fault at 0x10"),
        ("[gw0] goroutine 12 panicked", "[gw3] goroutine 7 panicked"),
        ("\x1b[31mbad\x1b[0m\r\n  thing", "bad thing"),
    ],
)
def test_volatile_detail_is_ignored(one, other):
    assert fingerprint(one) == fingerprint(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("FAILED test_parse[1]", "FAILED test_parse[2]"),
        ("FAILED test_wait[5s]", "FAILED test_wait[10s]"),
        ("FAILED tests/a.py::test_one", "FAILED tests/a.py::test_two"),
        ("undefined symbol frob1", "undefined symbol frob2"),
        ("undefined symbol Frob", "undefined symbol frob"),
        ("E501 in parser.py", "E502 in parser.py"),
        ("HTTP 404", "HTTP 500"),
        ("status:404", "status:500"),
        ("HTTP:404", "HTTP:500"),
        ("errno:2", "errno:13"),
        ("no image node:18", "no image node:20"),
        ("no image library/python:3.12", "no image library/python:4.12"),
        ("FAILED test_slice[1:2]", "FAILED test_slice[1:3]"),
        ("/tmp/build/src/a.c:1: bad", "/tmp/build/src/b.c:1: bad"),
        ("FAILED /tmp/x/a.py::test_one", "FAILED /tmp/x/a.py::test_two"),
        ("no https://example.com/a/a/x", "no https://example.com/b/b/x"),
        ("HRESULT 0x80070005", "HRESULT 0x80070002"),
        ("src/a.c:1: bad", "src/b.c:1: bad"),
        ("src/temp/a.c: bad", "src/temp/b.c: bad"),
        ("a.cs(1,1): bad", "a.ts(1,1): bad"),
    ],
)
def test_different_errors_stay_apart(one, other):
    assert fingerprint(one) != fingerprint(other)


@pytest.mark.parametrize(
    "message",
    [
        "Process completed with exit code 137.",
        "The process '/usr/bin/git' failed with exit code 128",
        "Final attempt failed. Child_process exited with error code 1",
        """Action failed with "The process '/usr/bin/git' failed with exit code 128\"""",
        "The operation was canceled.",
        "Error: The operation was canceled.",
        "The macOS-13 based runner image is now retired. For more details, see the announcement.",
        'The strategy configuration was canceled because "test._3_9" failed',
        "Canceling since a higher priority waiting request for ci-main exists",
        "The job has exceeded the maximum execution time of 1h0m0s",
        "The job running on runner GitHub Actions 4 has exceeded the maximum execution time of 60 minutes.",
        "The self-hosted runner: gpu-3 lost communication with the server. Verify the machine is running.",
        " \n",
    ],
)
def test_exit_codes_and_githubs_notices_are_no_errors(message):
    assert errors([job("a", message), job("b", message)]) == []


def test_an_exit_code_with_a_reason_is_an_error():
    assert not is_noise("Process completed with exit code 1. No space left on device")


def test_real_error_is_one_finding_with_its_jobs():
    [error] = errors([job(name, *messages) for name, messages in recorded("benchmark-50")["errors"].items()])
    assert [(one.name, times) for one, times in error.jobs] == [
        ("amd-mi300x", 9),
        ("nvidia-h100", 8),
        ("nvidia-l40s", 3),
    ]
    assert (error.count, error.at_least) == (20, False)


@pytest.mark.parametrize(
    ("jobs", "found"),
    [
        ([job("a", BOOM, BOOM)], 0),
        ([job("a", BOOM, BOOM, BOOM)], 1),
        ([job("a", BOOM), job("a", BOOM)], 1),
        ([job("a", *[Annotation(message=BOOM, level="warning")] * 3)], 0),
        ([job(name, Annotation(message="assert False", title=f"test_{name}")) for name in "abc"], 0),
    ],
)
def test_repeated_means_two_jobs_or_three_times(jobs, found):
    assert len(errors(jobs)) == found


@pytest.mark.parametrize(("record", "pushes"), [("1", []), ("11", [3]), ("11.", []), ("1.1", []), ("1s?1", [3])])
def test_error_on_three_pushes_in_a_row_is_repeated(record, pushes):
    assert [error.pushes for error in errors([job("a", BOOM)], earlier=runs(record))] == pushes


@pytest.mark.parametrize(
    ("baseline", "peers", "origin"),
    [
        ("", "", "unknown"),
        ("???", "", "unknown"),
        ("sss", "", "unknown"),
        ("...", "", "new"),
        (".........x", "", "inherited"),
        ("xxxxxxxx..", "", "inherited"),
        ("xxxxx.....", "", "new"),
        ("xssssss???", "", "inherited"),
        ("x......x.......", "", "inherited"),
        ("", "..x", "new"),
        ("", "x", "unknown"),
        ("", ".x.x", "inherited"),
        ("ssssssss", "xxx", "inherited"),
        ("........", "xxx", "new"),
    ],
)
def test_whose_error_it_is(baseline, peers, origin):
    assert [error.origin for error in errors(BROKEN, runs(baseline), runs(peers))] == [origin]


@pytest.mark.parametrize(("peers", "origin"), [(".xx", "inherited"), ("..x", "new"), ("xx.", "new")])
def test_an_outage_since_the_base_branch_last_ran_is_nobodys_fault(peers, origin):
    baseline = [run(CLEAN, age=age) for age in range(20, 10, -1)]
    assert [error.origin for error in errors(BROKEN, baseline, runs(peers))] == [origin]


@pytest.mark.parametrize(
    ("on_base", "times", "origin"),
    [
        ("src/a.c", 3, "inherited"),
        ("old/a.c", 3, "inherited"),
        ("old\\a.c", 3, "inherited"),
        (None, 3, "inherited"),
        ("src/b.c", 3, "new"),
        ("src/b.c", 10, "inherited"),
    ],
    ids=["same file", "moved", "moved on Windows", "no file", "another file", "another file, at the cap"],
)
def test_the_same_words_about_another_file_are_new(on_base, times, origin):
    baseline = [run([job("a", *[Annotation(message=BOOM, path=on_base)] * times)], age=1)]
    [error] = errors([job("a", *[Annotation(message=BOOM, path="src/a.c")] * 3)], baseline)
    assert error.origin == origin


def test_error_in_an_added_job_is_new():
    assert errors([job("added", BOOM, BOOM, BOOM)], runs("..."))[0].origin == "new"


def test_a_job_at_githubs_cap_may_have_more():
    full = [job("a", *[BOOM] * 10)]
    assert errors(full)[0].at_least
    assert errors([job("a", *["another"] * 3)], [run(full, age=1)])[0].origin == "unknown"


def test_error_names_its_place_whatever_the_order_of_jobs():
    jobs = [job("a", BOOM), job("b", Annotation(message=BOOM, path="src/a.c", line=7))]
    assert {(error.path, error.line) for error in errors(jobs) + errors(jobs[::-1])} == {("src/a.c", 7)}


def test_ignored_errors():
    assert errors(BROKEN, ignore=["undefined *"]) == []
    assert fixed_errors(run(CLEAN), [], runs("x"), Options(ignore_errors=["undefined *"])) == []


@pytest.mark.parametrize(
    ("baseline", "earlier", "fixed"), [("", "x", [BOOM]), ("", "x.", []), ("xxx", "", [BOOM]), ("x.x", "", [])]
)
def test_fixed_errors(baseline, earlier, fixed):
    assert fixed_errors(run(CLEAN), runs(baseline), runs(earlier), Options()) == fixed


@pytest.mark.parametrize(
    "now",
    [
        run([job("a")]),
        run([job("a"), job("b", conclusion="skipped")]),
        run([job("a"), job("b", conclusion="failure")]),
        run([*CLEAN, job("c", BOOM)]),
        run(CLEAN, incomplete=["annotations"]),
    ],
    ids=["did not run", "skipped", "failed sooner", "moved", "unread"],
)
def test_absence_without_proof_fixes_nothing(now):
    assert fixed_errors(now, runs("xxx"), runs("x"), Options()) == []


def test_a_reported_error_whose_jobs_did_not_get_that_far_is_unchecked():
    now = run([job("a"), job("b", conclusion="skipped")])
    assert find_past_errors(now, runs("..."), runs("x"), Options()).unchecked == [BOOM]
    assert find_past_errors(now, runs("xxx"), runs("x"), Options()).unchecked == []


@pytest.mark.parametrize(("record", "stays"), [("x", True), ("xs", True), ("x1", True), ("x.", False)])
@pytest.mark.parametrize("name", ["a", "c"])
def test_a_repeated_error_stays_while_any_job_shows_it(record, stays, name):
    jobs = [job(one, *[BOOM] * (one == name)) for one in "abc"]
    earlier = [
        replace(past, jobs=[*past.jobs, replace(past.jobs[1], name="c", annotations=())]) for past in runs(record)
    ]
    assert bool(errors(jobs, earlier=earlier)) is stays


def test_single_errors_are_kept_unless_they_are_inherited():
    found = find_errors(run([job("a", BOOM, "no licence"), job("b")]), runs("111"), [], [], Options())
    assert [(error.message, error.origin, error.repeated) for error in found] == [("no licence", "new", False)]


def counted(*times):
    return [job(name, *[BOOM] * count) for name, count in zip("abcdef", times, strict=False)]


@pytest.mark.parametrize(
    ("usual", "now", "origin"),
    [
        ((1, 0, 0, 0), (9, 9, 9, 9), "new"),
        ((1, 0, 0, 0), (1, 1, 1, 1), "new"),
        ((1, 0, 0, 0), (1, 1, 0, 0), "inherited"),
        ((4, 4, 4, 4), (5, 5, 5, 5), "inherited"),
        ((1,), (1, 1, 1, 1, 1, 1), "inherited"),
        ((10, 0), (30, 0), "inherited"),
    ],
    ids=["times", "jobs", "one more", "a little more", "jobs that the baseline lacks", "at the cap"],
)
def test_an_inherited_error_that_spreads_is_new(usual, now, origin):
    [error] = errors(counted(*now), on_main(counted(*usual)))
    assert (error.origin, error.count, error.usual_count) == (origin, sum(now), sum(usual) if origin == "new" else 0)


@pytest.mark.parametrize(("pulls", "origin"), [(1, "new"), (2, "inherited")])
def test_a_spread_that_other_pull_requests_have_too_is_not_this_ones(pulls, origin):
    [error] = errors(counted(9, 9), on_main(counted(1, 0)), [run(counted(9, 9), age=n + 1) for n in range(pulls)])
    assert error.origin == origin


@pytest.mark.parametrize(("now", "origins"), [((1, 1), ["new"]), ((1, 0), ["inherited"])])
def test_a_spread_stays_until_it_is_back_to_usual(now, origins):
    found = errors(counted(*now), on_main(counted(1, 0)), earlier=[run(counted(9, 9), age=1)])
    assert [error.origin for error in found] == origins


@pytest.mark.parametrize(
    ("now", "further"),
    [
        (["old/models.py", "x.py", "y.py"], 2),
        (["old/models.py", "new/models.py"], 1),
        (["new/models.py"], 0),
        (["C:\\runner\\_work\\app\\app\\old\\models.py"], 0),
    ],
)
def test_an_old_error_does_not_excuse_the_same_in_further_files(now, further):
    [error] = errors(
        [job(name, *at(*now)) for name in "ab"], on_main([job(name, *at("old/models.py")) for name in "ab"])
    )
    assert (error.origin, error.further_files) == ("new" if further else "inherited", further)


BACKLOG = [Annotation(message=f"key {n} appears twice", path=f"site{n:02}.yml") for n in range(30)]


@pytest.mark.parametrize(
    ("now", "open_errors", "beyond_cap"),
    [
        (BACKLOG[3:13], [], 3),
        (BACKLOG[12:22], [], 10),
        ([*at("site03.yml"), *BACKLOG[3:12]], ["new"], 2),
        ([*BACKLOG[3:6], *at("zone.yml")], ["unknown"], 0),
    ],
    ids=["three mended", "all ten mended", "one before the cut", "under the cap here"],
)
def test_errors_that_surface_from_under_the_cap(now, open_errors, beyond_cap):
    found = errors([job(name, *now) for name in "ab"], on_main([job(name, *BACKLOG[:10]) for name in "ab"]))
    assert [error.origin for error in found if error.origin != "inherited"] == open_errors
    assert sum(error.beyond_cap for error in found) == beyond_cap
