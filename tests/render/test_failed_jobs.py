"""What the comment says about failed jobs, and about runs that prove little."""

import json
from dataclasses import replace

import pytest

from bot import Step, read_cause
from bot.analysis.acceptance import accept_findings, apply_accepted
from bot.cli.terminal.formats import for_terminal
from bot.cli.terminal.json_report import as_json
from bot.render.comment import MAX_COMMENT_LENGTH, render_comment
from bot.render.verdict import headline, marker_of
from tests.builders import REPOSITORY, history, job, jobs, run, section, view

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
    return section(run([*new, *rest, DOCS, PEERS]), baseline, others=[cured])


EVERY_KIND = red(
    failed(CELLS[2], SUM),
    failed(CELLS[3], SUM, inferred=True),
    failed("lint", "Linting\nDone"),
    failed("all-green", "Some jobs failed", seconds=3),
)


def unfolded(shown):
    return render_comment(shown).split("<details")[0]


def test_new_failures_are_unfolded_and_the_others_folded(snapshot):
    body = render_comment(view(EVERY_KIND))
    assert body[: body.index("<details><summary>2 jobs in detail")] == snapshot


def test_the_terminal_and_the_json_say_the_same():
    shown = view(EVERY_KIND)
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
    assert headline(view(red())) == "No findings or new failures · 2 jobs failed: 1 inherited and 1 flaky"


def test_an_accepted_cause_is_folded_but_its_jobs_still_count():
    report = apply_accepted(EVERY_KIND.report, accept_findings(EVERY_KIND.report, "ada"))
    shown = view(replace(EVERY_KIND, report=report))
    assert (marker_of(shown).errors, marker_of(shown).failed_new) == (0, 4)
    assert "30 passed" not in unfolded(shown) and "30 passed" in render_comment(shown)


def test_hundreds_of_different_failures_fit():
    output = "".join(f"FAILED t.py::test_NAME_{n} - {'long ' * 80}\n" for n in range(8))
    shown = view(section(run([failed(f"job {n}", output.replace("NAME", f"n{n}")) for n in range(100)])))
    assert len(render_comment(shown)) <= MAX_COMMENT_LENGTH
    assert unfolded(shown).count("**New failure**") == 3
    assert "97 more new failures" in render_comment(shown)


@pytest.mark.parametrize("conclusion", ["failure", "startup_failure"])
def test_a_run_that_failed_without_jobs_is_never_clear(conclusion):
    broken = section(run([], conclusion=conclusion, workflow="Docs"))
    for shown in (view(broken), view(broken, section(run(jobs())))):
        assert marker_of(shown).state == "pending"
        assert "All clear" not in headline(shown) and "`Docs`" in unfolded(shown)


def test_an_old_baseline_gets_a_warning():
    assert "baseline is old" not in unfolded(view(section(run(jobs()))))
    assert "(200 days)" in unfolded(view(section(run(jobs()), history(jobs(), newest=400))))


def test_a_muted_report_says_so_and_details_are_linked():
    shown = view(section(run(jobs())), muted=True, details_url="https://ci.example/pulls/1")
    assert "muted and may be out of date" in unfolded(shown)
    assert "[details](https://ci.example/pulls/1)" in render_comment(shown)
