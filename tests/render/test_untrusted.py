"""Whatever a fork calls things, the comment keeps its shape."""

import re
import unicodedata
from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from bot import Annotation, FailureGroup, Step
from bot.config import Problem
from bot.model.finding import Source
from bot.render.comment import MAX_COMMENT_LENGTH, render_comment
from tests.builders import NOW, REPOSITORY, artifact, history, job, overview, result, run
from tests.render.page import Page

MARKUP = [
    *"`|\\*_[]()<>&$:;\"' \n\r\t\x00\u202e\ud800",
    *("```", "\n\n# ", "-->", "<!--", "</details>", "</code>", "<img src=x>", "![a](b)", "%%{init}%%", "\x1b[31m"),
    *("@victim", "#7777", "https://evil.example", "www.evil.example", "a@evil.example"),
]
TEXTS = st.builds(
    lambda pieces, times: "".join(pieces) * times,
    st.lists(st.sampled_from(MARKUP) | st.text(min_size=1, max_size=3), min_size=1, max_size=12),
    st.sampled_from([1, 1, 2, 400]),
)


def everywhere(text):
    """A view with `text` wherever a stranger can put it. Reports are made first, so that it alters no verdict."""
    error = Annotation(message="boom", path="a.c")
    usual = [job(f"test ({x}, {y})", *["old"] * 3, steps={"make": 300}) for x in "ab" for y in "cd"]
    slow = [job(one.name, error, "old", seconds=900, steps={"make": 900}) for one in usual]
    report = result(run(slow, artifacts=[artifact("a", expires=NOW)]), history(usual, 8))

    def timing(one):
        return replace(one, job=replace(one.job, name=text), family=text, values=[v + text for v in one.values])

    changes = [replace(one, family=text, value=text, step=text) for one in report.timing.changes]
    renamed = [replace(one, name=text) for one in report.run.jobs]
    failed = replace(renamed[0], unsuccessful_steps=[Step(name=text, conclusion="failure", number=2)])
    shared = dict(
        jobs=[failed, failed], example=failed, message=text, lines=[text, text], values=[text], gates=[failed]
    )
    report = replace(
        report,
        failures=[FailureGroup(kind=kind, evidence="passes", **shared) for kind in ("new", "inherited", "flaky")],
        run=replace(report.run, workflow=text + "w", jobs=renamed),
        timing=replace(report.timing, jobs=list(map(timing, report.timing.jobs)), changes=changes, added=renamed),
        errors=[replace(one, message=text, jobs=[(renamed[0], 3)], path=f"../{text}") for one in report.errors],
        fixed_errors=[text],
        artifacts=[replace(one, artifact=artifact(text, digest=f"s{text}")) for one in report.artifacts],
    )
    shown = replace(report, source=Source("branch", text, instead_of=f"b{text}"), ignored_failures=[text])
    return overview(shown, shown, running=[text], awaiting_baseline=[text], problems=[Problem(text, f"k{text}", text)])


HARMLESS = Page(render_comment(everywhere("harmless")))


@settings(max_examples=50, derandomize=True, deadline=None, database=None)
@given(TEXTS)
def test_any_text_renders_as_text_within_the_limit(text):
    body = render_comment(everywhere(text))
    page = Page(body)
    assert len(body) <= MAX_COMMENT_LENGTH
    assert (page.tags, page.prose, page.addresses) == (HARMLESS.tags, HARMLESS.prose, HARMLESS.addresses)
    assert all(address.startswith(REPOSITORY) for address in page.addresses)
    assert not re.search(r"@\w", body)
    assert {one for one in body if unicodedata.category(one) in ("Cc", "Cf", "Cs")} <= {"\n", "\u200b"}
    charts = [block for block in page.code if block.startswith("gantt\n")]
    tasks = [line for chart in charts for line in chart.splitlines() if line.startswith("›")]
    assert len(tasks) == 8
    assert all(re.fullmatch(r"› [\w .,()/+=…-]* :active, [\w :,-]+", task) for task in tasks)
