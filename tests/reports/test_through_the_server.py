"""From an artifact to the comment and the API."""

import contextlib
import random
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from bot.store import retention
from bot.store.database import Database
from bot.store.schema import Scope
from bot.test_reports import store
from bot.test_reports.totals import sum_day
from tests.harness import on_sqlite_only, report, sql, written
from tests.reports.files import USUAL, case, failure, junit, rerun, suite, together, upload
from tests.standin.world import Artifact

FIRST, SECOND = dict(list(USUAL.items())[:5]), dict(list(USUAL.items())[5:])
TABLES = ("test_reports", "test_names", "test_daily")


def pushes(repo, count=8, make=suite, ending_hours_ago=24):
    return [repo.run(**make(), hours_ago=ending_hours_ago + 3 * age) for age in reversed(range(count))]


def workflow(bot, pull):
    [only] = bot.query(pull.repo, f"pulls/{pull.number}")["workflows"]
    return only


def kinds(bot, pull):
    return {job: failure["kind"] for failure in workflow(bot, pull)["failures"] for job in failure["jobs"]}


def opened(bot, repo, **suites):
    """A pull request for each, by name. They all begin at the same time, so that none is evidence for another."""
    pulls = {name: repo.pull() for name in suites}
    bot.handle(*(pulls[name].run(**one) for name, one in suites.items()))
    return pulls


def unfolded(pull):
    return report(pull).text.split("<details")[0]


def downloads(github):
    return sum(seen.line.endswith("/zip") for seen in github.seen)


@on_sqlite_only
def test_slower_and_new_long_tests_are_named(bot, repo):
    bot.handle(*pushes(repo))
    renamed = {name.replace("import", "load"): seconds for name, seconds in USUAL.items()}
    pulls = opened(
        bot,
        repo,
        slower=suite(test_bill_sums=200),
        added=suite(test_forecast=200),
        slow_runner=suite(factor=2),
        renamed=suite(tests=renamed),
    )
    slow = {name: [test["name"] for test in workflow(bot, pull)["slow_tests"]] for name, pull in pulls.items()}
    assert slow == dict(slower=["shop.test_bill_sums"], added=["shop.test_forecast"], slow_runner=[], renamed=[])
    assert "1 slower test" in unfolded(pulls["slower"])
    assert "`shop.test_forecast` | new" in unfolded(pulls["added"])
    assert not written(pulls["renamed"])

    assert report(pulls["slower"]).marker["slow_tests"] == 1
    bot.ask(pulls["slower"], "/ci-compare accept")
    assert report(pulls["slower"]).marker["slow_tests"] == 0


@on_sqlite_only
def test_the_luck_of_a_large_suite_is_not_taken_for_a_slow_runner(bot, repo):
    dice = random.Random(1)

    def large(seconds=100):
        return suite(
            tests={f"test_{n}": round(dice.lognormvariate(-2, 0.4), 3) for n in range(5000)} | {"long": seconds}
        )

    bot.handle(*pushes(repo, count=5, make=large))
    [pull] = opened(bot, repo, doubled=large(200)).values()
    assert [test["name"] for test in workflow(bot, pull)["slow_tests"]] == ["shop.long"]


@on_sqlite_only
def test_a_test_is_held_against_its_own_job_of_a_matrix(bot, repo):
    def matrix(**release):
        return together(suite(job="debug", test_bill_sums=200), suite(job="release", **release))

    bot.handle(*pushes(repo, make=matrix))
    pulls = opened(bot, repo, same=matrix(), slower=matrix(test_bill_sums=190))
    assert workflow(bot, pulls["same"])["slow_tests"] == []
    assert [(test["job"], test["usual"]) for test in workflow(bot, pulls["slower"])["slow_tests"]] == [("release", 6)]


@on_sqlite_only
def test_failures_go_by_each_tests_history_in_whichever_shard(bot, repo):
    def shards(one, two, failing, **more):
        return together(
            suite([name for name in failing if name in one], job="unit (1)", tests=one, **more),
            suite([name for name in failing if name in two], job="unit (2)", tests=two, **more),
        )

    repo.config = "comment: failures"
    bot.handle(*pushes(repo, 3, lambda: shards(FIRST, SECOND, ["test_bill_sums"])))
    pulls = opened(
        bot,
        repo,
        moved=shards(SECOND, FIRST, ["test_bill_sums"]),
        one_more=shards(FIRST, SECOND, ["test_bill_sums", "test_order_adds"]),
        otherwise=suite({"test_bill_sums": "KeyError: 'tax'"}, job="unit (1)", tests=FIRST),
        compiler=shards(FIRST, SECOND, ["test_bill_sums"], output="src/tax.c:4:2: error: unknown type name 'rate'"),
        unreported=shards(FIRST, SECOND, ["test_bill_sums"], output="FAILED docs/test_a.py::test_links - assert 0"),
    )
    assert kinds(bot, pulls.pop("moved")) == {"unit (2)": "inherited"}
    assert {name: kinds(bot, pull) for name, pull in pulls.items()} == {name: {"unit (1)": "new"} for name in pulls}
    assert "shop.test_order_adds: assert 10.01 == 10.0\n(inherited) shop.test_bill_sums" in unfolded(pulls["one_more"])
    assert "unknown type name" in unfolded(pulls["compiler"])


