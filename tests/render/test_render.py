import re
from dataclasses import replace
from datetime import timedelta

import pytest

from bot import Annotation, compare
from bot.analysis.acceptance import accept_findings
from bot.analysis.overview import opens_comment, to_result
from bot.config import Problem
from bot.model.finding import Source
from bot.render.comment import MAX_COMMENT_LENGTH, render_comment
from bot.render.marker import Marker, marker_of
from tests.builders import (
    EARLIER,
    HEAD,
    MAIN,
    NOW,
    REPOSITORY,
    artifact,
    history,
    job,
    jobs,
    overview,
    recorded_jobs,
    result,
    run,
)
from tests.render.page import Page

CLEAR = result(run(jobs()))
SLOW = result(run(jobs(compile=2)))
STALE = result(run(jobs(compile=2), sha=EARLIER, workflow="Docs"))
CANCELLED = result(run(jobs(), conclusion="cancelled", workflow="Docs"))
YOUNG = result(run(jobs(), workflow="Docs"), history(jobs(), 3))
FAILED = result(run([*jobs()[1:], job("lint", conclusion="failure")]))


def unfolded(shown):
    return render_comment(shown).split("<details")[0]


def headline(shown):
    return render_comment(shown).splitlines()[1].removeprefix("### ")


def test_comment_with_every_kind_of_finding(snapshot):
    def build(install):
        steps = {"Install dependencies": install, "Compile": 600}
        return job("build", seconds=600 + install, steps=steps, labels=["ubuntu-latest"])

    failure = Annotation(message="expected 3, got 2", title="test_total", path="tests/test cart.py", line=41)
    old = job("lint", *["deprecated API"] * 3)
    baseline = history([build(60), old, job("unit (3.11)"), job("unit (3.12)")], 8)
    failing = [job(f"unit ({python})", failure, conclusion="failure") for python in ("3.11", "3.12")]
    made = [artifact("wheel", digest="sha256:" + "ab" * 32, expires=NOW)]
    shown = overview(
        result(run([build(700), old, *failing], artifacts=made), baseline),
        prices={"Ubuntu-Latest": 0.006},
        problems=[Problem(".github/ci-compare.yml", "coment", "Did you mean comment?")],
    )
    assert render_comment(shown) == snapshot


def test_comment_after_a_push(snapshot):
    stale = result(run([job("docs", seconds=900)], sha=EARLIER, workflow="Docs"), history([job("docs")], 8))
    assert render_comment(overview(stale, running=["CI"])) == snapshot


def test_reply_against_one_run(snapshot):
    asked = result(run(jobs(compile=2)), history(jobs(), 1), Source("commit", EARLIER))
    assert render_comment(overview(asked, asked=True, reply_to=77, running=["Docs"])) == snapshot


@pytest.mark.parametrize(
    ("shown", "state", "title", "note"),
    [
        (overview(CLEAR), "clear", "All clear: no slowdowns or new repeated errors", "4 of 4 jobs compared"),
        (overview(), "pending", "No result for `4f2c9e1` yet", ""),
        (overview(STALE), "pending", "No result for `4f2c9e1` yet", "Had findings"),
        (overview(CANCELLED), "pending", "No result for `4f2c9e1` yet", "was cancelled"),
        (overview(awaiting_baseline=["CI"]), "pending", "No result for `4f2c9e1` yet", "Waiting for its baseline"),
        (overview(YOUNG), "no-baseline", "Too little history for a verdict", "0 of 4 jobs compared"),
        (overview(result(run(jobs()), [])), "no-baseline", "Too little history for a verdict", "no run of `main`"),
        (overview(CLEAR, running=["Docs"]), "clear", "No findings so far", "Still running: `Docs`"),
        (overview(FAILED), "findings", "1 new failure", "3 of 4 jobs compared"),
        (overview(CLEAR, STALE), "pending", "No findings so far", "has not reported on this commit yet: [`Docs`]"),
    ],
)
def test_state_and_headline(shown, state, title, note):
    failed = title.count("1 new failure")
    assert Marker.read(render_comment(shown)) == marker_of(shown) == Marker(HEAD, state, failed_new=failed)
    assert headline(shown) == title
    assert note in render_comment(shown)


