"""JUnit, NUnit, xUnit.net and TRX reports. They are read as a stream of tags, so no tree is ever in memory."""

import re
from collections.abc import Iterable, Mapping
from math import nan
from typing import ClassVar

from lxml import etree

from bot.test_reports.cases import MAX_CASES, MAX_DETAIL, Cases, Suite, Unreadable, parse_seconds, qualify
from bot.test_reports.report import FAILED, FLAKY, PASSED, SKIPPED

MAX_DEPTH, MAX_ELEMENTS = 100, 10_000_000
MAX_UNBROKEN_BYTES = 32 * 2**20  # of one tag, comment or CDATA section, which the parser has to hold whole

Attributes = Mapping[str, str]

_PROLOG = re.compile(
    r"""(?:\s++|<\?.*?\?>|<!--.*?-->|<!DOCTYPE(?:[^\[>"']|"[^"]*+"|'[^']*+')*+>)*+"""
    r"(?=<(?:[\w.-]+:)?(?P<root>[\w.-]+)|(?P<entities><!DOCTYPE))",
    re.DOTALL,
)
# XML forbids these, but tools copy them from a test's output. The parser would lose its place in a CDATA section.
_CONTROLS = bytes(set(range(32)) - set(b"\t\n\r"))
_LOST_ITS_PLACE = ("ERR_TAG_NAME_MISMATCH", "ERR_TAG_NOT_FINISHED", "ERR_GT_REQUIRED", "ERR_CDATA_NOT_FINISHED")
_PYTEST_ERROR = re.compile(r"^E {3}(.*\n?)", re.MULTILINE)
_SCRIPT = re.compile(r".*\.[cm]?[jt]sx?")


class XmlFormat:
    """A target for lxml's parser. A subclass gets each case with the details that it holds."""

    case_tags: ClassVar[frozenset[str]]
    detail_tags: ClassVar[frozenset[str]]
    suite_tag: ClassVar[str] = ""

    def __init__(self, cases: Cases, file: str) -> None:
        self.cases, self.suite = cases, Suite(file)
        self.depth = self.elements = self.texts = 0
        self._outer_suites: list[Suite] = []
        self._open_cases: list[tuple[Attributes, dict[str, str]]] = []
        self._detail = self._message = self._text = ""

    def add_case(self, tag: str, attributes: Attributes, details: Mapping[str, str]) -> None:
        """`details` has the message, or else the text, of the first element of each of the `detail_tags`."""
        raise NotImplementedError

    def start(self, tag: str, attributes: Attributes) -> None:
        self.depth += 1
        self.elements += 1
        if self.depth > MAX_DEPTH:
            raise Unreadable("too-deep")
        if tag[0] == "{":
            tag = tag.rpartition("}")[2]
        if tag in self.case_tags:
            self._open_cases.append((attributes, {}))
        elif tag in self.detail_tags:
            self._detail, self._message, self._text = tag, _unescape(attributes.get("message", "")), ""
        elif tag == self.suite_tag:
            self._outer_suites.append(self.suite)
            name, host = (_unescape(attributes.get(key, "")) for key in ("name", "hostname"))
            self.suite = Suite(self.suite.file, name, host)

    def data(self, text: str) -> None:
        self.texts += 1
        if self._detail and len(self._text) <= MAX_DETAIL:
            self._text += text[: MAX_DETAIL + 1]

    def end(self, tag: str) -> None:
        self.depth -= 1
        if tag[0] == "{":
            tag = tag.rpartition("}")[2]
        if tag in self.case_tags:
            self.add_case(tag, *self._open_cases.pop())
        elif tag in self.detail_tags:
            text = _most_telling(self._message, self._text)
            if self._open_cases:
                self._open_cases[-1][1].setdefault(tag, text)
            else:
                self.add_detail_of_suite(tag, text)
            self._detail = ""
        elif tag == self.suite_tag:
            self.suite = self._outer_suites.pop()

    def add_detail_of_suite(self, tag: str, text: str) -> None:
        pass

    def close(self) -> None:
        pass

    def finish(self) -> None:
        """After the last element that could be read."""


class JUnit(XmlFormat):
    case_tags, suite_tag = frozenset(["testcase"]), "testsuite"
    detail_tags = frozenset(["failure", "error", "skipped", "flakyFailure", "flakyError"])
    # CTest and GoogleTest may say it only in an attribute.
    STATUSES: ClassVar = {"fail": FAILED, "failed": FAILED, "notrun": SKIPPED, "disabled": SKIPPED, "skipped": SKIPPED}

    def add_case(self, tag: str, attributes: Attributes, details: Mapping[str, str]) -> None:
        suite, owner = self.suite, attributes.get("classname")
        name = qualify(owner or attributes.get("class") or suite.name, attributes.get("name", "").strip())
        if owner == suite.name and suite.host and _SCRIPT.fullmatch(suite.name):  # Playwright's browser
            name = f"{name} [{suite.host}]"
        outcome, message = self.STATUSES.get(attributes.get("status", ""), PASSED), ""
        if details:
            outcome, message = self._read_details(details)
        time = attributes.get("time")
        self.cases.add(suite, _unescape(name), outcome, parse_seconds(time) if time else nan, message)

    @staticmethod
    def _read_details(details: Mapping[str, str]) -> tuple[int, str]:
        for tag, outcome in (("failure", FAILED), ("error", FAILED), ("flakyFailure", FLAKY), ("flakyError", FLAKY)):
            if tag in details:
                return outcome, details[tag]
        return SKIPPED, ""

    def add_detail_of_suite(self, tag: str, text: str) -> None:
        """A suite that could not be loaded or set up has no case to show for it."""
        if tag in ("failure", "error"):
            self.cases.add(self.suite, self.suite.name or self.suite.file, FAILED, nan, text)


