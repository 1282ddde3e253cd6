"""Finding one's way around an untidy organisation, in Chromium on the real server."""

import csv
import io
import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import product

import pytest
from selenium.webdriver import Keys

from tests.builders import github_history
from tests.dashboard.visitor import Visitor
from tests.standin.world import Job

LONG_NAME = "a_repository_whose_name_goes_on_and_on_without_a_break_" + "x" * 45
APP = f"/repos/acme/{LONG_NAME}"
TIMEOUT = "The job has exceeded the maximum execution time of 1h0m0s"
# No cell of the last two rows shares a row or a column with another.
UNEVEN = [*product(("linux", "mac"), (f"3.{n}" for n in range(5, 13))), ("solaris", "2.7"), ("windows", "pypy")]


def app_jobs(compiling=570):
    return [
        Job("build", 30 + compiling, steps={"Check out": 30, "Compile": compiling}),
        Job("export", 5000, labels=("self-hosted",)),
        Job("e2e", 660),
        *(Job(f"test ({system}, {python})", 700) for system, python in UNEVEN),
        *(Job(f"lint ({tool})", 60) for tool in "abcd"),
    ]


@pytest.fixture(scope="module")
def server(server):
    bot, github = server, server.github
    installation = github.install()
    app, tools, mac = installation.repo(LONG_NAME), installation.repo("tools"), installation.repo("mac")
    github_history(app, app_jobs(), 12, ending_hours_ago=60)
    github_history(app, app_jobs(1200), 8)
    for n in range(4):
        hung = Job("soak", 3600, "cancelled", [TIMEOUT])
        run = app.run([hung], workflow="Soak", hours_ago=9 + n, conclusion="cancelled", message=f"Try {n}")
        run.rerun([replace(hung, seconds=660, conclusion="success", errors=[])])
    for n in range(25):
        app.run([Job("notes", 60)], workflow="Notes", branch=f"release/{n}")
    tools.config = "prices:\n  small: 0.0004\n"
    github_history(tools, [Job("lint", 6000, labels=("small",))], 2, noise=0)
    for n in range(10):
        event = ("workflow_dispatch", "release", "workflow_run")[n % 3]
        mac.run([Job("notarise", 7200, labels=("macos-latest",))], event=event, hours_ago=3 + n)
    bot.handle(*app.runs, *tools.runs, *mac.runs)
    return bot


def figure(tab, label):
    return dict(zip(tab.texts(".figures dt"), tab.texts(".figures strong"), strict=True))[label]


def test_runs_of_any_event_and_a_repository_with_only_pushes_are_priced(tab):
    tab.sign_in("maintainer", "/repos/acme/mac")
    assert figure(tab, "Estimated cost") == "$74.40"
    assert "$0.0004" in tab.open("/repos/acme/tools") and "no price" not in tab.text
    assert figure(tab, "Estimated cost") == "$0.08"
    tab.follow("Settings")
    assert tab.texts("#settings td")[:3] == ["prices.small", "0.0004", "acme/tools/.github/ci-compare.yml"]


def test_cured_timeouts_are_a_flaky_cause_whose_count_leads_to_their_runs(tab):
    tab.sign_in("maintainer", f"{APP}/flaky")
    job, cause, count, wasted, _ = tab.texts("#flaky td")
    assert (job, count, wasted) == ("soak", "4", "4.0h") and "time" in cause.lower()
    tab.follow("4")
    assert tab.texts("#failures td:nth-child(3)") == [f"Try {n}" for n in range(4)]
    assert set(tab.texts("#failures td:nth-child(4)")) == {"maintainer"}


def test_search_sort_and_unfolding_are_in_the_address_so_back_keeps_them(tab):
    def jobs():
        return tab.texts("#jobs tbody td:first-child")

    tab.sign_in("maintainer", APP)
    tab.all("#jobs input")[0].send_keys("test ,")
    tab.all("#jobs th button")[0].click()
    tab.all("#jobs .more")[0].click()
    chosen = jobs()
    assert len(chosen) == len(UNEVEN) and chosen[0] == "test (linux, 3.5)"
    tab.follow(tab.all("#jobs tr:not([hidden]) a")[0])
    tab.chromium.back()
    tab.wait_for(lambda: jobs() == chosen)
    tab.open(tab.address)
    assert jobs() == chosen
    tab.follow("7d")
    assert jobs() == chosen


