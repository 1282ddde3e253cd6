"""“All clear” means that everything was judged and nothing is left."""

from dataclasses import replace
from datetime import timedelta

import pytest

from bot import Annotation, Cause, Options
from bot.analysis.acceptance import accept_findings
from bot.analysis.artifacts import find_unmet_requirements
from bot.analysis.overview import next_expiry, opens_comment, with_findings
from bot.cli.formats import for_terminal
from bot.model.finding import Source
from bot.model.result import Caveats
from bot.render.comment import render_comment
from bot.render.marker import marker_of
from tests.builders import EARLIER, MB, NOW, artifact, history, job, jobs, overview, result, run

DAY = timedelta(days=1)
BUILT = [artifact("wheel"), artifact("manual", 5)]
BASELINE = history(jobs(), artifacts=BUILT)
LICENCE = "a dependency is under the GPL"


def unfolded(shown):
    return render_comment(shown).split("<details")[0]


def uploading(*artifacts, baseline=BASELINE, **more):
    return overview(result(run(jobs(), artifacts=artifacts), baseline, **more))


def erring(*names, errors=(LICENCE,)):
    return [job(one.name, *errors, seconds=one.seconds) if one.name in names else one for one in jobs()]


def workflows(*showing, earlier=""):
    """Three small workflows. Those named show the error once: on the head, or on the push before."""

    def one(id, name):
        def push(shows, age):
            return run([job("build", *[LICENCE] * shows)], age, id=id + age, workflow=name, workflow_id=id)

        baseline = history([job("build")], 8, newest=2, workflow_id=id)
        return result(push(name in showing, 0), baseline, earlier=[push(name in earlier, 1)])

    return overview(*(one(10 * id, name) for id, name in enumerate("ABC", 1)))


def test_all_is_clear_when_all_was_judged():
    assert "All clear" in unfolded(uploading(*BUILT))


def test_a_collapse_opens_a_comment():
    shown = uploading(replace(BUILT[0], size=200), BUILT[1])
    assert opens_comment(shown) and "**Shrunk artifact:** `wheel` (200 B, usually 40.0 MB)" in unfolded(shown)


@pytest.mark.parametrize(
    ("name", "megabytes", "words"),
    [
        ("workspace", 3072, "`workspace` (3.0 GB) · keeping 3.0 GB more for 90 days costs $2.16 a run"),
        ("wheel", 1064, "keeping 1.0 GB more for 90 days costs $0.72 a run"),
    ],
)
def test_new_and_grown_artifacts_come_with_their_storage_cost(name, megabytes, words):
    made = artifact(name, megabytes, created=NOW, expires=NOW + 90 * DAY)
    shown = uploading(made, *(one for one in BUILT if one.name != name))
    assert opens_comment(shown) and words in unfolded(shown)


@pytest.mark.parametrize(
    ("made", "words"), [([], "absent, usually 40.0 MB"), ([artifact("wheel", 120)], "120 MB, usually 40.0 MB")]
)
def test_a_finding_that_others_come_to_share_is_not_all_clear(made, words):
    made = [*made, BUILT[1]]
    shown = uploading(*made, others=history(jobs(), 2, artifacts=made), earlier=[run(jobs(), 4, artifacts=made)])
    assert (marker_of(shown).artifacts, "All clear" in unfolded(shown)) == (0, False)
    assert f"other pull requests now have the same: `wheel` ({words})" in unfolded(shown)


@pytest.mark.parametrize(
    ("made", "baseline", "words"),
    [
        (BUILT, BASELINE[-3:], "fewer than 5 earlier copies from successful runs: `manual`"),
        (BUILT[:1], [replace(BASELINE[0], artifacts=BUILT[:1]), *BASELINE[1:]], "`manual` (absent, but in 19 of 20"),
    ],
)
def test_an_artifact_without_a_verdict_is_named(made, baseline, words):
    unlisted = [replace(past, incomplete=["artifacts"], artifacts=()) for past in BASELINE[: -len(baseline)]]
    shown = uploading(*made, baseline=[*unlisted, *baseline])
    assert words in unfolded(shown) and "All clear" not in unfolded(shown) and not opens_comment(shown)


def test_the_expiry_of_the_baselines_copy_is_not_this_runs():
    kept = [BUILT[0], replace(BUILT[1], expires=NOW + DAY)]
    shown = uploading(
        BUILT[0], baseline=[replace(BASELINE[0], artifacts=BUILT[:1]), *history(jobs(), 19, artifacts=kept)]
    )
    assert next_expiry(shown, NOW) is None and not with_findings(shown, {}, NOW + 2 * DAY).findings


def test_a_deleted_artifact_does_not_expire():
    comment = render_comment(uploading(replace(BUILT[0], deleted=True), BUILT[1]))
    assert "| deleted |" in comment and "expires" not in comment


def test_identical_uploads_are_pointed_out():
    shown = uploading(replace(BUILT[0], digest="sha256:aa"), BUILT[1], artifact("dist", digest="sha256:aa"))
    assert "is identical to `dist`" in unfolded(shown)


def test_an_oversized_artifact_shows_its_limit_and_returns_once_it_outgrows_its_acceptance():
    def sized(megabytes):
        return result(
            run(jobs(), artifacts=[artifact("app", megabytes)]), [], options=Options(max_artifact_sizes=[("app", MB)])
        )

    assert "`app` (2.0 MB, at most 1.0 MB allowed)" in unfolded(overview(sized(2)))
    accepted = accept_findings(overview(sized(2)).findings, "ada")
    assert [marker_of(overview(sized(size), accepted=accepted)).artifacts for size in (2.2, 3)] == [0, 1]


