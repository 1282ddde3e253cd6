"""The dashboard in Chromium, on the real server. The tests share one server, one history and one browser."""

import csv
import io
import json
import re
import subprocess
from dataclasses import replace
from itertools import product
from urllib.parse import urlsplit

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By

from tests.builders import github_history, scaled
from tests.dashboard.visitor import Visitor
from tests.harness import PROGRAM, environment, report
from tests.standin.payloads import WEB
from tests.standin.world import Artifact, Job

MARKUP = '<img src=x onerror=alert()><a href="https://evil.example">x</a></script>{{77*77}}%{x}'
HOSTILE_JOB, FORMULA = f"evil {MARKUP}\u202e\0", '=HYPERLINK("https://evil.example")'
FLAKY = "FAILED tests/test_pay.py::test_card - TimeoutError: <b>no answer</b>"
ENGINE = "/repos/acme/engine"


def engine_jobs(build=600):
    matrix = [
        Job(f"test ({system}, {python})", 300, needs=("build",))
        for system, python in product(("linux", "mac", "<i>win</i>"), ("3.10", "3.11", "3.12", "3.13", "3.14"))
    ]
    steps = {"Check out": 30, MARKUP: build - 30}
    return [Job("build", build, steps=steps), Job(HOSTILE_JOB, 90, labels=(MARKUP,)), Job(FORMULA, 60), *matrix]


@pytest.fixture(scope="module")
def server(server):
    """`engine` has a flaky job, a merge (#1) that slowed `build`, a slow pull request (#2) and a clean one (#3)."""
    bot, github = server, server.github
    installation = github.install()
    engine, secret = installation.repo(), installation.repo("secret", private=True)
    installation.repo("idle")
    engine.permissions["contributor"] = "read"
    github_history(engine, engine_jobs(), 14, ending_hours_ago=60)
    build, *others = engine_jobs()
    flaky = engine.run([replace(build, conclusion="failure", output=FLAKY), *others], hours_ago=57)
    flaky.rerun([build])
    merged = engine.pull()
    merged.run(engine_jobs(1200), hours_ago=56)
    merged.merge(engine_jobs(1200), hours_ago=54)
    github_history(engine, engine_jobs(1200), 8)
    github_history(secret, [Job("payroll", 50 * 3600)], 2, ending_hours_ago=60)
    bot.handle(github.pull_changed(merged, "closed"), *engine.runs, *secret.runs)

    artifacts = [Artifact(MARKUP, digest="sha256:" + "ab" * 32)]
    slow = [scaled(job, 3) if job.name == "build" else job for job in engine_jobs(1200)]
    bot.handle(engine.pull().run(slow, artifacts=artifacts), engine.pull().run(engine_jobs(1200)))
    bot.engine = engine
    return bot


def test_from_the_comment_through_sign_in_to_the_verdicts_and_out_again(tab, server):
    assert f"({server.url}{ENGINE}/pulls/2)" in report(server.engine.pulls[1]).text
    tab.sign_in("maintainer", f"{ENGINE}/pulls/2")
    assert tab.address == f"{ENGINE}/pulls/2"
    assert tab.texts("#verdict p")[0].startswith("The bot commented")
    name, verdict, took, _, usual_range, threshold, reason = tab.texts("[id^=jobs] tbody tr:first-child td")
    assert (name, verdict, took) == ("build", "slower", "1h")
    assert " – " in usual_range and threshold
    assert f"“{MARKUP}” +3" in reason
    assert MARKUP in tab.text and "sha256:abab" in tab.text
    assert "silent because it found nothing" in tab.open(f"{ENGINE}/pulls/3")

    tab.follow(tab.all("header form button")[0])
    assert "Sign in with GitHub" in tab.text
    assert "build" not in tab.open(ENGINE)