def test_rows_without_a_price_sort_last_either_way(tab):
    tab.sign_in("maintainer", f"{APP}?jobs.all=1")
    [cost] = [button for button in tab.all("#jobs th button") if button.text == "Est. cost"]
    for _ in range(2):
        cost.click()
        assert tab.texts("#jobs tbody td:first-child")[-1] == "export"


def test_the_branch_menu_finds_any_branch_and_the_logo_keeps_the_choice(tab):
    tab.sign_in("maintainer", f"{APP}?days=7")
    tab.all(".menu summary")[0].click()
    tab.wait_for(lambda: tab.chromium.switch_to.active_element.tag_name == "input")
    tab.press("SE/9")
    assert tab.texts(".menu a") == ["release/9", "Show “SE/9”"]
    tab.press(Keys.ENTER)
    tab.wait_for(lambda: tab.address == f"{APP}?days=7&branch=release%2F9" and tab.texts("#jobs a")[-1:] == ["notes"])
    tab.follow(tab.all(".brand")[0])
    assert tab.address == "/?days=7&branch=release/9"


def test_a_csv_file_is_named_after_its_repository_branch_and_period(server):
    today = datetime.now(UTC).date()
    _, text, headers = Visitor(server, "maintainer").get("/repos/acme/tools?days=7&branch=main&csv=jobs")
    assert headers.get_filename() == f"acme-tools-jobs-main-{today - timedelta(days=6)}-to-{today}.csv"
    assert next(csv.DictReader(io.StringIO(text)))["Job"] == "lint"


def test_arrow_keys_reach_every_cell_of_an_uneven_matrix(tab):
    def focused():
        return tab.chromium.switch_to.active_element.get_attribute("title")

    tab.sign_in("maintainer", APP)
    tab.all(".heat summary")[0].send_keys(Keys.TAB)
    reached = {focused()}
    for _ in UNEVEN:
        tab.press(Keys.ARROW_RIGHT)
        reached.add(focused())
    assert reached == {f"test ({system}, {python})" for system, python in UNEVEN}
    tab.press(Keys.ARROW_UP)
    assert focused() == "test (solaris, 2.7)"
    tab.press(Keys.ARROW_UP, Keys.ARROW_LEFT)
    assert focused() == "test (linux, 3.12)"


def test_changing_the_measure_keeps_the_open_matrices(tab):
    tab.sign_in("maintainer", APP)
    for summary in tab.all(".heat summary"):
        summary.click()
    tab.wait_for(lambda: "lint" in tab.address)
    tab.follow("Failed")
    assert tab.texts(".heat[open] summary") == ["CI / lint, 4 jobs"]


@pytest.mark.parametrize("width", [360, 1280])
def test_no_column_is_pushed_off_the_page(tab, width):
    overflowing = """return [document.documentElement, ...document.querySelectorAll('.scroll:has(.data)')]
        .filter(box => box.scrollWidth > box.clientWidth).map(box => box.parentElement?.id ?? 'the page')"""
    tab.resize(width)
    tab.sign_in("maintainer")
    tab.open(APP)
    job = tab.all("#jobs td a")[0].get_dom_attribute("href")
    for path in "/", "/shifts", "/flaky", APP, job:
        tab.open(path)
        assert tab.chromium.execute_script(overflowing) == [], path


def test_a_phone_keeps_costs_the_date_and_step_of_shifts_and_row_labels(tab):
    tab.resize(360)
    tab.sign_in("maintainer", "/shifts")
    shift = tab.texts("#slowdowns td")
    assert re.match(r"\d+ \w{3}", shift[0]) and "Compile" in shift
    tab.open(APP)
    assert any(text.startswith("$") for text in tab.texts("#jobs td"))
    [box, *_], [label, *_] = tab.all(".heat .scroll"), tab.all(".heat tbody th")
    assert tab.chromium.execute_script("arguments[0].scrollLeft = 999; return arguments[0].scrollLeft", box) > 100
    assert label.text == "linux" and label.rect["x"] >= box.rect["x"]
