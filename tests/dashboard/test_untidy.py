"""The pages' figures on histories as repositories really have them."""

from dataclasses import replace
from datetime import date, timedelta
from itertools import product

import pytest
import sqlalchemy as sa

from bot import read_cause
from bot.config import Config
from bot.model.branch_shift import BranchShift
from bot.model.identity import JobKey
from bot.model.period import Period
from bot.model.shift import Shift, ShiftedJob
from bot.model.usage import JobUsage, Selection
from bot.store import shifts
from bot.store.history import series_id
from bot.store.schema import Scope
from bot.store.schema.history import failures
from bot.web.dashboard.layout import Figures, HeatMaps, Location, Notice, render_page
from bot.web.dashboard.pages import repository, runs
from bot.web.dashboard.pages.flaky import build_flake_page, build_flakes_page, describe_flake, list_flakes
from bot.web.dashboard.pages.heat_maps import find_dropped_jobs
from bot.web.dashboard.pages.job import build_job_page, describe_job
from bot.web.dashboard.pages.organisation import build_organisation_page
from bot.web.dashboard.pages.repository import build_repository_page, describe_repository
from bot.web.dashboard.pages.usage import summarise_usage
from bot.web.dashboard.pages.verdicts import tabulate_verdicts
from tests import builders
from tests.builders import NOW, REPOSITORY, job
from tests.dashboard.stored import AT, ENGINE, LINUX, TWO_WEEKS, column, read, rerun, save
from tests.harness import on_sqlite_only

PERIOD = TWO_WEEKS.period
CARD, CART = (f"FAILED tests/test_pay.py::test_{name} - TimeoutError" for name in ("card", "cart"))


def flake(connection, age, names, cause, seconds=600, **fields):
    failed = [job(name, seconds=seconds, conclusion="failure", cause=read_cause(cause)) for name in names]
    rerun(connection, save(connection, failed, age, **fields), *map(job, names))


def repository_page(connection, stored=ENGINE, selection=TWO_WEEKS):
    return build_repository_page(describe_repository(connection, stored, selection), REPOSITORY, selection.period, AT)


def job_page(connection, name, **options):
    details = describe_job(connection, ENGINE, TWO_WEEKS, series_id(JobKey(1, name, ())), **options)
    return build_job_page(details, PERIOD, AT)


def blocks(page, kind):
    return [block for block in page.blocks if isinstance(block, kind)]


def figures(page):
    return {figure.label: figure for figure in blocks(page, Figures)[0].figures}


def test_a_cause_that_flakes_in_several_jobs_is_one_row_with_their_total(connection):
    matrix = [f"test ({n})" for n in range(6)]
    for age in 1, 2:
        flake(connection, age, matrix, CARD)
    for age in 3, 4, 5:
        flake(connection, age, ["e2e"], CART, seconds=900)
    # As an earlier release, with other fingerprints, stored one of the runs.
    connection.execute(
        failures.update().where(failures.c.run_id == 9498).values(fingerprint="old", fingerprint_version=0)
    )

    flakes = list_flakes(connection, [ENGINE], TWO_WEEKS)
    card, cart = read(build_flakes_page(flakes, PERIOD, AT).find_table("flaky"))
    assert (card["Cause"], card["Failures cured"], card["Wasted (seconds)"]) == (CARD, "12", "7200")
    assert sorted(card["Job"].split("; ")) == matrix
    assert (cart["Job"], cart["Failures cured"], cart["Wasted (seconds)"]) == ("e2e", "3", "2700")
    found, listed = describe_flake(connection, ENGINE, TWO_WEEKS, read_cause(CARD).fingerprint)
    assert found.runs == 2
    assert sorted(one.job for one in listed) == sorted(2 * matrix)


@on_sqlite_only
def test_cured_timeouts_are_one_cause_wherever_they_had_got_to(connection):
    timeout = "The job has exceeded the maximum execution time of 1h0m0s"
    for age, test in enumerate(("card", "cart", "refund", "tax"), 1):
        cause = read_cause(f"tests/test_{test}.py::test_{test}\n##[error]The operation was canceled.")
        hung = job("soak", timeout, seconds=3600, conclusion="cancelled", cause=cause)
        rerun(connection, save(connection, [hung], age, conclusion="cancelled"), job("soak"))
    assert len(set(connection.scalars(sa.select(failures.c.fingerprint)))) == 4
    [row] = read(build_flakes_page(list_flakes(connection, [ENGINE], TWO_WEEKS), PERIOD, AT).find_table("flaky"))
    assert (row["Failures cured"], row["Wasted (seconds)"]) == ("4", "14400")


