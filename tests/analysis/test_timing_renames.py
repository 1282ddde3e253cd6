"""A job keeps its history when an edit of the workflow changes its name."""

import pytest

from bot import compare
from tests.builders import history, job, jobs, run, slow_names, timing_of

PARTS = dict(store=900, query=1100, administration=700, sync=1000)
FOLDERS = (
    "specs/{part}/readers specs/{part}/writers specs/{part}/migrations specs/{part}/permissions specs/{part}/recovery"
)
COMMON = "--strict-markers --import-mode=importlib --durations=25 --maxfail=3 --color=yes --tb=short"


def cut(name):
    """As GitHub lists it. A reusable workflow's caller is cut by itself."""
    return " / ".join(part if len(part) <= 100 else part[:97] + "..." for part in name.split(" / "))


@pytest.mark.parametrize(
    "template",
    [
        f"verify ({{version}}, {{part}}, {FOLDERS})",
        f"verify ({{version}}, {FOLDERS})",
        f"verify ({{version}}, {{part}}, {COMMON})",
        f"verify ({{part}}, {{version}}, {COMMON[:60]}, fast, quiet, all, of, them)",
        f"verify ({{version}}, {{part}}, {COMMON[:78]})",
        f"verify (python{{version}} {FOLDERS})",
        f"verify ({{version}}, {COMMON}) / run ({{part}})",
        f"Verify on Python {{version}} with {FOLDERS}",
    ],
    ids=["last", "only", "shared", "values lost", "uncut before", "inside", "caller", "no brackets"],
)
def test_a_long_name_is_cut_at_another_place(template):
    def suite(version, **factors):
        return [
            job(cut(template.format(version=version, part=part)), seconds=seconds * factors.get(part, 1))
            for part, seconds in PARTS.items()
        ]

    old, new = suite("3.9"), suite("3.10", query=3)
    report = compare(run(new), history(old))
    assert slow_names(report) == {new[1].name}
    assert [timing_of(report, one.name).former_names for one in new] == [[one.name] for one in old]
    assert (report.timing.added, report.timing.removed) == ([], [])


def test_a_cell_that_differs_in_its_cut_value_is_another_job():
    old, new = ([job(cut(f"verify (3.9, {FOLDERS.format(part=part)})")) for part in ("store", last)] for last in "ab")
    assert timing_of(compare(run(new), history(old)), new[1].name).basis == "estimate"


def test_a_run_number_that_gains_a_digit_moves_the_cut():
    def numbered(number, seconds):
        return run([job(cut(f"image {number} with {COMMON} and more"), seconds=seconds)], 200 - number, number=number)

    assert len(slow_names(compare(numbered(100, 1200), [numbered(n, 600) for n in range(80, 100)]))) == 1


def grid(versions, name="check ({system}, {version}, jdk21)", slow=()):
    return [
        job(name.format(system=system, version=version), seconds=(600 + 300 * n) * (2 if version in slow else 1))
        for system in ("linux", "mac", "win")
        for n, version in enumerate(versions)
    ]


@pytest.mark.parametrize("name", ["check ({system}, {version}, jdk21)", "check {version} on {system}"])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        (["2.12.18", "3.4.2"], ["2.12.19", "3.4.2"]),
        (["2.12.18", "3.4.2"], ["2.12.19", "3.5.0"]),
        (["3.9", "3.12"], ["3.10", "3.12"]),
        (["3.14.0-rc.1", "3.13"], ["3.14", "3.13"]),
        (["gcc-13", "clang-17"], ["gcc-14", "clang-17"]),
    ],
)
def test_a_bumped_value_on_one_axis_keeps_its_history(name, old, new):
    baseline = history(grid(old, name))
    assert not compare(run(grid(new, name)), baseline).timing.changes
    report = compare(run(grid(new, name, slow=new[:1])), baseline)
    assert slow_names(report) == {one.name for one in grid(new[:1], name)}


@pytest.mark.parametrize("new", [["3.11", "3.12", "3.13"], ["pypy", "3.11", "3.12"], ["3.8", "3.9", "3.11", "3.12"]])
def test_a_value_that_takes_no_ones_place_is_a_new_cell(new):
    report = compare(run(grid(new)), history(grid(["3.10", "3.11", "3.12"])))
    assert {timing.basis for timing in report.timing.jobs} == {"own", "estimate"}


BOARDS = [job(f"Board {name}", seconds=900) for name in ("Heron", "Ibis", "Stork", "Crane")]
SOAK = job("soak", seconds=5400)


@pytest.fixture(params=["${{ matrix.board.title }}", "${{ matrix.a }} ${{ matrix.b }}", "matrix.board.title"])
def skipped(request):
    return job(request.param, seconds=0, conclusion="skipped")


def test_a_skipped_matrix_named_by_an_expression_is_neither_added_nor_removed(skipped):
    expanded = compare(run([*jobs(), *BOARDS]), history([*jobs(), skipped])).timing
    assert (expanded.added, expanded.added_work) == ([], ())
    assert not compare(run([*jobs(), skipped]), history([*jobs(), *BOARDS])).timing.removed


def test_a_matrix_that_stays_skipped_hides_no_other_job(skipped):
    timing = compare(run([*jobs()[:3], skipped, SOAK]), history([*jobs(), skipped])).timing
    assert [[one.name for one in each] for each in (timing.added_work, timing.removed)] == [["soak"], ["docs"]]


def test_other_pull_requests_show_what_a_skipped_matrix_stands_for(skipped):
    others = history([*jobs(), *BOARDS], 3)
    timing = compare(run([*jobs(), *BOARDS, SOAK]), history([*jobs(), skipped]), others=others).timing
    assert [one.name for one in timing.added_work] == ["soak"]