class NUnit(XmlFormat):
    """Versions 2 and 3."""

    case_tags, detail_tags, suite_tag = frozenset(["test-case"]), frozenset(["message"]), "test-suite"

    def add_case(self, tag: str, attributes: Attributes, details: Mapping[str, str]) -> None:
        result = attributes.get("result", "")
        if attributes.get("executed") == "False" or result in ("Skipped", "Ignored", "Inconclusive"):
            outcome = SKIPPED
        else:
            passed = result in ("Passed", "Success", "Warning") or attributes.get("success") == "True"
            outcome = PASSED if passed else FAILED
        name = _unescape(attributes.get("fullname") or attributes.get("name", ""))
        seconds = parse_seconds(attributes.get("duration") or attributes.get("time", ""))
        self.cases.add(_alone(self.suite), name, outcome, seconds, details.get("message", ""))


class XUnitNet(XmlFormat):
    case_tags, detail_tags = frozenset(["test"]), frozenset(["message"])

    def add_case(self, tag: str, attributes: Attributes, details: Mapping[str, str]) -> None:
        name = _unescape(qualify(attributes.get("type", ""), attributes.get("name", "")))
        outcome = {"Pass": PASSED, "Fail": FAILED}.get(attributes.get("result", ""), SKIPPED)
        seconds = parse_seconds(attributes.get("time", ""))
        self.cases.add(_alone(self.suite), name, outcome, seconds, details.get("message", ""))


class Trx(XmlFormat):
    """A result names its class only through a definition, which may come before or after it."""

    case_tags, detail_tags = frozenset(["UnitTestResult", "UnitTest", "TestMethod"]), frozenset(["Message"])
    OUTCOMES: ClassVar = dict.fromkeys(["Passed", "PassedButRunAborted", "Completed", "Warning"], PASSED) | (
        dict.fromkeys(["Failed", "Error", "Timeout", "Aborted"], FAILED)
    )

    def __init__(self, cases: Cases, file: str) -> None:
        super().__init__(cases, file)
        self._results: list[tuple[str, str, int, float, str]] = []
        self._classes: dict[str, str] = {}
        self._class = ""

    def add_case(self, tag: str, attributes: Attributes, details: Mapping[str, str]) -> None:
        if max(len(self._results), len(self._classes)) == MAX_CASES // 4:  # each is held until the file ends
            raise Unreadable("too-many")
        if tag == "TestMethod":
            self._class = attributes.get("className", "").partition(",")[0]
        elif tag == "UnitTest":
            self._classes[attributes.get("id", "")], self._class = self._class, ""
        elif attributes.get("resultType") != "DataDrivenTest":  # which only sums up the rows inside it
            outcome = self.OUTCOMES.get(attributes.get("outcome", ""), SKIPPED)
            seconds, message = parse_seconds(attributes.get("duration", "")), details.get("Message", "")
            self._results.append(
                (attributes.get("testId", ""), attributes.get("testName", ""), outcome, seconds, message)
            )

    def finish(self) -> None:
        for id, name, outcome, seconds, message in self._results:
            self.cases.add(
                _alone(self.suite), _unescape(qualify(self._classes.get(id, ""), name)), outcome, seconds, message
            )


BY_ROOT: dict[str, type[XmlFormat]] = {
    **dict.fromkeys(["testsuites", "testsuite"], JUnit),
    **dict.fromkeys(["test-run", "test-results", "test-suite"], NUnit),
    **dict.fromkeys(["assemblies", "assembly"], XUnitNet),
    "TestRun": Trx,
}


def find_root(head: str) -> tuple[str, int] | None:
    """The first element's tag and where it starts, if this is XML."""
    prolog = _PROLOG.match(head)
    if prolog and prolog["entities"] and any(f"<{root}" in head for root in BY_ROOT):
        raise Unreadable("entities")
    return prolog and (prolog["root"] or "", prolog.end())


def read_xml(target: XmlFormat, body: Iterable[str]) -> None:
    """`body` starts at the first element, so the parser sees no DTD. It may hold several reports, one after another."""
    parser = etree.XMLParser(target=target, recover=True, resolve_entities=False, huge_tree=True)  # type: ignore[arg-type]
    parser.feed(b"<body>")
    progress = unbroken = 0
    try:
        for chunk in body:
            data = chunk.encode().replace(b"\x1b", "\N{SYMBOL FOR ESCAPE}".encode()).translate(None, _CONTROLS)
            parser.feed(data)
            before, progress = progress, target.elements + target.texts
            unbroken = unbroken + len(data) if progress == before else 0
            if unbroken > MAX_UNBROKEN_BYTES or target.elements > MAX_ELEMENTS:
                raise Unreadable("too-large")
        parser.feed(b"<end/>")  # which lets the parser finish with all that came before
        if target.depth != 1 or any(error.type_name in _LOST_ITS_PLACE for error in parser.feed_error_log):
            raise Unreadable("damaged")
    except etree.LxmlError:
        raise Unreadable("damaged") from None
    finally:
        target.finish()


def _unescape(value: str) -> str:
    """The one reference that the parser leaves in an attribute when it resolves no entities."""
    return value.replace("&#38;", "&")


def _alone(suite: Suite) -> Suite:
    """For formats that write a test once however often it was tried, so that a repeated name is a namesake."""
    return Suite(suite.file)


def _most_telling(message: str, text: str) -> str:
    """Some tools write the same word or two as the message of every failure."""
    is_generic = message.strip(" .").lower() in ("", "failed", "failure", "error", "test failure", "collection failure")
    return ("".join(_PYTEST_ERROR.findall(text)) or text.strip() or message) if is_generic else message
