"""What the pages say about a stored history, read from their tables' CSV, on both databases."""

from dataclasses import replace
from datetime import timedelta

import pytest

from bot import Annotation, compare, read_cause
from bot.analysis.cost import estimate_run_cost, price_or_list_price
from bot.model.branch_shift import BranchShift, Merge
from bot.model.identity import JobKey
from bot.model.period import Period
from bot.model.shift import Shift, ShiftedJob
from bot.model.usage import PULL_REQUESTS, JobUsage, Selection, Usage
from bot.store import shifts
from bot.store.schema import Scope
from bot.web.dashboard.opportunities import find_decisive_jobs
from bot.web.dashboard.pages.heat_maps import lay_out_matrices
from bot.web.dashboard.pages.job import describe_job
from bot.web.dashboard.pages.opportunities import build_opportunities_page, rank_opportunities
from bot.web.dashboard.pages.pulls import build_pull_page, describe_pull
from bot.web.dashboard.pages.repository import build_repository_page, describe_repository
from bot.web.dashboard.pages.usage import list_branches, summarise_usage
from bot.web.dashboard.tables import Cell, Column, Table
from bot.web.dashboard.waits import AttemptOutcome, measure_green_waits
from tests import builders
from tests.builders import NOW, REPOSITORY, job
from tests.dashboard.stored import AT, ENGINE, LINUX, TWO_WEEKS, column, read, rerun, save


def fixes(connection):
    found, [usage] = rank_opportunities(connection, ENGINE, TWO_WEEKS), summarise_usage(connection, [ENGINE], TWO_WEEKS)
    return read(build_opportunities_page(found, usage, TWO_WEEKS.period, AT).find_table("fix-first"))


def test_time_cost_and_waits_add_up(connection):
    def jobs(build=610, **fields):
        return [
            job("build", seconds=build, labels=LINUX, queued=30, **fields),
            job("train", seconds=120, labels=["self-hosted", "gpu"]),
            job("export", seconds=60, labels=["self-hosted"]),
        ]

    save(connection, jobs(305), 55, event="pull_request", branch="old")
    save(connection, jobs(305), 200)  # as a backfill of the baseline leaves it
    save(connection, jobs(), 1)
    save(connection, jobs(100, conclusion="cancelled"), 2, conclusion="cancelled", event="pull_request", branch="topic")
    rerun(connection, save(connection, jobs(200, conclusion="failure"), 3), jobs()[0])
    save(connection, jobs(610), 4, event="schedule")

    details = describe_repository(connection, ENGINE, TWO_WEEKS)
    page = build_repository_page(details, REPOSITORY, TWO_WEEKS.period, AT)
    assert column(page, "jobs", "Runner time (seconds)") == {"build": "2130", "train": "480", "export": "240"}
    assert column(page, "jobs", "Est. cost (USD)") == {"build": "0.234", "train": "4", "export": "no price"}
    assert column(page, "jobs", "Change (%)")["build"] == "100"
    assert column(page, "jobs", "Failed (% of jobs)")["build"] == "25"
    assert list(column(page, "spending", "Runner time (seconds)").values()) == ["200", "100", "610"]
    assert column(page, "runners", "Mean queued (seconds)")["ubuntu-latest"] == "30"
    assert sorted(wait.seconds for wait in details.waits.commits) == [610, 200 + 60 + 610]
    assert details.usage.previous.seconds == 485

    pulls = describe_repository(connection, ENGINE, replace(TWO_WEEKS, branch=PULL_REQUESTS))
    assert [one.usage.seconds for one in pulls.jobs] == [120, 100, 60]
    assert list_branches(connection, [ENGINE], TWO_WEEKS) == ["main"]
    # Pull requests cover only a part of the 21 days before, so everything would look as if it had grown.
    assert summarise_usage(connection, [ENGINE], Selection(Period.last_days(21, NOW)))[0].previous is None


def test_a_commit_waits_for_its_slowest_workflow_and_is_green_only_if_all_are(connection):
    for age, conclusion in (1, "success"), (2, "failure"):
        save(connection, [job("build", seconds=300)], age)
        save(connection, [job("docs", seconds=900, conclusion=conclusion)], age, workflow_id=2, id=age)
    assert [wait.seconds for wait in describe_repository(connection, ENGINE, TWO_WEEKS).waits.commits] == [900]