@on_sqlite_only
def test_the_count_of_a_flaky_cause_leads_to_all_its_runs_however_many_others_failed(connection):
    for n in range(8):
        flake(connection, 20 + n, ["e2e"], CARD, title=f"Change {n}", author="ada")
    for n in range(48):
        save(connection, [job("e2e", conclusion="failure", cause=read_cause(CART))], n / 3, id=n + 1)

    [row] = build_flakes_page(list_flakes(connection, [ENGINE], TWO_WEEKS), PERIOD, AT).find_table("flaky").rows
    count = next(cell for heading, cell in row if heading.title == "Failures cured")
    fingerprint = read_cause(CARD).fingerprint
    assert (count.text, count.url) == ("8", f"/repos/acme/engine/flaky/{fingerprint}?days=14")
    page = build_flake_page(*describe_flake(connection, ENGINE, TWO_WEEKS, fingerprint), PERIOD, AT)
    listed = [(row["Run"], row["Title"], row["Author"]) for row in read(page.find_table("failures"))]
    assert listed == [(str(480 - n), f"Change {n}", "ada") for n in range(8)]
    assert len(list(job_page(connection, "e2e").find_table("failures").rows)) == 56


@on_sqlite_only
def test_a_list_that_is_cut_says_so_and_its_csv_is_whole(connection):
    count = runs.LISTED_FAILURES + 5
    for n in range(count):
        save(connection, [job("e2e", conclusion="failure")], n / 5, id=n + 1)
    page = job_page(connection, "e2e")
    assert len(list(page.find_table("failures").rows)) == runs.LISTED_FAILURES
    assert render_page(page, AT, "ada", []).count("These are the latest") == 1
    assert len(read(job_page(connection, "e2e", whole=True).find_table("failures"))) == count


@on_sqlite_only
def test_a_jobs_page_names_its_own_step_of_a_shift(connection):
    steps = dict(build="Compile", test="Migrate", docs="Render")
    save(connection, list(map(job, steps)), 1)
    moved = [ShiftedJob(key=JobKey(1, name, ()), name=name, before=300, after=400, step=steps[name]) for name in steps]
    found = BranchShift(
        **dict(id="s", workflow_id=1, workflow="CI", branch="main", kind="slowdown", run_url=REPOSITORY),
        **dict(last_unchanged=NOW, began=NOW, confirmed=NOW),
        shift=Shift(jobs=moved, candidates=[1], runs_before=10, runs_after=10),
    )
    shifts.save(connection, ENGINE.scope, found)
    assert {name: read(job_page(connection, name).find_table("shifts"))[0]["Step"] for name in steps} == steps


def test_a_total_shows_a_change_only_if_all_of_it_can_be_compared(connection):
    new = replace(ENGINE, scope=Scope(7, 3), full_name="acme/new")
    idle = replace(ENGINE, scope=Scope(1, 4), full_name="acme/idle")
    save(connection, [job("build", seconds=4 * 3600, labels=LINUX)], 54)
    save(connection, [job("build", seconds=2 * 3600, labels=LINUX)], 1)
    save(connection, [job("train", seconds=78 * 3600, labels=LINUX)], 9, new)
    save(connection, [job("stale")], 1, replace(new, scope=Scope(1, 3)))  # its data in a former installation

    def page(*repositories):
        return build_organisation_page(summarise_usage(connection, repositories, TWO_WEEKS), [], [], PERIOD, Location())

    both = page(ENGINE, new, idle)
    time, cost = figures(both)["Runner time"], figures(both)["Estimated cost"]
    assert (time.value, time.change.text, cost.change.text) == ("80.0h", "", "")
    assert "acme/new does not cover" in blocks(both, Notice)[0].text and "4.0h to 2.0h" in blocks(both, Notice)[0].text
    assert column(both, "repositories", "Change (%)") == {"acme/new": "", "acme/engine": "-50", "acme/idle": ""}
    assert figures(page(ENGINE, idle))["Runner time"].change.text == "−50%"


