"""Shapes that real replies have."""

from datetime import UTC, datetime, timedelta

import pytest

from bot import Annotation
from bot.github import annotations
from bot.github.artifacts import ListedArtifact, latest_by_name
from bot.github.jobs import ListedJob, of_attempt
from bot.github.rate_limit import parse_rate_limit
from bot.github.runs import WorkflowRun


def at(minute):
    return f"2026-01-01T10:{minute:02}:00Z"


def listed(id=1, **facts):
    usual = dict(name="build", status="completed", conclusion="success", started_at=at(1), completed_at=at(3))
    return ListedJob(id=id, **usual | facts)


def test_times_that_run_backwards_or_are_missing():
    skipped = listed(conclusion="skipped", created_at=at(5), started_at=at(4), completed_at=at(3)).job()
    assert (skipped.seconds, skipped.queued) == (0, 0)
    assert not listed(started_at=None).job().succeeded


def test_steps_in_any_zone_and_with_one_name():
    step = dict(name="Run", started_at="2026-01-01T02:01:00.000-08:00", completed_at=at(2))
    assert listed(steps=[step, step, dict(name="Never ran")]).job().steps == {"Run": 120, "Never ran": 0}


def test_copies_lead_to_their_originals_even_when_names_collide():
    twins = [listed(1), listed(2)]
    failed = listed(3, name="test", conclusion="failure")
    second = [
        listed(4, run_attempt=2),
        listed(5, run_attempt=2),
        listed(6, run_attempt=2, name="test", started_at=at(2)),
    ]
    third = [job.model_copy(update=dict(id=job.id + 3, run_attempt=3)) for job in second]
    everything = [*third, *second, failed, *twins]
    assert [job.id for job in of_attempt(everything, 3)] == [1, 2, 6]
    assert [job.id for job in of_attempt(everything, 1)] == [3, 1, 2]


def test_annotations_in_both_spellings():
    rest = dict(annotation_level="failure", path="a.py", start_line=3, title=None, message="boom")
    graph = dict(annotationLevel="FAILURE", path="a.py", location={"start": {"line": 3}}, message="boom")
    for spelling in (rest, graph):
        assert annotations.ListedAnnotation(**spelling).annotation() == Annotation(message="boom", path="a.py", line=3)
    assert annotations.ListedAnnotation(**rest | dict(path=".github")).annotation() == Annotation(message="boom")


@pytest.mark.parametrize(("limit", "cut"), [(3, True), (4, False)])
def test_past_the_limit_every_job_keeps_its_first_errors(monkeypatch, limit, cut):
    monkeypatch.setattr(annotations, "MAX_ANNOTATIONS", limit)
    error, warning = Annotation(message="e"), Annotation(message="w", level="warning")
    kept, errors_left_out = annotations.within_limits({1: [error] * 3, 2: [warning, error]})
    assert kept == {1: [error] * (limit - 1), 2: [error]} and errors_left_out is cut


def test_the_latest_upload_of_a_name_counts():
    now = datetime(2026, 1, 1, tzinfo=UTC)
    uploads = [
        ListedArtifact(id=id, name="wheel", size_in_bytes=id, expired=True, created_at=now - timedelta(hours=id))
        for id in (2, 9)
    ]
    [wheel] = latest_by_name(uploads, now)
    assert (wheel.size, wheel.digest, wheel.expires) == (2, None, now)


def test_a_run_name_is_not_taken_for_the_workflows():
    repository = dict(id=1, full_name="acme/engine")
    facts = dict(id=1, workflow_id=2, html_url="", event="push", head_sha="a", created_at=at(1), updated_at=at(2))
    run = WorkflowRun(**facts, repository=repository, name="By me", display_title="By me", path="a/ci.yml@main")
    assert (run.summary().run.workflow, run.summary("CI").run.workflow) == ("ci.yml", "CI")


def test_rate_limits_are_told_from_refusals():
    assert parse_rate_limit(403, {"x-ratelimit-remaining": "9"}, "issue is locked") is None
    assert parse_rate_limit(429, {"retry-after": "7"}, "").seconds == 7
    spent = parse_rate_limit(403, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "4102444800"}, "")
    assert spent.seconds > 10**9 and not spent.secondary
    vague = parse_rate_limit(403, {}, "You have exceeded a secondary rate limit")
    assert (vague.seconds, vague.stated) == (60, False)
