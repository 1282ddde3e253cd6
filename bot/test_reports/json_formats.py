"""CTRF reports, and the events that `go test -json` writes."""

import json
import re
from collections import defaultdict, deque
from collections.abc import Iterable
from math import nan
from typing import IO, Any

from bot.test_reports.cases import MAX_DETAIL, Cases, Suite, Unreadable, qualify
from bot.test_reports.report import FAILED, FLAKY, PASSED, SKIPPED

# A CTRF file has to be in memory whole.
MAX_CTRF_CHARACTERS, MAX_CTRF_VALUES = 64 * 2**20, 3_000_000
MAX_GO_LINE, MAX_GO_RUNNING = 2**20, 100_000

_CTRF = re.compile(r'\s*\{(?=.*"results"\s*:\s*\{)(?=.*"(?:CTRF"|tool"\s*:\s*\{))', re.DOTALL)
_GO_EVENT = re.compile(r'^\{.{0,300}"Action": ?"', re.MULTILINE)
_GO_OUTCOMES = {"pass": PASSED, "fail": FAILED, "skip": SKIPPED}
_GO_BANNERS = ("=== ", "--- ", "FAIL", "PASS", "ok ")
_CTRF_KEYS = {"results", "tests", "name", "suite", "browser", "status", "duration", "flaky", "retries", "message"}


def is_ctrf(head: str) -> bool:
    return bool(_CTRF.match(head))


def is_go(head: str) -> bool:
    return bool(_GO_EVENT.search(head)) and '"Package"' in head


def read_ctrf(cases: Cases, file: str, chunks: Iterable[str]) -> None:
    pieces, characters, values = [], 0, 0
    for chunk in chunks:
        pieces.append(chunk)
        characters, values = characters + len(chunk), values + sum(map(chunk.count, ",[{"))
        if characters > MAX_CTRF_CHARACTERS or values > MAX_CTRF_VALUES:
            raise Unreadable("too-large")
    try:
        # The hook also lets other threads run, which the parser alone would not.
        document = json.loads("".join(pieces), object_hook=lambda it: {key: it[key] for key in it.keys() & _CTRF_KEYS})
        for test in document["results"]["tests"]:
            _add_ctrf_test(cases, file, test)
    except RecursionError:
        raise Unreadable("too-deep") from None
    except (ValueError, LookupError, TypeError, AttributeError):
        raise Unreadable("damaged") from None


def _add_ctrf_test(cases: Cases, file: str, test: dict[str, Any]) -> None:
    suite = test.get("suite") or ""
    name = qualify(suite if isinstance(suite, str) else " > ".join(suite), str(test["name"]))
    outcome = {"passed": PASSED, "failed": FAILED}.get(test["status"], SKIPPED)
    if outcome == PASSED and (test.get("flaky") or test.get("retries")):
        outcome = FLAKY
    name += f" [{test['browser']}]" if test.get("browser") else ""
    cases.add(Suite(file), name, outcome, _number(test.get("duration")) / 1000, str(test.get("message") or ""))


def read_go(cases: Cases, file: str, lines: IO[str]) -> None:
    """Other output may be mixed in. A test that began and never ended went down with its package."""
    suite, failed_packages = Suite(file), set()
    running: dict[str, dict[str, deque[str]]] = defaultdict(dict)  # each test's last output, by package
    open_tests = 0
    while line := lines.readline(MAX_GO_LINE):
        event = _parse_event(line)
        package, test, action = (str(event.get(key) or "") for key in ("Package", "Test", "Action"))
        if action in ("run", "output") and test:
            open_tests += action == "run"
            if open_tests > MAX_GO_RUNNING:
                raise Unreadable("too-many")
            if action == "run":
                running[package][test] = deque(maxlen=3)
            elif test in running[package] and not (text := str(event.get("Output"))).lstrip().startswith(_GO_BANNERS):
                running[package][test].append(text[:MAX_DETAIL])
        elif action in _GO_OUTCOMES and test:
            open_tests -= test in running[package]
            output = "".join(running[package].pop(test, ()))
            cases.add(suite, qualify(package, test), _GO_OUTCOMES[action], _number(event.get("Elapsed")), output)
            failed_packages |= {package} if action == "fail" else set()
        elif action in _GO_OUTCOMES:
            unfinished = running.pop(package, {})
            open_tests -= len(unfinished)
            if action == "fail":  # with no test to blame, it did not build, or its TestMain failed
                for name in unfinished or ([] if package in failed_packages else [""]):
                    cases.add(suite, qualify(package, name), FAILED, nan, "".join(unfinished.get(name, ())))
    if any(running.values()):
        raise Unreadable("damaged")


def _parse_event(line: str) -> dict[str, Any]:
    try:
        return json.loads(line) if line.startswith("{") else {}
    except (ValueError, RecursionError):
        return {}


def _number(value: object) -> float:
    return float(value) if isinstance(value, int | float) and abs(value) < 1e12 else nan