def test_every_page_is_sound_keeps_the_selection_and_fits_a_phone(tab):
    def check(*expected):
        tab.assert_sound()
        assert urlsplit(tab.address).query.startswith("days=7&branch=main")
        assert [words for words in expected if words not in tab.text] == []
        tab.resize(360)
        tab.wait_for(lambda: tab.chromium.execute_script("return document.documentElement.scrollWidth") <= 360)
        tab.resize(1280)

    tab.sign_in("maintainer")
    tab.follow("7d")
    tab.all(".menu summary")[0].click()
    tab.follow("main")
    check("acme/secret", "Estimated cost", "#1", FLAKY)
    tab.follow("Shifts")
    check("acme/engine", "#1")
    tab.follow("Flaky causes")
    check(FLAKY)
    tab.follow("acme/engine")
    check("Wait for green, median", "has no price", "<i>win</i>")
    tab.all("#jobs .more")[0].click()
    assert f"evil {MARKUP}" in tab.text
    assert len(tab.all(".heat td a")) == 15
    tab.follow("Failed")
    assert set(tab.texts(".heat td a")) == {"0%"}
    for page, words in [
        ("Advice", "Flaky cause"),
        ("Flaky causes", FLAKY),
        ("Pull requests", "The bot commented"),
        ("#2", "Threshold"),
        ("Shifts", "already showed it"),
        ("#1", "Slower since it merged"),
        ("build", "cured it"),
    ]:
        tab.follow(page)
        check(words)


def test_a_jobs_chart_links_runs_and_shifts_and_follows_the_colour_scheme(tab, server):
    def background():
        return tab.chromium.execute_script("return document.querySelector('.plot').layout.paper_bgcolor")

    tab.sign_in("maintainer", ENGINE)
    tab.chromium.get_log("browser")  # the 401 before signing in
    tab.follow("build")
    tab.assert_sound()
    assert "usual range" in tab.texts(".legend li")
    assert tab.texts(".figures strong")[0].startswith(("19m", "20m"))  # most of its runs are from before the shift
    [build, *_] = json.loads(Visitor(server, "maintainer").get(f"/api{ENGINE}/jobs?branch=:pulls")[1])["jobs"]
    assert (build["name"], build["runs"]) == ("build", 3)
    mark = tab.all(".annotation text a")[0]
    assert mark.text.startswith("#1 +") and f"{ENGINE}/pulls/1?" in mark.get_attribute("outerHTML")

    runs, steps = tab.all(".plot")
    tab.chromium.execute_script("window.open = (url) => window.opened = url")
    ActionChains(tab.chromium).move_to_element(runs.find_elements(By.CSS_SELECTOR, ".point")[-1]).pause(
        0.2
    ).click().perform()
    assert tab.wait_for(lambda: tab.chromium.execute_script("return window.opened")).startswith(
        f"{WEB}/acme/engine/actions/runs/"
    )
    tab.chromium.execute_script("Plotly.Fx.hover(arguments[0], {xval: Date.parse(arguments[0].data[0].x[0])})", steps)
    tab.wait_for(lambda: "<img src=x" in steps.get_attribute("textContent"))
    tab.assert_sound()

    light = background()
    tab.prefer("dark")
    tab.wait_for(lambda: background() != light)


def test_tables_are_searched_sorted_and_downloaded_by_keyboard(tab, server):
    def jobs():
        return tab.texts("#jobs tbody td:first-child")

    tab.sign_in("maintainer", ENGINE)
    assert len(jobs()) == 15
    tab.all("#jobs .more")[0].send_keys(Keys.ENTER)
    assert len(jobs()) == 18
    tab.press("/", "3.12 TEST", Keys.TAB)
    assert len(jobs()) == 3
    download = tab.chromium.switch_to.active_element.get_dom_attribute("href")
    tab.press(Keys.TAB, Keys.ENTER, Keys.ENTER)
    assert jobs() == ["test (mac, 3.12)", "test (linux, 3.12)", "test (<i>win</i>, 3.12)"]

    tab.all(".heat summary")[0].send_keys(Keys.TAB)
    tab.press(Keys.ARROW_DOWN, Keys.ARROW_RIGHT)
    assert tab.chromium.switch_to.active_element.get_attribute("title") == "test (linux, 3.11)"

    status, text, headers = Visitor(server, "maintainer").get(download)
    rows = list(csv.DictReader(io.StringIO(text)))
    assert (status, headers.get_content_type(), len(rows), rows[0]["Job"]) == (200, "text/csv", 18, "build")
    assert f"'{FORMULA}" in [row["Job"] for row in rows]


