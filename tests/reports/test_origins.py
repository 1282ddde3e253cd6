"""Which job uploaded a report."""

from datetime import timedelta

import pytest

from bot.test_reports.origins import find_origin
from tests.builders import NOW, artifact, job, run


def uploader(name, at, *jobs, has_failures=False):
    uploaded = artifact(name, created=NOW + timedelta(seconds=at))
    return find_origin(uploaded, run(jobs), has_failures=has_failures).job


def ran(name, seconds=300, **fields):
    return job(name, seconds=seconds, started=NOW, **fields)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("junit-3.1-1-2", "test (3.1, 1, 2)"), ("junit-3.1-2-1", "test (3.1, 2, 1)"), ("JUnit 3.11", "test (3.11, 1, 2)")],
)
def test_matrix_values_in_its_name_decide(name, expected):
    assert uploader(name, 295, ran("test (3.1, 1, 2)"), ran("test (3.1, 2, 1)"), ran("test (3.11, 1, 2)")) == expected


def test_a_job_that_had_ended_uploaded_nothing():
    failed = ran("build linux", 100, conclusion="failure")
    assert uploader("junit-linux", 295, failed, ran("check"), ran("docs", 900), has_failures=True) == "check"


def test_a_tie_names_no_job():
    assert uploader("junit", 295, ran("a"), ran("b")) == ""