@pytest.mark.parametrize(
    ("other", "running", "state", "words"),
    [
        (run(artifacts=[artifact("wheel-mac")]), False, "clear", "All clear"),
        (run(), False, "findings", "`wheel*` (required by the settings)"),
        (run(), True, "pending", "a workflow is still running: `wheel*`"),
        (run(conclusion="failure"), False, "clear", "a run did not succeed: `wheel*`"),
        (run(incomplete=["artifacts"]), False, "clear", "listing may be incomplete: `wheel*`"),
    ],
)
def test_a_required_artifact_may_come_from_any_workflow(other, running, state, words):
    unmet = find_unmet_requirements(["wheel*"], [run(jobs()), other], running=running)
    shown = with_findings(replace(overview(result(run(jobs()))), caveats=Caveats(required_artifacts=unmet)), {}, NOW)
    assert marker_of(shown).state == state and words in unfolded(shown)
    assert ("All clear" in unfolded(shown)) == (not unmet)


def test_an_artifact_that_is_both_usual_and_required_counts_once():
    caveats = Caveats(required_artifacts=find_unmet_requirements(["wheel*"], [run()]))
    assert marker_of(with_findings(replace(uploading(BUILT[1]), caveats=caveats), {}, NOW)).artifacts == 1


@pytest.mark.parametrize("show", [unfolded, for_terminal])
def test_whoever_asks_sees_how_the_artifacts_differ(show):
    release = run(jobs(), 9, artifacts=[artifact("wheel", 9), artifact("installer", 20), BUILT[1]])
    compared = result(run(jobs(), artifacts=[*BUILT, artifact("sdist", 1)]), [release], Source("branch", "v2.1.0"))
    assert [line for line in show(overview(compared, asked=True)).splitlines() if "MB |" in line] == [
        "| `installer` | 20.0 MB |  | gone |",
        "| `sdist` |  | 1.0 MB | new |",
        "| `wheel` | 9.0 MB | 40.0 MB | 31.0 MB larger |",
    ]


def test_a_long_list_is_whole_in_the_reply_and_in_the_terminal():
    names = [f"part-{chr(97 + n % 26)}{chr(97 + n // 26)}" for n in range(40)]
    now = run(erring("lint", errors=[f"no {name}" for name in names[:9]]), artifacts=list(map(artifact, names)))
    shown = overview(result(now, [run(jobs(), 9)]), asked=True)
    for text in (render_comment(shown), for_terminal(shown)):
        assert all(f"`{words}`" in text for words in (*names, *(f"no {name}" for name in names[:9])))


def test_one_error_in_several_workflows_is_repeated_and_told_once():
    shown = workflows("A", "B", "C")
    assert (marker_of(shown).errors, opens_comment(shown), render_comment(shown).count(LICENCE)) == (1, True, 1)
    assert all(words in unfolded(shown) for words in ("in 3 jobs", "`A`", "`B`", "`C`"))


@pytest.mark.parametrize(("earlier", "errors"), [("AB", 1), ("BC", 1), ("A", 0), ("B", 0)])
def test_it_stays_open_while_one_workflow_shows_it(earlier, errors):
    assert marker_of(workflows("A", earlier=earlier)).errors == errors


def test_a_single_error_opens_no_comment_but_is_not_all_clear():
    shown = overview(result(run(erring("lint"))))
    assert not opens_comment(shown) and "No findings, but 1 single error" in unfolded(shown)
    assert LICENCE in unfolded(replace(shown, asked=True))


def test_an_error_that_spreads_shows_both_counts():
    everywhere = erring("lint", "compile", "unittests", "docs", errors=[LICENCE] * 9)
    text = unfolded(overview(result(run(everywhere), history(erring("lint")))))
    assert "**Error that has spread**, 36 times in 4 jobs" in text and "once without this change" in text


@pytest.mark.parametrize("from_log", [False, True])
@pytest.mark.parametrize("skipped_before", [0, 1])
def test_a_reported_error_whose_jobs_were_skipped_is_not_dropped_in_silence(from_log, skipped_before):
    line, names = f"error: {LICENCE}", ("lint", "docs")
    cause = Cause(lines=[line], faults={"licence": line})
    ending = dict(conclusion="failure", cause=cause) if from_log else dict(annotations=[Annotation(message=line)])
    broken, skipped = (
        [replace(one, **how) if one.name in names else one for one in jobs()]
        for how in (ending, dict(conclusion="skipped"))
    )
    earlier = [run(broken, 0.8, id=1, sha=EARLIER), *[run(skipped, 0.4, id=2)] * skipped_before]
    text = unfolded(overview(result(run(skipped), earlier=earlier)))
    assert "not known to be fixed" in text and LICENCE in text and "All clear" not in text
    assert f"Fixed: `{line}`" in unfolded(overview(result(run(jobs()), earlier=earlier)))


def test_errors_from_under_the_cap_are_no_finding_but_are_named():
    backlog = [Annotation(message=f"key {n} appears twice", path=f"site{n:02}.yml") for n in range(30)]
    shown = overview(result(run(erring("lint", errors=backlog[1:11])), history(erring("lint", errors=backlog[:10]))))
    assert marker_of(shown).errors == 0 and "All clear" not in unfolded(shown)
    assert "may hide it in the baseline: `key 10 appears twice`" in unfolded(shown)


def test_a_runners_workspace_folder_makes_no_other_error():
    def built(root):
        return erring("lint", "compile", errors=[f"cannot resolve {root}/engine/engine/vendor/glyphs.h"])

    compared = result(run(built("/home/runner/work")), history(built("/opt/actions-runner/_work")))
    assert [error.origin for error in compared.errors] == ["inherited"]