def test_a_private_repository_is_hidden_from_outsiders_totals_included(tab, server):
    maintainer = Visitor(server, "maintainer")
    job = re.search(r'href="/repos/acme/secret(/jobs/\d+)', maintainer.get("/repos/acme/secret")[1])[1]
    assert "payroll" in maintainer.get(f"/repos/acme/secret{job}")[1]

    tab.sign_in("contributor")
    assert "secret" not in tab.chromium.page_source
    assert tab.texts(".figures strong")[0] == tab.texts("#repositories td")[1]

    outsider = Visitor(server, "outsider")
    assert "No access" in outsider.get("/orgs/acme")[1]
    assert outsider.get(ENGINE)[0] == 200
    assert outsider.get(ENGINE + job)[0] == 404
    for page in "", "?csv=jobs", job, "/advice", "/shifts", "/flaky", "/pulls", "/pulls/1":
        hidden, absent = (outsider.get(f"/repos/acme/{name}{page}")[:2] for name in ("secret", "absent"))
        assert hidden == absent and hidden[0] == 404
        assert Visitor(server).get(f"/repos/acme/secret{page}")[0] == 401


def test_each_lack_of_data_is_explained(server):
    visitor = Visitor(server, "maintainer")
    for path, status, words in [
        ("/repos/acme/idle/", 200, "No runs yet"),
        ("/repos/acme/idle/advice", 200, "No runs yet"),
        ("/repos/acme/idle/shifts", 200, "No runs yet"),
        ("/repos/acme/idle/flaky", 200, "No runs yet"),
        ("/repos/acme/secret/shifts", 200, "None found"),
        ("/repos/acme/secret/flaky", 200, "None found"),
        ("/repos/acme?branch=gone", 200, "No runs in this selection"),
        ("/repos/acme/idle/pulls", 200, "No runs yet"),
        ("/repos/acme/secret", 200, "Too little data"),
        ("/repos/acme/secret/advice", 200, "too little data"),
        ("/?branch=gone", 200, "No runs in this selection"),
        (f"{ENGINE}?branch=gone", 200, "Show all runs"),
        (f"{ENGINE}/pulls/99", 404, "no record of this pull request"),
        (f"{ENGINE}/jobs/{'9' * 19}", 404, "no such job"),
        (f"{ENGINE}/nothing", 404, "no page at this address"),
        (f"{ENGINE}?csv=nothing", 404, "no such table"),
        (f"{ENGINE}?days=0", 400, "“days” must be a whole number"),
        (f"{ENGINE}?heat=x", 400, "“heat” must be one of"),
        (f"{ENGINE}?branch=%00", 400, "“branch” must be"),
    ]:
        answer, text, headers = visitor.get(path)
        assert (answer, words in text) == (status, True), path
        assert "script-src 'self';" in headers["Content-Security-Policy"]

    newcomer = Visitor(server, "maintainer")
    server.github.fail("GET /(user|repos)/", 503, times=99)
    try:
        for path in "/", ENGINE:
            status, text, _ = newcomer.get(path)
            assert (status, "GitHub is not answering" in text, "build" in text) == (503, True, False)
    finally:
        server.github.faults.clear()
    assert newcomer.get(ENGINE)[0] == 200


def test_without_its_settings_the_front_page_names_them(bot):
    assert "CI_COMPARE_CLIENT_SECRET" in bot.get("/")


def test_the_page_of_a_backtest_draws_the_same_charts_and_loads_nothing(tab, server, tmp_path):
    env = environment(GITHUB_API_URL=server.github.url) | dict(GH_TOKEN="a-token", XDG_CACHE_HOME=str(tmp_path))
    server.github.tokens["a-token"] = server.engine.installation
    page = tmp_path / "backtest.html"
    subprocess.run([PROGRAM, "backtest", "acme/engine", "--html", page], env=env, check=True, capture_output=True)

    tab.chromium.get(page.as_uri())
    tab.assert_sound()
    assert len(tab.all(".plot")) == 5
    assert tab.all(".annotation")
    assert tab.chromium.execute_script("return performance.getEntriesByType('resource')") == []