@on_sqlite_only
def test_a_known_test_excuses_no_job_that_may_have_failed_for_more(bot, repo):
    def matrix(linux=()):
        return together(suite(linux, job="linux"), suite(["test_bill_sums"], job="windows"))

    bot.handle(*pushes(repo, 3, matrix))
    torn = suite(["test_bill_sums"], job="windows")
    torn["artifacts"] = [upload("junit-windows", junit(case("test_bill_sums", 1, failure()), case("test_b"))[:-40])]
    pulls = opened(bot, repo, spread=matrix(["test_bill_sums"]), torn=torn)
    assert kinds(bot, pulls["spread"]) == {"linux": "new", "windows": "inherited"}
    assert kinds(bot, pulls["torn"]) == {"windows": "new"}


def test_a_test_that_a_rerun_cured_is_flaky_until_it_keeps_failing(bot, repo):
    bot.handle(*pushes(repo, 2, ending_hours_ago=48))
    cured = repo.pull()
    bot.handle(rerun(cured.run(**suite(["test_order_adds"]), hours_ago=30), suite()))  # attempt 1 was never heard of
    assert workflow(bot, cured)["tests"] == dict(passed=9, failed=0, skipped=0, flaky=1)

    pull = repo.pull()
    run = pull.run(**suite(["test_order_adds"]))
    bot.handle(run)
    assert kinds(bot, pull) == {"unit": "flaky"}
    for _ in range(2):
        bot.handle(rerun(run, suite(["test_order_adds"])))
    assert kinds(bot, pull) == {"unit": "new"}

    first = bot.query(repo, "tests?order=flakiest")["tests"][0]
    assert first == dict(workflow="CI", name="shop.test_order_adds", runs=4, failures=2, flaky_runs=1, usual_seconds=6)
    assert [test["name"] for test in bot.query(repo, "tests?search=IMPORT")["tests"]] == ["shop.test_import"]


@on_sqlite_only
def test_the_baselines_reports_are_fetched_only_for_a_suspect(bot, repo):
    short = dict.fromkeys(USUAL, 1)
    pushes(repo, 10, lambda: suite(["test_bill_sums"], tests=short))  # before the App was installed
    opened(bot, repo, green=suite(tests=short))
    assert downloads(bot.github) == 1
    pulls = opened(bot, repo, red=suite(["test_bill_sums"], tests=short))
    assert kinds(bot, pulls["red"]) == {"unit": "inherited"}
    assert downloads(bot.github) < 6


@on_sqlite_only
@pytest.mark.parametrize(
    "config", ["logs: false", "test_reports: []", "test_reports: other", "ignore: {workflows: CI}"]
)
def test_nothing_is_downloaded_that_the_settings_leave_out(bot, repo, config):
    repo.config = config
    opened(bot, repo, any=suite())
    assert (downloads(bot.github), bot.query(repo, "tests")["tests"]) == (0, [])


@on_sqlite_only
def test_the_result_says_what_was_not_read_and_names_stay_text(bot, repo):
    repo.config = "comment: always"
    name = "test_greets[@octocat ``` <img src=x>]"
    one = suite([name], **{name: 1})
    one["artifacts"] += [
        Artifact("junit-huge", 2**33, content=b"PK"),
        Artifact("junit-understated", 10, content=bytes(101 * 2**20)),
        Artifact("junit-gone"),
        upload("junit-torn", "<testsuite><test"),
    ]
    [pull] = opened(bot, repo, bad=one).values()
    found = workflow(bot, pull)
    assert found["tests"] == dict(passed=10, failed=1, skipped=0, flaky=0)
    assert {it["artifact"]: it["reason"] for it in found["unread_reports"]} == {
        "junit-huge": "too-large",
        "junit-understated": "too-large",
        "junit-gone": "gone",
        "junit-torn": "damaged",
    }
    assert "Test reports not read in full" in unfolded(pull)
    assert "test_greets" in unfolded(pull)
    assert "@octocat" not in report(pull).text
    assert bot.github.storage.credentials_seen == 0


