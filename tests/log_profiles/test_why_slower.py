"""The server reads a few logs of slower jobs, says what they show, and excuses what a cold cache explains."""

import re
from dataclasses import replace

import pytest

from tests.builders import github_history
from tests.dashboard.visitor import Visitor, enable_sign_in
from tests.harness import on_sqlite_only, report, written
from tests.log_profiles.logs import CRATES, build, cold_build, miss, suites

NAMES = [f"test ({system}-{arch})" for system in ("linux", "mac", "win") for arch in ("arm", "x86", "ppc", "mips")]


def push(bot, repo, *jobs, usual=None):
    github_history(repo, usual or [build(job.name) for job in jobs], ending_hours_ago=12)
    pull = repo.pull()
    bot.handle(pull.run(list(jobs)))
    return pull


def unfolded(pull):
    return report(pull).text.split("<details")[0]


def reasons(bot, pull):
    [workflow] = bot.query(pull.repo, f"pulls/{pull.number}")["workflows"]
    return {job["name"]: job["reason"] for job in workflow["jobs"]}


def count_logs(bot):
    return sum(seen.line.endswith("/logs") for seen in bot.github.seen)


def test_a_slow_matrix_is_explained_from_two_logs_which_are_read_once(bot, repo):
    pull = push(bot, repo, *(build(name, tests=suites(ledger=400)) for name in NAMES))
    assert report(pull).slow == len(NAMES)
    assert "shop/ledger" in unfolded(pull) and "40s → 6m 40s" in unfolded(pull)
    assert "warehouse" not in unfolded(pull)
    [workflow] = bot.query(repo, f"pulls/{pull.number}")["workflows"]
    [explained] = [job["explanation"] for job in workflow["jobs"] if job["explanation"]]
    assert explained["stretches"][0]["step"] == "Test"

    command = bot.ask(pull, "/ci-compare")
    assert "shop/ledger" in pull.comments[-1].body and pull.comments[-1] is not command
    assert count_logs(bot) == bot.rows("log_profiles", repo) == 2


@on_sqlite_only
def test_a_run_without_a_suspect_costs_no_log(bot, repo):
    push(bot, repo, build())
    assert not count_logs(bot)


@on_sqlite_only
def test_a_cold_matrix_opens_no_comment_and_costs_four_logs(bot, repo):
    pull = push(bot, repo, *map(cold_build, NAMES))
    assert not written(pull)
    assert (set(reasons(bot, pull).values()), count_logs(bot)) == ({"cache-miss"}, 4)


@on_sqlite_only
def test_a_cold_cache_excuses_only_what_it_explains_also_in_unread_jobs(bot, repo):
    slower = NAMES[5]
    jobs = [cold_build(name, tests=suites(ledger=600) if name == slower else None) for name in NAMES]
    pull = push(bot, repo, *jobs)
    assert [name for name, reason in reasons(bot, pull).items() if reason != "cache-miss"] == [slower]
    assert "shop/ledger" in unfolded(pull) and "which cost 10m" in report(pull).text


@on_sqlite_only
def test_a_cold_cache_hides_no_small_slowdown_of_a_whole_matrix(bot, repo):
    pull = push(bot, repo, *(cold_build(name, tests=suites(ledger=200)) for name in NAMES))
    assert report(pull).slow == len(NAMES)


@on_sqlite_only
def test_a_cache_that_always_misses_excuses_nothing(bot, repo):
    assert report(push(bot, repo, cold_build(), usual=[build(cache=miss())])).slow == 1


@on_sqlite_only
@pytest.mark.parametrize(
    ("keys", "first_finding"),
    [(["91bc", "91bc"], 2), (["91bc", "a2cd", "b3de"], 3), (["7f3a"] * 3, None)],
    ids=["never saved", "changes with each push", "evicted for everybody"],
)
def test_a_cache_that_misses_on_every_push(bot, repo, keys, first_finding):
    github_history(repo, [build()], ending_hours_ago=12)
    pull = repo.pull()
    for number, key in enumerate(keys, 1):
        pull.push()
        bot.handle(pull.run([cold_build(key=f"cargo-linux-{key}")], hours_ago=10 - 2 * number))
        assert bool(written(pull)) == (number == first_finding)
    if first_finding:
        assert f"`cargo-linux-{keys[-1]}` was not found (usually `cargo-linux-7f3a`)" in unfolded(pull)


@on_sqlite_only
@pytest.mark.parametrize("obstacle", ["off", "usual expired", "own unavailable"])
def test_without_logs_the_finding_stands(bot, repo, obstacle):
    repo.config = "logs: false" if obstacle == "off" else None
    usual = replace(build(), log_status=410 if obstacle == "usual expired" else 200)
    now = build(cache=miss(), compiling=CRATES, log_status=404 if obstacle == "own unavailable" else 200)
    pull = push(bot, repo, now, usual=[usual])
    assert report(pull).slow == 1 and "Where the time went" not in report(pull).text
    assert bool(count_logs(bot)) == (obstacle != "off")


@on_sqlite_only
def test_a_merge_is_told_the_same_and_the_dashboard_draws_it(new_bot, github):
    bot, repo, slow = enable_sign_in(new_bot()), github.install().repo(), [build(tests=suites(ledger=400))]
    bot.start().handle(github_history(repo, [build()], 20, ending_hours_ago=40)[-1])
    pull = repo.pull()
    bot.handle(pull.run(slow, hours_ago=32))
    merged = pull.merge(slow, hours_ago=30)
    bot.handle(github.pull_changed(pull, "closed"), merged, *github_history(repo, slow, 4, ending_hours_ago=1))
    assert report(pull).marker["after_merge"] == 1 and "shop/ledger" in unfolded(pull)
    [shift] = bot.query(repo, "shifts")["shifts"]
    assert "shop/ledger" in shift["explanation"]["stretches"][0]["quotes"][0]["text"]

    visitor, home = Visitor(bot, "maintainer"), f"/repos/{repo.full_name}"
    _, page, _ = visitor.get(f"{home}/pulls/{pull.number}")
    _, job_page, _ = visitor.get(home + re.search(r"/jobs/\d+(?=\?)", page)[0])
    assert all("shop/ledger" in text and "Chart: Where the time went in test" in text for text in (page, job_page))
