"""Reports as tools write them, and as they should not."""

import io
import json
import math
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.test_reports import archive, cases, xml_formats
from bot.test_reports.archive import read_artifact
from bot.test_reports.cases import parse_seconds
from tests.reports.files import case, failure, junit, zipped

OUTCOMES = ("skipped", "passed", "flaky", "failed")
PLAIN = junit(case("pays"), case("refunds", 2, failure()))
PLAIN_OUTCOMES = {"shop.pays": "passed", "shop.refunds": "failed"}


def read(content):
    """An archive of these files, or one file as it is."""
    content = zipped(content) if isinstance(content, dict) else content
    return read_artifact(io.BytesIO(content.encode() if isinstance(content, str) else content), "results")


def outcomes(report):
    return {name: OUTCOMES[outcome] for name, outcome in zip(report.names, report.outcomes, strict=True)}


def unread(report):
    return [(one.file, one.reason) for one in report.unread]


def go(*events):
    keys = ("Action", "Test", "Output")
    return "".join(json.dumps({"Package": "shop", **dict(zip(keys, event, strict=False))}) + "\n" for event in events)


def browser(name, inside=""):
    return f'<testsuite name="a.spec.ts" hostname="{name}">{case("pays", 1, inside, "a.spec.ts")}</testsuite>'