@pytest.mark.parametrize(
    ("other", "seconds", "waits"),
    [("success", 1800, [1800]), ("failure", 1800, []), ("cancelled", 1800, []), ("cancelled", 5, [12])],
)
def test_a_run_of_only_a_gate_does_not_stand_for_its_commit(other, seconds, waits):
    def outcome(id, conclusion, seconds):
        times = dict(run_started=NOW, finished=NOW + timedelta(seconds=seconds))
        return AttemptOutcome(run_id=id, attempt=1, workflow_id=1, branch="", sha="a", conclusion=conclusion, **times)

    assert [
        wait.seconds for wait in measure_green_waits([outcome(1, "success", 12), outcome(2, other, seconds)])
    ] == waits


def test_each_stage_of_matrices_decides_its_part_of_the_wait():
    jobs = [
        *(job(f"build ({system})", seconds=500 + n, started=NOW) for n, system in enumerate(("linux", "windows"))),
        *(job(f"test ({n})", seconds=900 + n, started=NOW + timedelta(seconds=501)) for n in range(20)),
        job("gate", seconds=5, started=NOW + timedelta(seconds=1420)),
    ]
    found = find_decisive_jobs([dict(enumerate(jobs))] * 8, runs_per_week=10)
    assert [(*one.jobs, one.weekly_seconds) for one in found] == [("build (windows)", 5010), ("test (19)", 9190)]


def test_what_to_fix_first_finds_each_kind_with_its_hours(connection):
    def stepped(name, **steps):
        return job(name, seconds=sum(steps.values()), steps=steps)

    timeout = Annotation(message="The job has exceeded the maximum execution time of 20m0s")
    flaky = job("e2e", conclusion="failure", cause=read_cause("FAILED tests/test_pay.py::test_card - TimeoutError"))
    for age in range(28):
        started, missed = builders.run(age=age).started, age % 2
        jobs = [
            job("soak", seconds=1500),
            job("gate", seconds=5, started=started + timedelta(seconds=1500)),
            *(stepped(f"test ({python})", Install=20, Test=300 if age < 14 else 200) for python in ("3.12", "3.13")),
            stepped("renamed", **{"Build" if age < 14 else "Compile": 300}),
            stepped("unit", **{"Install": 20 + 180 * missed, "Post Cache deps": 20 * missed}),
            job("visual", timeout, seconds=1200, conclusion="cancelled") if age == 20 else job("visual", seconds=1100),
            flaky if age == 21 else job("e2e"),
        ]
        run = save(connection, jobs, age, conclusion="failure" if age in (20, 21) else "success")
        if age == 21:
            rerun(connection, run, job("e2e"))

    found = fixes(connection)
    assert [(row["Kind"], row["Job"], float(row["A week (seconds)"]), row["Of"]) for row in found] == [
        ("Decides the wait", "soak", 13 * 400, "waiting"),
        ("Step grew", "2 jobs of test", 14 * 2 * 100, "runner time"),
        ("Cache misses", "unit", 7 * 200, "runner time"),
        ("Near its timeout", "visual", 1200 / 2, "runner time"),
        ("Flaky", "e2e", 300 / 2, "runner time"),
    ]
    assert "“Test” went from 3m 20s to 5m" in found[1]["Evidence"]
    assert "test_card" in found[4]["Cause"]
    a_year = Selection(Period.last_days(365, NOW))
    assert rank_opportunities(connection, ENGINE, a_year) == rank_opportunities(connection, ENGINE, TWO_WEEKS)


def test_a_steady_workflow_has_nothing_to_fix_and_a_narrow_usual_range(connection):
    usual = [job(f"test ({n})", seconds=600, steps={"Install": 100, "Test": 500}) for n in range(20)]
    for age, run in enumerate(builders.history(usual, 28, noise=0.05)):
        save(connection, run.jobs, age, started=run.started)
    assert {row["Kind"] for row in fixes(connection)} <= {"Decides the wait"}

    series = describe_repository(connection, ENGINE, TWO_WEEKS).jobs[0].series
    details = describe_job(connection, ENGINE, TWO_WEEKS, series)
    assert details.usual_ranges and all(450 < low < 600 < high < 800 for _, (low, high) in details.usual_ranges)
    assert {tuple(steps) for steps in details.steps.values()} == {("Install", "Test")}
    assert describe_job(connection, replace(ENGINE, scope=Scope(1, 3)), TWO_WEEKS, series) is None


