"""`GET /api/repos/OWNER/REPO/tests`."""

from dataclasses import asdict

from pydantic import Field

from bot.model.period import Period
from bot.store.database import Connection
from bot.store.schema import Scope
from bot.test_reports.totals import Order, Suites, Totals
from bot.web.api.endpoints import REPOSITORY, Caller, Endpoint, paging
from bot.web.api.parameters import InRepository, OfPeriod
from bot.web.api.replies import PageOfPeriod, Reply


class OfTests(InRepository, OfPeriod):
    order: Order = "slowest"
    """Which come first: the longest, those that were flaky in the most runs, or those that failed in the most."""
    search: str = Field("", max_length=500)
    """Only the tests whose names hold this text, whatever its case."""


class TotalsEntry(Reply):
    workflow: str
    name: str
    runs: int
    """The workflow's runs that ran it. Each counts once, however many jobs and attempts it had."""
    failures: int
    """Those of them in which it failed, the flaky ones included."""
    flaky_runs: int
    """Those in which it failed, and then passed on a retry or a re-run."""
    usual_seconds: float | None
    """The median of its latest passes. Null if it never passed, or its reports give no time."""


class Tests(PageOfPeriod):
    tests: list[TotalsEntry]


async def list_tests(caller: Caller, asked: OfTests) -> Tests:
    """A repository's single tests, from the reports of all branches."""

    def find(connection: Connection, scope: Scope, period: Period) -> tuple[list[Totals], int]:
        suites = Suites(connection, scope, period, asked.search)
        return suites.describe(suites.rank(asked.order)[asked.window]), len(suites)

    found, count = await caller.reader.read(find, await caller.scope_of(asked), asked.period)
    return Tests(tests=[TotalsEntry(**asdict(test)) for test in found], **paging(asked, count))


ENDPOINTS = [Endpoint(REPOSITORY + "/tests", OfTests, Tests, list_tests)]
