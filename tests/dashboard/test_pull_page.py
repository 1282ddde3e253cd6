"""A pull request's page says what its comment says, in Chromium on the real server."""

from dataclasses import replace

import pytest

from tests.builders import github_history
from tests.harness import report
from tests.standin.world import Job

ROUNDING = "FAILED tests/test_ledger.py::test_rounding - assert <b>10.01</b> == 10.0"
LINK = "docs/install.rst:41: ERROR: Unknown target name: 'set-up'."
TIMEOUT = "The job has exceeded the maximum execution time of 1h0m0s"
SYSTEMS = "linux", "mac", "windows"


def jobs(*extra):
    """`extra` holds the seconds that each build gains."""
    builds = [
        Job(f"build ({system})", 630 + more, steps={"Check out": 30, "Compile": 600 + more})
        for system, more in zip(SYSTEMS, extra or (0, 0, 0), strict=True)
    ]
    checks = [Job("docs", 200), Job("soak", 900), Job("unit", 300, steps={"Install": 50, "Run tests": 250})]
    return [*builds, *checks, Job("all green", 4, needs=("docs", "soak", "unit"))]


def failing(usual, **endings):
    return [replace(job, **endings.get(job.name.replace(" ", "_"), {})) for job in usual]


def with_output(output, **fields):
    return dict(conclusion="failure", errors=["Process completed with exit code 1."], output=output, **fields)


@pytest.fixture(scope="module")
def repo(server):
    repo = server.github.install().repo()
    repo.config = "comment: failures"
    github_history(repo, jobs(), 10, ending_hours_ago=30)
    github_history(repo, failing(jobs(), docs=with_output(LINK)), 3)
    return repo


def rows(tab, table):
    cells = "return [...document.querySelectorAll(arguments[0])].map(row => [...row.cells].map(cell => cell.innerText))"
    return tab.chromium.execute_script(cells, f"{table} tbody tr")


def visit(tab, pull):
    tab.sign_in("maintainer", f"/repos/acme/engine/pulls/{pull.number}")


def test_each_failure_has_its_kind_step_and_cause_and_the_authors_come_first(tab, server, repo):
    pull = repo.pull()
    pull.title, pull.author = "Round <i>half</i> up", "contributor"
    endings = dict(
        docs=with_output(LINK),
        unit=with_output(ROUNDING, step_conclusions={"Run tests": "failure"}),
        soak=dict(conclusion="cancelled", seconds=3600, errors=[TIMEOUT]),
        all_green=with_output("Some of the required jobs failed."),
    )
    server.handle(pull.run(failing(jobs(), **endings), conclusion="failure"))
    visit(tab, pull)
    assert tab.texts("h1") == [f"#{pull.number} {pull.title}"] and "by contributor" in tab.text
    assert report(pull).text.startswith(f"### {tab.texts('#verdict h3')[0]}\n")

    found = {row[1]: row for row in rows(tab, "#failures")}
    assert [(name, row[0]) for name, row in found.items()][-1] == ("docs", "inherited")
    assert (found["unit"][0], found["unit"][2], found["unit"][4]) == ("new", "Run tests", "passes on main")
    assert ROUNDING in found["unit"][3] and "Unknown target" in found["docs"][3]
    assert found["soak"][0] == "new" and found["soak"][3].startswith("timed out")
    assert found["all green"][3] == "failed only because other jobs did"
    verdicts = {row[0]: (row[1], row[-1]) for row in rows(tab, "[id^=jobs]")}
    assert verdicts["soak"][0] == "failed" and verdicts["all green"] == ("failed", found["all green"][3])
    assert not tab.all("main b, main i")

    tab.follow("Pull requests")
    assert [f"#{pull.number}", pull.title, "contributor"] in [row[:3] for row in rows(tab, "#pulls")]


@pytest.mark.parametrize(
    ("conclusion", "state"),
    [
        ("cancelled", "was cancelled"),
        ("action_required", "awaits approval"),
        ("failure", "failed before any job ran"),
        ("startup_failure", "failed before any job ran"),
    ],
)
def test_a_run_without_jobs_has_its_state_and_a_link(tab, server, repo, conclusion, state):
    pull = repo.pull()
    server.handle(run := pull.run([], conclusion=conclusion))
    visit(tab, pull)
    [row] = rows(tab, "#runs")
    assert row[:3] == ["CI", str(run.number), state]
    assert tab.all("#runs td a")[0].get_attribute("href").endswith(f"/actions/runs/{run.id}")
    assert "found nothing" not in tab.text and "No findings" not in tab.text


def test_a_groups_mean_is_labelled_and_a_push_makes_the_page_pending(tab, server, repo):
    pull = repo.pull()
    server.handle(pull.run(jobs(312, 400, 500)))
    visit(tab, pull)
    assert len(rows(tab, "#findings")) == 1 and "their mean" in tab.texts("#findings")[0]
    reasons = {row[0]: row[-1] for row in rows(tab, "[id^=jobs]")}
    assert "“Compile” +5m" in reasons["build (linux)"] and "“Compile” +8m" in reasons["build (windows)"]

    earlier = pull.sha
    pull.push()
    server.handle(server.github.pull_changed(pull, "synchronize"))
    tab.open(tab.address)
    assert tab.texts("#verdict h3") == [f"No result for {pull.sha[:7]} yet"]
    assert rows(tab, "#runs")[0][2] == f"pending this run is of the earlier commit {earlier[:7]}"
    assert not tab.all("#findings, [id^=jobs]")
