"""What the runs around a pull request's run say about its slowdowns and failures."""

from dataclasses import replace
from datetime import timedelta

import pytest

from bot import compare, read_cause
from bot.analysis.excuses import apply_assessments
from bot.analysis.incidents import group_incidents
from bot.analysis.symptoms import assess, list_symptoms
from bot.model.symptom import StoredSymptom
from tests.builders import NOW, history, job, jobs, run, slow_names, slowed, timing_of

OUTAGE = "Error response from daemon: toomanyrequests: You have reached your pull rate limit."
ROUNDING = "FAILED tests/test_ledger.py::test_rounding - AssertionError: 10.01 != 10.0"
PARSER = "FAILED tests/test_parser.py::test_empty - IndexError: list index out of range"
NO_NEWS = "error: this pull request adds no file under changelog.d"


def pushed(author, hours_later, some, branch=None):
    """A run of the author's pull request, or with the author "main" one of the base branch."""
    place = dict(branch="main") if author == "main" else dict(event="pull_request", target="main")
    return run(
        some, -hours_later / 12, id=100 + round(10 * hours_later), author=author, **{"branch": branch or author} | place
    )


def failing(*names, **outputs):
    outputs = dict.fromkeys(names, OUTAGE) | outputs
    return [
        replace(one, conclusion="failure", cause=read_cause(outputs[one.name])) if one.name in outputs else one
        for one in jobs()
    ]


def judged(mine, *nearby, usual=None):
    own = pushed("me", 0, mine)
    report = compare(own, history(usual or jobs()), now=NOW)
    return apply_assessments(report, [assess(symptom, own, nearby) for symptom in list_symptoms(report)])


def kinds(report):
    return {one.name: group.kind for group in report.failures for one in group.jobs}


SLOW = jobs(compile=2)


@pytest.mark.parametrize(
    "nearby",
    [
        [("ann", -2, SLOW), ("bob", -1, SLOW)],
        [("ann", -1, SLOW), ("bob", 1, SLOW), ("cy", 2, jobs())],
        [("main", 5, SLOW)],
        [("ann", 1, jobs(compile=4)), ("bob", 2, SLOW)],
    ],
)
def test_a_slowdown_that_others_have_too_is_excused(nearby):
    report = judged(SLOW, *(pushed(*one) for one in nearby))
    assert not report.slowdowns and timing_of(report, "compile").reason == "slow-elsewhere"


@pytest.mark.parametrize(
    "nearby",
    [
        pytest.param([("ann", 1, SLOW)], id="one other author"),
        pytest.param([("ann", 1, SLOW), ("ann", 2, SLOW, "ann-2"), ("me", 3, SLOW, "me-2")], id="two authors"),
        pytest.param([("ann", 1, SLOW), ("cy", 2, jobs()), ("bob", 3, SLOW)], id="a usual run between"),
        pytest.param([("main", 1, jobs()), ("main", 2, SLOW)], id="main slowed later"),
        pytest.param([("ann", 1, jobs(compile=1.6)), ("bob", 2, jobs(compile=1.6))], id="slower still"),
        pytest.param([("me", -3, SLOW), ("main", -2, jobs()), ("main", 1, SLOW)], id="slow while main was not"),
        pytest.param([("ann", 1, jobs(docs=4)), ("bob", 2, jobs(docs=4))], id="another job"),
    ],
)
def test_a_slowdown_stays_the_authors(nearby):
    assert slow_names(judged(SLOW, *(pushed(*one) for one in nearby))) == {"compile"}


def test_a_slow_rerun_of_an_older_commit_excuses_it():
    old = pushed("main", -30, jobs())
    again = [replace(one, attempt=2, started=NOW) for one in SLOW]
    assert not judged(SLOW, replace(old, jobs=again, superseded_jobs=old.jobs, attempt=2)).slowdowns


def test_a_slowdown_in_another_step_excuses_nothing():
    def build(**extra):
        steps = {name: 400 + extra.get(name, 0) for name in ("Install", "Test")}
        return [job("build", seconds=sum(steps.values()), steps=steps)]

    others = [pushed(author, n, build(Install=700)) for n, author in enumerate(("ann", "bob"), 1)]
    assert judged(build(Test=700), *others, usual=build()).slowdowns
    assert not judged(build(Install=700), *others, usual=build()).slowdowns


def test_only_the_jobs_of_a_matrix_that_are_slow_for_everybody_are_excused():
    matrix = [job(f"test ({n})", seconds=600) for n in range(8)]
    theirs = slowed(matrix, 2, lambda name: name != "test (7)")
    report = judged(slowed(matrix, 2), pushed("ann", 1, theirs), pushed("bob", 2, theirs), usual=matrix)
    assert slow_names(report) == {"test (7)"}
    assert report.slowdowns[0].extra == pytest.approx(600, rel=0.05)


def test_an_outage_is_inherited_though_some_runs_get_through():
    nearby = [pushed("ann", -2, failing("docs")), pushed("cy", -1, jobs()), pushed("bob", 1, failing("lint"))]
    report = judged(failing("compile", "lint", unittests=ROUNDING), *nearby)
    assert kinds(report) == dict(unittests="new", compile="inherited", lint="inherited")
    assert not report.open_errors


def test_a_job_with_a_further_fault_is_not_excused_and_is_told_by_that_fault():
    theirs = failing(compile=ROUNDING)
    mine = failing(compile=ROUNDING, unittests=f"{ROUNDING}\n{PARSER}")
    report = judged(mine, pushed("ann", 1, theirs), pushed("bob", 2, theirs))
    assert [(group.kind, group.message) for group in report.failures] == [("new", PARSER), ("inherited", ROUNDING)]


@pytest.mark.parametrize(
    ("output", "nearby"),
    [
        pytest.param(NO_NEWS, [("ann", -2), ("bob", -1)], id="it is about the pull request"),
        pytest.param(ROUNDING, [("cy", -9), ("passes", -8), ("ann", -2), ("bob", -1)], id="it recurs"),
        pytest.param(ROUNDING, [("ann", -3), ("passes", -2), ("bob", -1)], id="the job passed between"),
        pytest.param(OUTAGE, [("ann", -30), ("bob", -20)], id="that outage was yesterday"),
    ],
)
def test_a_failure_that_others_had_stays_new(output, nearby):
    red = failing(lint=output)
    others = [pushed(author, hours, jobs() if author == "passes" else red) for author, hours in nearby]
    assert kinds(judged(red, *others)) == dict(lint="new")


def test_symptoms_form_one_incident_until_it_has_stayed_away():
    def stored(pull, hours, cleared_after=None):
        [symptom] = list_symptoms(compare(pushed("me", hours, failing("lint")), []))
        cleared = cleared_after and symptom.seen + timedelta(hours=cleared_after)
        return StoredSymptom(
            symptom=symptom, cleared=cleared, repository=1, pull=pull, author="", run=pull, attempt=1, position=0
        )

    found = [stored(1, 0, 0.5), stored(2, 1), stored(2, 2), stored(3, 8, 1), stored(4, 20)]
    second, first = group_incidents(found)
    assert (first.pulls, first.began, first.ended) == (3, found[0].symptom.seen, found[3].cleared)
    assert (second.pulls, second.ended, second.cause) == (1, None, OUTAGE)
