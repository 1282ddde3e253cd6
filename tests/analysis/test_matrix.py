import pytest

from bot.analysis.matrix import MatrixCell, cells, parse, stands_for, varying


@pytest.mark.parametrize(
    ("name", "family", "values"),
    [
        ("lint", "lint", ()),
        ("ASan, no depends", "ASan, no depends", ()),
        ("test (3.12, clang)", "test", ("3.12", "clang")),
        ("test [3.12 / clang]", "test", ("3.12", "clang")),
        ("runtime :: macos-14 :: console", "runtime", ("macos-14", "console")),
        ("push (dev, linux/amd64,linux/s390x)", "push", ("dev", "linux/amd64,linux/s390x")),
        ("test (Alpine (musl, static), gcc)", "test", ("Alpine (musl, static)", "gcc")),
        ("e2e / aws (crio) / run (helm)", "e2e / aws / run", ("crio", "helm")),
        ("E2E (\n  ci /\n  k3s\n   /\n  x86_64\n)", "E2E", ("ci", "k3s", "x86_64")),
        ("build (linux, a very long val...", "build", ("linux", "a very long val...")),
        ("build (linux, cut sho... / wheel (3.12)", "build / wheel", ("linux", "cut sho...", "3.12")),
        ("odd) name", "odd) name", ()),
    ],
)
def test_parse(name, family, values):
    assert parse(name) == MatrixCell(family, values)


def test_several_names_that_differ_only_in_numbers_are_a_matrix():
    found = cells(["shard 1/3", "shard 2/3", "shard 3/3", "macOS 13", "macOS 14"])
    assert found["shard 2/3"] == MatrixCell("shard *", ("2/3",))
    assert found["macOS 13"] == MatrixCell("macOS 13")


def test_constants_do_not_vary_and_equal_values_keep_their_axes():
    family = [parse("t (x86, 12.4, 12.4)"), parse("t (x86, 11.8, 12.4)")]
    assert varying(family) == [((1, "12.4"),), ((1, "11.8"),)]


def test_omitted_values_do_not_push_others_onto_another_axis():
    family = [parse("t (upgrade, qemu)"), parse("t (qemu)"), parse("t (clh)")]
    assert varying(family)[:2] == [((0, "upgrade"), (0, "qemu")), ((0, "qemu"),)]


@pytest.mark.parametrize(
    ("placeholder", "name", "expected"),
    [
        ("test", "test (3.12)", True),
        ("test (${{ matrix.python }})", "test (3.12)", True),
        ("Test on ${{ matrix.os }} with gcc", "Test on macOS with gcc", True),
        ("e2e", "e2e / aws (crio)", True),
        ("test", "tests (3.12)", False),
        ("Test on ${{ matrix.os }}", "Build on macOS", False),
    ],
)
def test_what_a_skipped_job_stands_for(placeholder, name, expected):
    assert stands_for(placeholder, name) is expected