@pytest.mark.parametrize(
    ("labels", "price"),
    [
        (["Ubuntu-24.04"], 0.006),
        (["ubuntu-24.04-arm"], 0.005),
        (["windows-latest"], 0.02),
        (["macos-15-xlarge"], None),
        (["ubuntu-latest-16-cores"], None),
        (["self-hosted", "ubuntu-latest"], None),
        ([], None),
    ],
)
def test_only_standard_runners_have_a_list_price_and_the_repositorys_own_wins(labels, price):
    assert price_or_list_price(labels, {"windows-latest": 0.02}) == price


def test_a_merge_that_a_shift_links_to_has_a_page_even_without_an_evaluation(connection):
    moved = ShiftedJob(key=JobKey(1, "build", ("gpu",)), name="build", before=600, after=720)
    merge = Merge(pull=7, sha="a", target="main", merged=NOW, opened=NOW, fork=0, owner="acme", branch="b", head="h")
    found = BranchShift(
        **dict(id="s", workflow_id=1, workflow="CI", branch="main", kind="slowdown", blame="pull", suspect=merge),
        **dict(last_unchanged=NOW, began=NOW, confirmed=NOW, run_url=REPOSITORY, weekly_seconds=10 * 120),
        shift=Shift(jobs=[moved], candidates=[1], runs_before=10, runs_after=10),
    )
    shifts.save(connection, ENGINE.scope, found)
    page = build_pull_page(describe_pull(connection, ENGINE, 7), REPOSITORY, AT)
    [row] = read(page.find_table("shifts"))
    assert (row["Merge"], row["Change (%)"], row["Est. cost (USD a week)"]) == ("7", "20", "10")
    assert describe_pull(connection, ENGINE, 8) is None


def test_a_slowdown_that_only_a_step_shows_costs_what_that_step_gained():
    def build(download, compiling):
        steps = {"Download": download, "Compile": compiling}
        return [job("build", seconds=download + compiling, steps=steps, labels=["gpu"])]

    baseline = [builders.run(build(300 + 397 * age % 1500, 120), age) for age in range(30, 0, -1)]
    report = compare(builders.run(build(1000, 420)), baseline, now=NOW)
    assert estimate_run_cost(report, {"gpu": 1}).from_slowdowns == pytest.approx(5, abs=0.1)


def test_every_job_of_a_matrix_has_its_own_cell():
    def lay_out(*jobs):
        facts = dict(workflow_id=1, workflow="CI", usage=Usage(), usual_seconds=1, previous_usual_seconds=None)
        [grid] = lay_out_matrices([JobUsage(series=1, name=name, labels=labels, **facts) for name, *labels in jobs])
        assert len(grid.jobs) == len(jobs)
        return grid.rows, grid.columns

    full = [[f"test (x64, {python}, {system})"] for python in ("3.10", "3.9", "3.11") for system in ("mac", "linux")]
    assert lay_out(*full) == ([("linux",), ("mac",)], ["3.9", "3.10", "3.11"])
    lay_out(*full, ["test (x64, 3.9, mac, debug)"], ["test (arm)"])
    lay_out(*([f"test ({n})", runner] for n in (1, 2) for runner in ("small", "large")))
    lay_out(*([f"shard {n}/40"] for n in range(40)))


def test_text_in_csv_cannot_become_a_formula_and_numbers_stay_numbers():
    names = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r\n=1", "\u200b=1", "\uff1d1"]
    columns = [Column("Name", Cell), Column("Change", lambda _: Cell("−5%", -5))]
    rows = read(Table("t", "T", columns, names))
    assert [(row["Name"][0], row["Change"]) for row in rows] == [("'", "-5")] * len(names)
    assert '"a;=1+1"' in Table("t", "T", columns, ["a;=1+1"]).to_csv()
