"""When a base branch counts as broken, and whether a merge is to blame."""

from dataclasses import replace

import pytest

from bot import Options
from bot.analysis.failures.causes import read_cause
from bot.analysis.shifts.blame import CommitRange, Suspect
from bot.broken.analysis import blame_breakage, find_breakages, reconcile
from bot.model.branch_shift import Merge
from tests.builders import job, run

CAUSES = dict(
    a="FAILED tests/test_ledger.py::test_rounding - AssertionError",
    b="FAILED tests/test_mail.py::test_retry - TimeoutError",
    x="curl: (6) Could not resolve host: registry.example.com",
)
CONCLUSIONS = {".": "success", "s": "skipped", "c": "cancelled"}


def branch(**rows):
    """For each job, a letter a run: "." passed, "s" skipped, "c" cancelled, " " absent, "?" failed, or a cause."""

    def execution(name, letter):
        name = name.replace("_", " (") + ")" * ("_" in name)
        if letter in CONCLUSIONS:
            return job(name, conclusion=CONCLUSIONS[letter])
        log = f"{CAUSES.get(letter)}\n##[error]Process completed with exit code 1."
        return job(name, conclusion="failure", cause=read_cause(log) if letter in CAUSES else None)

    columns = list(zip(*rows.values(), strict=True))
    runs = [
        [execution(name, letter) for name, letter in zip(rows, one, strict=True) if letter != " "] for one in columns
    ]
    return [run([job("lint"), *jobs], len(runs) - n, id=n, sha=f"sha{n}") for n, jobs in enumerate(runs)]


def summarise(runs, **options):
    """Each breakage's jobs, and the places of its last good run, its first red one, and the one that mended it."""
    place = {one.started: n for n, one in enumerate(runs)}.get
    found = find_breakages(runs, "main", Options(**options))
    return [(one.jobs, place(one.last_unchanged), place(one.began), place(one.recovered)) for one in found]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (dict(test="...aa"), [(["test"], 2, 3, None)]),
        (dict(test="...aaa."), [(["test"], 2, 3, 6)]),
        (dict(test="...??"), [(["test"], 2, 3, None)]),
        (dict(test="...a."), []),
        (dict(test="...ab."), []),
        (dict(test="..baa"), [(["test"], 2, 3, None)]),
        (dict(test=".a..aa."), []),
        (dict(test=".a..aaaa"), [(["test"], 3, 4, None)]),
        (dict(test=".aa..aa"), [(["test"], 0, 1, 3), (["test"], 4, 5, None)]),
        (dict(test="..sasca"), [(["test"], 1, 3, None)]),
        (dict(test="..aas"), [(["test"], 1, 2, None)]),
        (dict(test="..aa "), [(["test"], 1, 2, 4)]),
        (dict(test=". .aa "), [(["test"], 2, 3, None)]),
        (dict(test="  aa"), [(["test"], 1, 2, None)]),
        (dict(test_1="..aca", test_2="..cac"), [(["test (1)", "test (2)"], 1, 2, None)]),
        (dict(test_1="..a..", test_2="...aa"), [(["test (2)"], 1, 2, None)]),
        (dict(test_api=". .aa aa", test_web="...  ..."), [(["test (api)"], 2, 3, None)]),
        (dict(test_api=".  a a", test_web="......"), [(["test (api)"], 0, 3, None)]),
        (dict(test_api="..aa ", test_web="....."), [(["test (api)"], 1, 2, 4)]),
        (dict(test_api=".aaaa..", test_web="...bbbb"), [(["test (api)"], 0, 1, 5), (["test (web)"], 2, 3, None)]),
        (dict(test="..aabb"), [(["test"], 1, 2, None)]),
        (dict(build="..aa.", docs="..bbb"), [(["docs"], 1, 2, None)]),
        (dict(build="..aaa", docs="..b.."), [(["build"], 1, 2, None)]),
        (dict(build=".aaaa", docs="...bb"), [(["build"], 0, 1, None), (["docs"], 2, 3, None)]),
    ],
    ids=str,
)
def test_what_counts_as_broken(rows, expected):
    assert summarise(branch(**rows)) == expected


def test_ignored_and_tolerated_jobs_break_nothing():
    runs = branch(test="..aaa")
    assert not summarise(runs, ignore_jobs=["test"])
    assert not summarise([replace(one, conclusion="success") for one in runs[:-1]] + runs[-1:])


def test_nightly_runs_count_only_for_jobs_that_pushes_lack():
    runs = branch(test="..aa.", soak="  bb ")
    runs = [replace(one, event="schedule") if one.id in (2, 3) else one for one in runs]
    assert [jobs for jobs, *_ in summarise(runs)] == [["soak"]]


@pytest.mark.parametrize(
    ("row", "shas", "blame"),
    [
        ("..aa", "0123", None),
        ("..xx", "0123", "outside"),
        ("aaaa", "0123", "no-history"),
        ("ssaa", "0123", "no-history"),
        ("..aa", "0113", "same-commit"),
        (".aa.", "0122", "same-commit"),
    ],
)
def test_what_the_runs_alone_excuse(row, shas, blame):
    runs = [replace(one, sha=sha) for one, sha in zip(branch(test=row), shas, strict=True)]
    assert [one.blame for one in find_breakages(runs, "main", Options())] == [blame]


@pytest.mark.parametrize(
    ("own_runs", "others", "blame", "pull"),
    [
        (".", "", "only-commit", 1),
        (".", "b", "only-commit", 1),
        (".", "a", "others-slow-too", None),
        ("..", "", "several-commits", None),
        (".a", "", "pull", 2),
        (".b", "", "several-commits", None),
        ("", "", "no-merge", None),
    ],
)
def test_who_is_to_blame(own_runs, others, blame, pull):
    runs = branch(test="...aa")
    [found] = find_breakages(runs, "main", Options())

    def of_pull(letter):
        return replace(branch(test=letter)[0], started=found.last_unchanged + (found.began - found.last_unchanged) / 2)

    def suspect(number, letter):
        source = dict(fork=0, owner="acme", branch=f"b{number}", head="h", opened=runs[0].started)
        merge = Merge(pull=number, sha=f"m{number}", target="main", merged=found.began, **source)
        return Suspect(merge, [of_pull(letter)], list(map(of_pull, others)))

    suspects = [suspect(number, letter) for number, letter in enumerate(own_runs, 1)]
    found = replace(found, commits=[one.merge.sha for one in suspects])
    traced = blame_breakage(found, CommitRange(suspects, runs))
    assert (traced.blame, traced.pull) == (blame, pull)


def test_a_breakage_keeps_its_start_and_id_as_the_window_slides_past_it():
    runs, known = branch(test="...aaaaaaaaa.."), []
    for end in range(4, len(runs) + 1):
        window = runs[max(end - 5, 0) : end]
        settled, untraced = reconcile(known, find_breakages(window, "main", Options()), window)
        known = [*settled, *(new for new, _ in untraced)]
    assert [(one.began, one.recovered, one.blame) for one in known] == [(runs[3].started, runs[12].started, None)]


def test_a_rerun_that_passes_ends_a_breakage_and_clears_its_merge():
    runs = branch(test="...aa")
    known = find_breakages(runs, "main", Options())
    again = [replace(one, attempt=2) for one in runs[0].jobs]
    runs[3] = replace(runs[3], attempt=2, conclusion="success", jobs=again, superseded_jobs=runs[3].jobs)
    [settled], untraced = reconcile(known, find_breakages(runs, "main", Options()), runs)
    assert (settled.blame, bool(settled.recovered), untraced) == ("same-commit", True, [])