def test_a_matrix_shows_the_cells_that_it_has_today(connection):
    def matrix(*versions):
        return [job(f"test ({system}, {version})") for system, version in product(("linux", "mac"), versions)]

    for age in range(0, 58, 4):
        save(connection, matrix("3.10", "3.11", *(["3.9"] if age > 42 else [])), age)
    save(connection, matrix("3.9", "3.10", "3.11"), 3, event="pull_request", branch="stale")
    page = repository_page(connection, selection=Selection(Period.last_days(30, NOW)))
    [heat_map] = blocks(page, HeatMaps)[0].maps
    assert heat_map.title == "CI / test, 4 jobs"
    assert column(page, "workflows", "Jobs") == {"CI": "4"}
    assert {name for name, day in column(page, "jobs", "Not run since").items() if day} == {
        "test (linux, 3.9)",
        "test (mac, 3.9)",
    }


@pytest.mark.parametrize(
    ("days_ago", "dropped"),
    [(range(1, 30), False), (range(6, 30, 7), False), (range(3, 30), True), (range(21, 30, 7), True), ([0], False)],
    ids=["nightly", "weekly", "deleted", "weekly and deleted", "new"],
)
def test_a_job_that_sits_out_some_runs_is_not_taken_for_dropped(days_ago, dropped):
    jobs = [JobUsage(series, 1, "CI", "job", ()) for series in (1, 2)]
    days = [
        (id, date(2026, 12, 30) - timedelta(ago), True) for id, own in [(1, range(30)), (2, days_ago)] for ago in own
    ]
    assert set(find_dropped_jobs(jobs, days)) == ({2} if dropped else set())


@on_sqlite_only
def test_a_partial_cost_says_so_in_csv_and_a_small_price_keeps_its_digits(connection):
    priced = replace(ENGINE, config=Config(prices={"small": 0.0004}))
    jobs = [job("lint", seconds=60, labels=["small"]), job("export", seconds=500, labels=["self-hosted"])]
    save(connection, [replace(one, conclusion="failure") for one in jobs], 1)
    page, left_out = repository_page(connection, priced), "Time left out of the cost (seconds)"
    assert figures(page)["Estimated cost"].value == "≥ <$0.01"
    assert column(page, "workflows", "Est. cost (USD)") == {"CI": "0.0004"}
    assert column(page, "workflows", left_out) == {"CI": "500"}
    assert column(page, "spending", left_out)["Failed jobs"] == "500"
    assert ">$0.0004<" in render_page(page, AT, "ada", [])
    whole = build_organisation_page(summarise_usage(connection, [priced], TWO_WEEKS), [], [], PERIOD, Location())
    assert column(whole, "repositories", left_out) == {"acme/engine": "500"}


def test_a_busy_repositorys_waits_are_a_sample_of_whole_commits(connection, monkeypatch):
    monkeypatch.setattr(repository, "MAX_WAITED_RUNS", 21)
    for age, workflow in product(range(25), (1, 2)):
        save(connection, [job("build", seconds=300 * workflow)], age, workflow_id=workflow, id=100 * workflow + age)
    waits = describe_repository(connection, ENGINE, TWO_WEEKS).waits
    assert [wait.seconds for wait in waits.commits] == [600] * 10
    assert len(waits.commits) / waits.share == pytest.approx(25, rel=0.4)
    assert figures(repository_page(connection))["Wait for green, median"].note == "of a sample of 10 commits"


def test_a_jobs_threshold_is_the_one_that_it_would_reach_first():
    def build(download):
        return [job("build", seconds=download + 120, steps={"Download": download, "Compile": 120}), job("lint")]

    baseline = [builders.run(build(300 + 397 * age % 1500), age) for age in range(30, 0, -1)]
    result = builders.result(builders.run(build(1000)), baseline)
    shown = {row["Job"]: row for row in read(tabulate_verdicts(result, {}, AT))}
    assert (shown["build"]["Threshold's step"], shown["lint"]["Threshold's step"]) == ("Compile", "")
    limit = float(shown["build"]["Threshold (seconds)"])
    for compiling, is_slower in (limit - 2, False), (limit + 2, True):
        tried = job("build", seconds=1000 + compiling, steps={"Download": 1000, "Compile": compiling})
        assert bool(builders.result(builders.run([tried, job("lint")]), baseline).slowdowns) == is_slower