@on_sqlite_only
def test_a_download_that_failed_is_tried_again(bot, repo):
    bot.github.storage.refusals = [503]
    [pull] = opened(bot, repo, any=suite()).values()
    assert (workflow(bot, pull)["tests"]["passed"], workflow(bot, pull)["unread_reports"]) == (len(USUAL), [])


def test_totals_hold_across_lists_of_names_and_all_goes_with_the_runs(bot, repo):
    def totals():
        return {test["name"]: (test["runs"], test["usual_seconds"]) for test in bot.query(repo, "tests")["tests"]}

    bot.handle(*pushes(repo, 2, lambda: suite(tests=dict(gone=3, kept=5)), ending_hours_ago=72))
    for table in TABLES:  # as if that had been months ago
        sql(bot.database, f"update {table} set generation = 1 where repository = :id", id=repo.id)
    bot.handle(*pushes(repo, 1, lambda: together(*(suite(job=job, tests=dict(added=1, kept=5)) for job in "ab"))))
    assert totals() == (expected := {"shop.kept": (3, 5), "shop.gone": (2, 3), "shop.added": (1, 1)})

    scope = Scope(repo.installation.id, repo.id)
    with contextlib.closing(Database(bot.database)) as database:
        with database.transaction() as connection:
            days = [day for its, day in store.days_to_sum(connection, datetime.now(UTC).date()) if its == scope]
            for day in days:
                store.save_totals(connection, scope, day, sum_day(connection, scope, day).encode())
            assert scope not in dict(store.days_to_sum(connection, datetime.now(UTC).date()))
        assert bot.rows("test_daily", repo) == len(days) >= 2
        assert totals() == expected
        with database.transaction() as connection:
            retention.delete_runs(connection, scope, [run.id for run in repo.runs[:2]])
            retention.prune_records(connection)
    assert [bot.rows(table, repo) for table in TABLES] == [2, 1, 1]
    assert totals() == {"shop.kept": (1, 5), "shop.added": (1, 1)}


@on_sqlite_only
def test_a_known_test_excuses_no_other_line_that_mentions_tests(bot, repo):
    own = "FAILED unit/test_shop.py::test_bill_sums - assert 10.01 == 10.0"
    further = dict(
        image="Error: failed to pull image ghcr.io/acme/db:latest",
        data="error: could not open tests/data/rates.csv",
        namesake="FAILED integration/test_api.py::test_bill_sums - KeyError: 'tax'",
    )
    bot.handle(*pushes(repo, 3, lambda: suite(["test_bill_sums"], output=own)))
    pulls = opened(
        bot, repo, **{name: suite(["test_bill_sums"], output=f"{own}\n{it}") for name, it in further.items()}
    )
    assert {name: kinds(bot, pull) for name, pull in pulls.items()} == {name: {"unit": "new"} for name in pulls}


@on_sqlite_only
def test_two_tests_of_one_name_in_a_red_job_are_no_flake(bot, repo):
    twins = upload("junit", junit(case("[1] 5", inside=failure()), case("[1] 5")))
    [pull] = opened(bot, repo, twins=suite(["test_import"]) | dict(artifacts=[twins])).values()
    assert workflow(bot, pull)["tests"] == dict(passed=0, failed=1, skipped=0, flaky=0)


@on_sqlite_only
def test_what_github_masked_in_the_log_is_not_taken_from_the_report(bot, repo):
    message, repo.config = "LoginError: rejected ('deploy', '{}')", "comment: failures"
    output = f"FAILED t.py::test_import - {message.format('***')}"
    [pull] = opened(
        bot, repo, leaky=suite({"test_import": message.format("Winter-Harbor-42!")}, output=output)
    ).values()
    assert "test_import" in report(pull).text and "Harbor" not in report(pull).text + str(workflow(bot, pull))


@on_sqlite_only
def test_neither_old_recoveries_nor_another_systems_failure_excuse_a_test(bot, repo):
    def on(label, failing=()):
        one = suite(failing, job=f"unit ({label})")
        return one | dict(jobs=[replace(one["jobs"][0], labels=(label,))])

    failing = [["test_import", *["test_bill_sums"] * (n in (1, 3))] for n in range(6)]
    bot.handle(*(repo.run(**on("windows", names), hours_ago=24 * (80 - n)) for n, names in enumerate(failing)))
    pulls = opened(bot, repo, stale=on("windows", ["test_bill_sums"]), foreign=on("linux", ["test_import"]))
    assert [list(kinds(bot, pull).values()) for pull in pulls.values()] == [["new"], ["new"]]