@pytest.mark.parametrize(
    ("other", "note"),
    [
        (result(run(jobs(), sha=EARLIER, workflow="Docs")), "From an earlier commit, and not counted"),
        (CANCELLED, "was cancelled"),
        (YOUNG, "Too little history"),
        (result(run([*jobs(), job("brand new")])), "Without enough history of their own: [`brand new`]"),
        (result(run(jobs(), incomplete=["artifacts", "annotations"])), "the annotations and artifacts of"),
    ],
)
def test_missing_data_is_never_all_clear(other, note):
    assert headline(overview(CLEAR, other)) == "No findings in what could be compared"
    assert note in unfolded(overview(CLEAR, other))


def test_a_run_whose_jobs_could_not_be_read_is_no_result():
    assert marker_of(overview(result(run(incomplete=["jobs"])))).state == "pending"


def test_a_workflow_that_waits_for_its_baseline_keeps_the_commit_pending():
    assert marker_of(overview(CLEAR, awaiting_baseline=["Docs"])).state == "pending"


def test_counts_cover_the_heads_workflows_and_each_error_once():
    noisy = [result(run([*jobs(compile=2), job("x", *["boom"] * 3)], workflow=name)) for name in "AB"]
    assert marker_of(overview(*noisy, STALE, reply_to=7)) == Marker(HEAD, "findings", 2, 1, 0, 7)


def test_order_of_workflows_changes_nothing():
    assert render_comment(overview(SLOW, YOUNG, STALE)) == render_comment(overview(STALE, YOUNG, SLOW))


def test_an_artifact_that_expires_after_the_comparison_is_counted_and_named_but_opens_no_comment():
    stored = to_result(compare(run(jobs(), artifacts=[artifact("wheel", expires=NOW)]), history(jobs())), MAIN)
    shown = overview(stored)
    assert not stored.findings and not opens_comment(shown)
    assert (marker_of(shown), headline(shown)) == (Marker(HEAD, "findings", artifacts=1), "1 expired artifact")
    assert "wheel" in unfolded(shown)


def test_failed_jobs_get_a_deadline():
    made = [artifact("wheel", expires=NOW + timedelta(days=1))]
    assert "before 13 Dec 2026, 15:00 UTC" in unfolded(overview(result(replace(FAILED.run, artifacts=made))))


def test_missing_and_grown_artifacts_are_named():
    baseline = history(jobs(), artifacts=[artifact("wheel"), artifact("manual", 5)])
    text = unfolded(overview(result(run(jobs(), artifacts=[artifact("wheel", 120)]), baseline)))
    assert "**Missing artifact:** `manual` (usually 5.0 MB)" in text
    assert "**Grown artifact:** `wheel` (120 MB, usually 40.0 MB)" in text


def test_accepted_findings_name_who_accepted_them():
    shown = overview(SLOW, accepted=accept_findings(SLOW.findings, "ada"))
    assert (marker_of(shown).state, headline(shown)) == ("clear", "No open findings")
    assert "Accepted by `ada`: 1 slower job (+15m 2s)" in unfolded(shown)


def test_only_the_head_fixes_errors():
    before = [run([*jobs()[1:], job("lint", *["boom"] * 3)], age=1)]
    assert "Fixed: `boom`" in unfolded(overview(result(run(jobs()), earlier=before)))
    assert "boom" not in render_comment(overview(result(run(jobs(), sha=EARLIER), earlier=before)))


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (Source("branch", "main", instead_of="topic"), "2026, since topic has too few"),
        (Source("queue", "main"), "against 8 runs of main and its merge queue from 8 Dec to 12 Dec 2026"),
        (Source("pulls", "main"), "against 8 other pull requests into main from"),
        (Source("pull", "12"), "against 8 runs of pull request #12 from"),
        (Source("run", "9499"), "against run 9499 from"),
    ],
)
def test_baselines_source_is_named(source, words):
    runs = history(jobs(), 8)
    baseline, others = ([], runs) if source.kind == "pulls" else (runs, [])
    text = render_comment(overview(result(run(jobs()), baseline, source, others=others)))
    assert words in re.sub(r"[`[]|\]\(.*?\)", "", text)


def test_job_summary_has_no_command_hints():
    assert "/ci-compare accept" in render_comment(overview(SLOW))
    assert "/ci-compare" not in render_comment(overview(SLOW, command_hints=False))


