"""What the pages say about a stored history, read from their tables' CSV, on both databases."""

from dataclasses import replace
from datetime import timedelta

import pytest

from bot import compare
from bot.analysis.cost import estimate_run_cost, price_or_list_price
from bot.analysis.waits import AttemptOutcome, measure_green_waits
from bot.model.branch_shift import BranchShift, Merge
from bot.model.identity import JobKey
from bot.model.period import Period
from bot.model.shift import Shift, ShiftedJob
from bot.model.usage import PULL_REQUESTS, JobUsage, Selection, Usage
from bot.store import shifts
from bot.store.schema import Scope
from bot.web.dashboard.pages.heat_maps import lay_out_matrices
from bot.web.dashboard.pages.job import describe_job
from bot.web.dashboard.pages.pulls import build_pull_page, describe_pull
from bot.web.dashboard.pages.repository import build_repository_page, describe_repository
from bot.web.dashboard.pages.usage import list_branches, summarise_usage
from bot.web.dashboard.tables import Cell, Column, Table
from tests import builders
from tests.builders import NOW, REPOSITORY, job
from tests.dashboard.stored import AT, ENGINE, LINUX, TWO_WEEKS, column, read, rerun, save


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
        return AttemptOutcome(run_id=id, workflow_id=1, branch="", sha="a", conclusion=conclusion, **times)

    assert [
        wait.seconds for wait in measure_green_waits([outcome(1, "success", 12), outcome(2, other, seconds)])
    ] == waits


def test_a_steady_workflow_has_a_narrow_usual_range(connection):
    usual = [job(f"test ({n})", seconds=600, steps={"Install": 100, "Test": 500}) for n in range(20)]
    for age, run in enumerate(builders.history(usual, 28, noise=0.05)):
        save(connection, run.jobs, age, started=run.started)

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