NUNIT_3 = """<test-run><test-suite name="Shop"><failure><message>A child failed</message></failure>
<test-case name="Pays" fullname="Shop.Pays" result="Passed" duration="0.5"/>
<test-case fullname="Shop.Refunds" result="Failed"><failure><message>Expected 1</message></failure></test-case>
<test-case fullname="Shop.Ships" result="Inconclusive"/></test-suite></test-run>"""
NUNIT_2 = """<test-results><test-suite><results><test-case name="Shop.Pays" executed="True" success="True"/>
<test-case name="Shop.Refunds" executed="True" success="False"/><test-case name="Shop.Ships" executed="False"/>
</results></test-suite></test-results>"""
XUNIT = """<assemblies><assembly><collection><test name="Shop.Pays" type="Shop" result="Pass"/>
<test name="Refunds" type="Shop" result="Fail"/><test name="Shop.Ships" type="Shop" result="Skip"/>
</collection></assembly></assemblies>"""
TRX = """<TestRun xmlns="http://microsoft.com/schemas/VisualStudio/TeamTest/2010"><Results>
<UnitTestResult testId="1" testName="Pays" outcome="Passed" duration="00:01:30.5"/>
<UnitTestResult testId="1" testName="All rows" outcome="Failed" resultType="DataDrivenTest"><InnerResults>
<UnitTestResult testId="1" testName="Refunds" outcome="Failed"/></InnerResults></UnitTestResult>
<UnitTestResult testId="1" testName="Shop.Ships" outcome="NotExecuted"/></Results><TestDefinitions>
<UnitTest id="1"><TestMethod className="Shop, Shop.Tests, Version=1.0"/></UnitTest></TestDefinitions></TestRun>"""
DOT_NET = {"Shop.Pays": "passed", "Shop.Refunds": "failed", "Shop.Ships": "skipped"}
CTRF = dict(
    results=dict(
        tool=dict(name="playwright"),
        tests=[dict(name="pays", status="passed", retries=1), dict(name="ships", suite=["a", "b"], status="pending")],
    )
)
TOOLS = {
    "surefire's retry": (junit(case("a", 1, '<flakyError message="x"/>')), {"shop.a": "flaky"}),
    "surefire's failed retries": (junit(case("a", 1, "<failure/><rerunFailure/>")), {"shop.a": "failed"}),
    "gradle's retry": (junit(case("a", 1, failure()), case("b"), case("a")), {"shop.a": "flaky", "shop.b": "passed"}),
    "namesakes": (junit(case("a"), case("a", 1, failure()), case("a")), {"shop.a": "failed"}),
    "pytest's retry": (junit(case("a"), case("a"), suite="pytest"), {"shop.a": "flaky"}),
    "pytest's failed retry": (junit(case("a"), case("a", 1, failure()), suite="pytest"), {"shop.a": "failed"}),
    "one file for each version": (
        {"1.xml": junit(case("a", 1, failure())), "2.xml": junit(case("a"))},
        {"shop.a": "failed"},
    ),
    "playwright": (
        f"<testsuites>{browser('firefox', failure())}{browser('webkit')}</testsuites>",
        {"a.spec.ts.pays [firefox]": "failed", "a.spec.ts.pays [webkit]": "passed"},
    ),
    "jest": (
        f'<testsuites><testsuite name="A">{case("it", 1, failure(), "it")}</testsuite>'
        f'<testsuite name="B">{case("it", 1, "", "it")}</testsuite></testsuites>',
        {"it [A]": "failed", "it [B]": "passed"},
    ),
    "ctest": (
        '<testsuite><testcase name="a" classname="a" status="fail"/><testcase name="b" status="disabled"/></testsuite>',
        {"a": "failed", "b": "skipped"},
    ),
    "a suite that did not load": (
        '<testsuite name="shop"><error message="no module"/></testsuite>',
        {"shop": "failed"},
    ),
    "files joined with cat": (junit(case("pays")) + junit(case("refunds", 2, failure())), PLAIN_OUTCOMES),
    "a harmless doctype": (PLAIN.replace("?>", "?><!-- a --><!DOCTYPE xml>"), PLAIN_OUTCOMES),
    "beside other files": (
        {"a.xml": PLAIN, "b.xml": "<coverage/>", "c.png": b"\x89PNG", "d.json": "[]"},
        PLAIN_OUTCOMES,
    ),
    "utf-16": (PLAIN.encode("utf-16"), PLAIN_OUTCOMES),
    "utf-16 in name only": (PLAIN.replace("utf-8", "utf-16"), PLAIN_OUTCOMES),
    "latin-1": (junit(case("é & b")).replace("utf-8", "ISO-8859-1").encode("latin-1"), {"shop.é & b": "passed"}),
    "markup after a control in CDATA": (
        junit(case("a", 1, "<system-out><![CDATA[\x1b[1m\0\x07 x <failure/>]]></system-out>")),
        {"shop.a": "passed"},
    ),
    "nunit 3": (NUNIT_3, DOT_NET),
    "nunit 2": (NUNIT_2, DOT_NET),
    "xunit.net": (XUNIT, DOT_NET),
    "trx": (TRX, DOT_NET),
    "ctrf": (json.dumps(CTRF), {"pays": "flaky", "a > b.ships": "skipped"}),
    "go's retry": (go(("run", "A"), ("fail", "A"), ("fail",), ("run", "A"), ("pass", "A")), {"shop.A": "flaky"}),
    "go's timeout": ("go: downloading x\n" + go(("run", "A"), ("fail",)), {"shop.A": "failed"}),
    "go's failed build": (go(("start",), ("fail",)), {"shop": "failed"}),
}


@pytest.mark.parametrize(("content", "expected"), TOOLS.values(), ids=TOOLS)
def test_reports_as_tools_write_them(content, expected):
    report = read(content)
    assert (outcomes(report), unread(report)) == (expected, [])


def test_times_in_any_locale():
    times = {"0,160": 0.16, "1,024.5": 1024.5, "1.024,5": 1024.5, "1\N{NO-BREAK SPACE}024,5": 1024.5, "1'024.5": 1024.5}
    times |= {"1,000,000": 1e6, "1e-3": 0.001, "250ms": 0.25, "00:01:30.5": 90.5, "1.00:00:01": 86401}
    assert {text: parse_seconds(text) for text in times} == pytest.approx(times)
    report = read(junit(*(case(f"t{text}", text) for text in ("NaN", "-1", "inf", "", "soon"))))
    assert [math.isnan(seconds) for seconds in report.seconds] == [True] * 5