def test_reply_shows_figures_without_a_baseline_or_on_an_earlier_commit():
    assert "| Longest jobs | Now |" in unfolded(overview(result(run(jobs()), []), asked=True))
    text = unfolded(overview(STALE, asked=True, running=["Docs"]))
    assert "earlier commit `b7d03aa`" in text and "compile" in text and "Still running" in text


def test_real_matrix_is_one_row_with_a_folded_grid():
    shown = overview(result(run(recorded_jobs("cuda-7565")), history(recorded_jobs("cuda-7447"))))
    assert unfolded(shown).count("test_and_publish_artifact") == 1
    assert ", all 30 jobs |" in unfolded(shown)
    assert "| `test_and_publish_artifact` | `11.8.0` | `12.4.1` | `12.6.3` |" in render_comment(shown)
    assert render_comment(shown).index("| `3.9` |") < render_comment(shown).index("| `3.10` |")
    assert "`test_and_publish_artifact (…, 3.11, 12.4.1, clang)`" in render_comment(shown)


def test_timeline_follows_the_jobs_that_waited_for_each_other():
    start = run().started
    staged = [
        job("build", seconds=600, started=start),
        job("lint", seconds=60, started=start),
        job("test", seconds=900, queued=300, started=start + timedelta(seconds=901)),
    ]
    chart = render_comment(overview(result(run(staged), []))).split("section Decisive\n")[1].split("section")[0]
    assert [line.split(" :")[0] for line in chart.splitlines()] == ["› build", "queued", "› test"]


@pytest.mark.parametrize("path", ["../../../../evil/repo/x", "/etc/passwd", "a\\..\\..\\b"])
def test_a_file_link_stays_in_the_repository(path):
    shown = overview(result(run([job("x", *[Annotation(message="boom", path=path)] * 3)])))
    assert all(address.startswith(f"{REPOSITORY}/actions/") for address in Page(render_comment(shown)).addresses)


def crowded(size, workflow="CI"):
    usual = [job(f"suite-{chr(97 + n % 26)}{chr(97 + n // 26)} {'x' * 80}", seconds=600) for n in range(size)]
    broken = [job(one.name, *[f"{one.name}: {'no such thing ' * 20}"] * 3, seconds=1500) for one in usual]
    return result(run(broken, workflow=workflow), history(usual, 8))


@pytest.mark.parametrize(("workflows", "size"), [(1, 600), (30, 10), (300, 1)])
def test_huge_report_fits_the_limit_and_its_top_fits_a_screen(workflows, size):
    shown = overview(*(crowded(size, f"Workflow {n}") for n in range(workflows)))
    body = render_comment(shown)
    assert marker_of(shown).slow == workflows * size
    assert len(body) <= MAX_COMMENT_LENGTH
    assert "left out to fit GitHub's size limit" in body
    assert body.count("<details") == body.count("</details>")
    assert len([line for line in body.split("<details")[0].splitlines() if line]) <= 20


def test_evidence_is_shed_before_findings():
    body = render_comment(overview(crowded(130)))
    assert body.count("**New error**") == 130
    assert "some detail was left out" in body


def test_added_work_that_only_lengthens_the_wait_says_so():
    parts = [job(name, seconds=600) for name in ("unit", "browser", "database", "upgrade")]
    merged = result(
        run([job("lint", seconds=60), job("all", seconds=2400)]), history([job("lint", seconds=60), *parts])
    )
    assert re.fullmatch(r"1 added job \(\+(29|30)m.* to the wait\)", headline(overview(merged)))


def test_added_work_is_a_finding_and_can_be_accepted():
    added = result(run([*jobs(), job("soak", seconds=5400)]))
    assert (marker_of(overview(added)).state, marker_of(overview(added)).added) == ("findings", 1)
    assert headline(overview(added)) == "1 added job (+1h 30m)"
    assert "`soak`" in unfolded(overview(added))
    accepted = overview(added, accepted=accept_findings(added.findings, "ada"))
    assert marker_of(accepted) == Marker(HEAD, "clear")
    assert "Accepted by `ada`: 1 added job" in unfolded(accepted)


def test_jobs_that_no_longer_run_are_never_only_in_a_fold():
    fewer = result(run(jobs()[:-1], workflow="Docs"))
    assert headline(overview(fewer)) == "No findings, but some jobs no longer run"
    assert all(
        unfolded(shown).count("**No longer run:** `docs`") == 1 for shown in (overview(fewer), overview(fewer, SLOW))
    )
