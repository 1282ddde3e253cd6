"""Builders of test reports, and of the artifacts and jobs that bring them."""

import io
import zipfile
from dataclasses import replace
from xml.sax.saxutils import quoteattr

from tests.standin.world import Artifact, Job

USUAL = {f"test_{area}_{verb}": 6 for area in ("bill", "order", "stock") for verb in ("adds", "lists", "sums")}
USUAL["test_import"] = 300
WRONG_SUM = "assert 10.01 == 10.0"


def case(name, seconds=1, inside="", owner="shop"):
    return f'<testcase classname="{owner}" name={quoteattr(name)} time="{seconds}">{inside}</testcase>'


def failure(message=WRONG_SUM):
    return f"<failure message={quoteattr(message)}>shop.py:41: AssertionError</failure>"


def junit(*cases, suite="shop"):
    body = f'<testsuites><testsuite name="{suite}">{"".join(cases)}</testsuite></testsuites>'
    return f'<?xml version="1.0" encoding="utf-8"?>{body}'


def zipped(files, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for path, content in files.items():
            archive.writestr(path, content)
    return buffer.getvalue()


def upload(name, text, **fields):
    content = zipped({"junit.xml": text})
    return Artifact(name, len(content), content=content, **fields)


def suite(failing=(), *, job="unit", tests=USUAL, factor=1, output="Some tests did not pass.", **seconds):
    """The job and the artifact of one run of the tests. `failing` has names, or a message for each."""
    failing = failing if isinstance(failing, dict) else dict.fromkeys(failing, WRONG_SUM)
    took = {name: usual * factor for name, usual in (tests | seconds).items()}
    cases = (case(name, f"{it:.3f}", failure(failing[name]) if name in failing else "") for name, it in took.items())
    ran = Job(job, sum(took.values()) + 20)
    if failing:
        ran = replace(ran, conclusion="failure", errors=["Process completed with exit code 1."], output=output)
    return dict(jobs=[ran], artifacts=[upload(f"junit-{job}", junit(*cases))])


def together(*suites):
    return {key: [item for one in suites for item in one[key]] for key in ("jobs", "artifacts")}


def rerun(run, again):
    run.rerun(again["jobs"])
    run.artifacts += [replace(artifact, created=run.attempts[-1].finished) for artifact in again["artifacts"]]
    return run
