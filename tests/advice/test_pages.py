"""The wait and the advice through the real server: in the API, in the comment, and in Chromium."""

import pytest
from selenium.webdriver import Keys

from tests.dashboard.conftest import chromium, tab  # noqa: F401
from tests.dashboard.conftest import server as empty_server  # noqa: F401
from tests.harness import report
from tests.standin.world import Job

MARKUP = "<img src=x onerror=alert()>`[x](https://evil.example)"
ENGINE = "/repos/acme/engine"


def pipeline(build=480, docs=200):
    shards = [Job(f"test ({n}, 3)", seconds, needs=("build",)) for n, seconds in enumerate((200, 800, 200), 1)]
    last = Job(f"deploy {MARKUP}", 300, queued=305, labels=(MARKUP,), needs=tuple(one.name for one in shards))
    return [Job("docs", docs), Job("build", build), *shards, last]


@pytest.fixture(scope="module")
def server(empty_server):  # noqa: F811
    bot, installation = empty_server, empty_server.github.install()
    bot.engine, secret = installation.repo(), installation.repo("secret", private=True)
    bot.engine.permissions["contributor"] = "read"
    runs = [bot.engine.run(pipeline(), hours_ago=60 + n) for n in range(10)]
    for n in range(6):
        pull = bot.engine.pull()
        runs += [
            pull.run(pipeline(), hours_ago=10 + n),
            secret.pull().run([Job("pay", 60, queued=9000)], hours_ago=9 + n),
        ]
    bot.handle(*runs)
    return bot


def test_the_api_ranks_over_the_repositories_that_a_person_may_see(server):
    def listed(login):
        _, reply = server.api("/advice", server.github.sign_in(login))
        assert all(
            one["saves_wait_seconds"] == sum(e["wait_seconds"] for e in one["evidence"]) for one in reply["advice"]
        )
        return [(one["repository"], one["kind"], one["saves_wait_seconds"]) for one in reply["advice"]]

    own = [("acme/engine", "shards", 6 * 400), ("acme/engine", "queue", 6 * 300)]
    assert listed("contributor") == own
    assert listed("maintainer") == [("acme/secret", "queue", 6 * 8995), *own]
    waits = server.query(server.engine, "waits")
    assert waits["mean_seconds"] == sum(one["running_seconds"] + one["queued_seconds"] for one in waits["path"]) > 1880


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_from_the_timeline_to_an_entrys_evidence_by_keyboard_and_on_a_phone(tab, scheme):  # noqa: F811
    def check(*expected):
        tab.assert_sound()
        assert [words for words in expected if words not in tab.text] == []
        assert tab.chromium.execute_script("return document.documentElement.scrollWidth") <= 360

    tab.prefer(scheme)
    tab.resize(360)
    tab.sign_in("contributor")
    tab.open(ENGINE)
    check("What a push waits for: 31m", "test (2, 3)", "Jobs on the critical path")
    tab.open(f"{ENGINE}/pulls/1")
    check("What this commit waited for: 31m", "test (2, 3)")
    tab.open("/advice")
    check("acme/engine", "Uneven shards", "40m", MARKUP.lower())
    assert "secret" not in tab.text
    for _ in range(40):
        tab.press(Keys.TAB)
        if "/advice/shards" in (tab.chromium.switch_to.active_element.get_attribute("href") or ""):
            break
    tab.press(Keys.ENTER)
    tab.wait_for(lambda: "/advice/shards" in tab.address and tab.all("#evidence"))
    check("Waiting saved", "40m", "Waited")
    assert len(tab.all("#evidence tbody tr")) == 6
    colour = tab.chromium.execute_script("return getComputedStyle(document.body).backgroundColor")
    assert (int(colour[4:].split(",")[0]) < 128) == (scheme == "dark")


def test_a_comment_says_whether_a_slowdown_lengthens_the_wait(server):
    repo = server.github.install("other").repo()
    for n in range(10):
        repo.run(pipeline(), hours_ago=60 + n)
    on_path, beside = repo.pull(), repo.pull()
    server.handle(on_path.run(pipeline(build=1080)), beside.run(pipeline(docs=800)))
    assert "lengthens the wait for `CI` by 10m." in report(on_path).text
    assert "only costs runner time" in report(beside).text
