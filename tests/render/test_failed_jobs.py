"""What the comment says about failed jobs, and about runs that prove little."""

import json
from dataclasses import replace

import pytest

from bot import Options, Step, read_cause
from bot.analysis.acceptance import accept_findings
from bot.cli.formats import as_json, for_terminal
from bot.render.comment import MAX_COMMENT_LENGTH, render_comment
from bot.render.headline import headline
from bot.render.marker import marker_of
from tests.builders import REPOSITORY, history, job, jobs, overview, result, run

CELLS = [f"test ({python}, {system})" for python in ("3.12", "3.13") for system in ("linux", "mac")]


def failed(name, output, *, inferred=False, **fields):
    cause = replace(read_cause(output), inferred=inferred)
    steps = [Step(name="Run tests", conclusion="failure", number=4)]
    return job(name, conclusion="failure", cause=cause, unsuccessful_steps=steps, **fields)


DOCS = failed("docs", "index.rst:4: error: unknown target")
PEERS = failed("peers", "FAILED t.py::test_handshake - TimeoutError: no reply on port 4001", attempt=1)
SUM = "FAILED t.py::test_sum - assert 3 == 4\n1 failed, 30 passed"


def red(*new):
    """`docs` fails on main too, and a re-run has cured `peers`."""
    rest = [job(name) for name in CELLS if name not in {one.name for one in new}]
    baseline = history([*map(job, CELLS), DOCS, job("peers")], 8)
    cured = run([job("peers", attempt=2)], 20, attempt=2, superseded_jobs=[PEERS])
    return result(run([*new, *rest, DOCS, PEERS]), baseline, others=[cured])


EVERY_KIND = red(
    failed(CELLS[2], SUM),
    failed(CELLS[3], SUM, inferred=True),
    failed("lint", "Linting\nDone"),
    failed("all-green", "Some jobs failed", seconds=3),
)


def unfolded(shown):
    return render_comment(shown).split("<details")[0]


def test_new_failures_are_unfolded_and_the_others_folded(snapshot):
    body = render_comment(overview(EVERY_KIND))
    assert body[: body.index("<details><summary><code>CI")] == snapshot


def test_the_terminal_and_the_json_say_the_same():
    shown = overview(EVERY_KIND)
    assert all(cause in for_terminal(shown) for cause in ("test_sum", "unknown target", "test_handshake"))
    found = json.loads(as_json(shown))
    assert (found["failed_new"], found["failed_inherited"], found["failed_flaky"]) == (4, 1, 1)
    assert found["runs"][0]["failures"][0] == dict(
        kind="new",
        cause=SUM.splitlines()[0],
        lines=SUM.splitlines(),
        step="Run tests",
        url=f"{REPOSITORY}/actions/runs/9500/job/1#step:4:1",
        jobs=CELLS[2:],
        inferred=CELLS[3:],
        gates=["all-green"],
        values=["3.13"],
        evidence="passes",
        cured_by_rerun=0,
    )


def test_failures_that_are_all_excused_do_not_read_as_the_authors():
    assert headline(overview(red())) == "No findings from this pull request · 1 inherited failure · 1 flaky failure"


def test_an_accepted_cause_is_no_repeated_error_but_its_jobs_have_still_failed():
    marker = marker_of(overview(EVERY_KIND, accepted=accept_findings(EVERY_KIND.findings, "ada")))
    assert (marker.state, marker.errors, marker.failed_new) == ("findings", 0, 4)


def test_a_failure_that_repeats_is_told_once():
    shown = overview(EVERY_KIND)
    assert (marker_of(shown).errors, headline(shown)) == (1, "4 new failures")
    assert render_comment(shown).count("test_sum") == 1


def test_the_authors_failures_come_before_a_slowdown_in_another_workflow():
    shown = overview(result(run(jobs(compile=9), workflow="Build")), EVERY_KIND)
    assert headline(shown) == "4 new failures · 1 slower job (+2h)"
    assert unfolded(shown).index("test_sum") < unfolded(shown).index("compile")
    assert unfolded(shown).count("**Next:**") == 2
    assert "unknown target" not in unfolded(shown) and "unknown target" in render_comment(shown)


def test_where_only_an_ignored_job_failed_it_is_named():
    shown = overview(result(run([*jobs(), failed("nightly", SUM)]), options=Options(ignore_jobs=["night*"])))
    assert headline(shown) == "No findings from this pull request · 1 ignored job failed"
    assert "Failed, but left out by `ignore.jobs`: `nightly`" in unfolded(shown)


def test_hundreds_of_different_failures_fit():
    output = "".join(f"FAILED t.py::test_NAME_{n} - {'long ' * 80}\n" for n in range(8))
    shown = overview(result(run([failed(f"job {n}", output.replace("NAME", f"n{n}")) for n in range(100)])))
    assert len(render_comment(shown)) <= MAX_COMMENT_LENGTH
    assert unfolded(shown).count("**New failure**") == 3
    assert "More findings: 97 new failures" in render_comment(shown)


@pytest.mark.parametrize("conclusion", ["failure", "startup_failure"])
def test_a_run_that_failed_without_jobs_is_never_clear(conclusion):
    broken = result(run([], conclusion=conclusion, workflow="Docs"))
    for shown in (overview(broken), overview(broken, result(run(jobs())))):
        assert marker_of(shown).state == "pending"
        assert "All clear" not in headline(shown) and "`Docs`" in unfolded(shown)


def test_an_old_baseline_gets_a_warning():
    assert "baseline is old" not in unfolded(overview(result(run(jobs()))))
    assert "(200 days)" in unfolded(overview(result(run(jobs()), history(jobs(), newest=400))))


def test_a_muted_report_says_so_and_details_are_linked():
    shown = overview(result(run(jobs())), muted=True, muted_by="ada", details_url="https://ci.example/pulls/1")
    assert "muted by `ada` and may be out of date" in unfolded(shown)
    assert "[details](https://ci.example/pulls/1)" in render_comment(shown)