@pytest.mark.parametrize(
    ("inside", "expected"),
    [
        ("<failure>\x1b[31mwrong\x1b[0m &amp; late\n   at Shop.pay(Shop.java:4)</failure>", "wrong & late"),
        ('<error message="test failure">def test():\n&gt;   pay()\nE   KeyError: tax\n</error>', "KeyError: tax"),
        (failure("refused for password=hunter2"), "refused for password=***"),
    ],
)
def test_a_message_is_short_plain_and_redacted(inside, expected):
    assert read(junit(case("a", 1, inside))).messages == {"shop.a": expected}


def test_odd_names_can_be_stored_and_stay_apart():
    names = ["a\0b", "half \ud83d", "two\nlines", "x" * 900 + "1", "x" * 900 + "2"]
    document = dict(results=dict(tool={}, tests=[dict(name=name, status="passed") for name in names]))
    stored = "\n".join(read(json.dumps(document)).names).encode()
    assert len(set(stored.split(b"\n"))) == len(names)
    assert b"\0" not in stored


BAD = {
    "entities": ("a.xml", '<!DOCTYPE x [<!ENTITY e "ha">]><testsuite><testcase name="&e;"/></testsuite>', "entities"),
    "nested": ("a.xml", "<testsuite>" * 5000, "too-deep"),
    "nested json": ("a.json", '{"reportFormat": "CTRF", "results": {"tests": ' + "[" * 200_000, "too-deep"),
    "torn json": ("a.json", json.dumps(CTRF)[:-9], "damaged"),
    "empty": ("a.xml", "", "damaged"),
    "unfinished go": ("go.json", go(("run", "A")), "damaged"),
    "above": ("../../a.xml", junit(case("outside")), "outside"),
    "absolute": ("/etc/a.xml", junit(case("outside")), "outside"),
}


@pytest.mark.parametrize(("path", "content", "reason"), BAD.values(), ids=BAD)
def test_a_bad_file_costs_only_itself(path, content, reason):
    report = read({path: content, "good.xml": PLAIN})
    assert (outcomes(report), unread(report)) == (PLAIN_OUTCOMES, [(path, reason)])


def test_a_report_that_is_cut_off_anywhere_says_so_and_passes_no_failed_test():
    for length in range(1, len(PLAIN)):
        report = read({"a.xml": PLAIN[:length]})
        assert report.unread, length
        assert outcomes(report).items() <= PLAIN_OUTCOMES.items()


@pytest.mark.parametrize(
    ("module", "limit", "reason"),
    [
        (archive, "MAX_FILE_BYTES", "too-large"),
        (archive, "MAX_UNPACKED_BYTES", "too-large"),
        (archive, "MAX_FILES", "too-many"),
        (cases, "MAX_CASES", "too-many"),
        (xml_formats, "MAX_ELEMENTS", "too-large"),
    ],
)
def test_past_a_limit_reading_stops(monkeypatch, module, limit, reason):
    monkeypatch.setattr(module, limit, 1)
    assert {one.reason for one in read({"a.xml": PLAIN, "b.xml": PLAIN}).unread} == {reason}


def test_an_archive_that_cannot_be_read_says_so():
    assert unread(read(zipped({"a.xml": PLAIN})[:60])) == [("", "damaged")]
    assert unread(read(zipped({"a.xml": PLAIN}, zipfile.ZIP_BZIP2))) == [("a.xml", "damaged")]
    assert unread(read({"video.webm": b"\x1aE"})) == [("", "no-report")]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    st.sampled_from([zipped({"a.xml": PLAIN}), *(text.encode() for text in (PLAIN, TRX, NUNIT_3, json.dumps(CTRF)))]),
    st.data(),
)
def test_no_damage_raises(content, data):
    at = data.draw(st.integers(0, len(content)))
    report = read(content[:at] + data.draw(st.binary(max_size=4)) + content[at + data.draw(st.integers(0, 4)) :])
    assert len(report.names) or report.unread
