"""Servers die, databases fail, and no acknowledged webhook is lost."""

import json
import resource

import psutil
import pytest

from tests import postgres
from tests.builders import github_history, github_jobs
from tests.harness import report, sql, wait_for, written

CREATE = r"POST .*/issues/\d+/comments"


def only_on(backend):
    return pytest.mark.parametrize("backend", [backend])


@pytest.fixture
def repo(github):
    repo = github.install().repo()
    github_history(repo, github_jobs(), 8)
    return repo


def test_killed_while_working_and_down_for_a_webhook(github, new_bot, repo):
    bot = new_bot().start()
    posting, collecting, missed = repo.pull(), repo.pull(), repo.pull()
    github.fail(CREATE, delay=60)
    bot.send(posting.run(github_jobs(build=2)))
    wait_for(lambda: written(posting), "the comment")
    stall = github.fail("/artifacts", delay=60)
    [acknowledged] = bot.send(collecting.run(github_jobs(test=2)))
    wait_for(lambda: stall.hits, "the work to start")
    bot.kill()
    [lost] = bot.send(missed.run(github_jobs(docs=3)))
    assert acknowledged.accepted and not lost.accepted

    bot.start()
    wait_for(lambda: written(missed), "the redelivery")
    bot.settle()
    assert [report(pull).slow for pull in (posting, collecting, missed)] == [1, 1, 1]
    assert [delivery.guid for delivery in github.deliveries if delivery.redelivery] == [lost.guid]


@only_on("postgresql")
def test_replicas_start_together_and_sigterm_hands_work_back(github, new_bot, repo):
    with_reserve, staying = new_bot().launch(), new_bot().launch()
    with_reserve.ready()
    psutil.Process(staying.ready().process.pid).suspend()  # so that the work goes to the other
    pull = repo.pull()
    stall = github.fail("/artifacts", delay=60)
    with_reserve.send(pull.run(github_jobs(build=2)))
    wait_for(lambda: stall.hits, "the work to start")
    psutil.Process(staying.process.pid).resume()
    with_reserve.process.terminate()
    assert with_reserve.process.wait(60) == 0
    staying.settle()
    assert report(pull).slow == 1


@only_on("sqlite")
def test_sigterm_finishes_short_work(github, new_bot, repo):
    bot = new_bot().start()
    stall = github.fail("/artifacts", delay=1)
    bot.send(repo.run(github_jobs()))
    wait_for(lambda: stall.hits, "the work to start")
    bot.process.terminate()
    assert bot.process.wait(60) == 0
    assert bot.rows("runs", repo) == 1
    assert '"error"' not in bot.log.read_text()


def break_database(bot, backend, broken):
    if backend == "sqlite":  # no file may grow, as on a full disk
        limit = 1 if broken else resource.RLIM_INFINITY
        psutil.Process(bot.process.pid).rlimit(psutil.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
    else:
        server, _, name = bot.database.rpartition("/")
        postgres.administer(server, f"alter database {name} allow_connections {not broken}")
        if broken:
            postgres.administer(
                server, f"select pg_terminate_backend(pid) from pg_stat_activity where datname = '{name}'"
            )


@pytest.mark.skipif(not psutil.LINUX, reason="limits another process")
def test_a_failing_database_means_503_and_then_recovery(github, new_bot, backend, repo):
    bot = new_bot().start()
    interrupted, refused = repo.pull(), repo.pull()
    stall = github.fail("/artifacts", delay=1)
    bot.send(interrupted.run(github_jobs(build=2)))
    wait_for(lambda: stall.hits, "the work to start")

    break_database(bot, backend, broken=True)
    run = refused.run(github_jobs(test=2))
    assert [delivery.status for delivery in bot.send(run)] == [503]
    wait_for(lambda: not bot.get("/readyz"), "/readyz to fail")
    wait_for(lambda: bot.metric("github_requests_total") >= 5, "the work to reach the database")
    assert bot.get("/healthz") and bot.metric("tasks_pending") != 0

    break_database(bot, backend, broken=False)
    wait_for(lambda: bot.get("/readyz"), "/readyz")
    bot.handle(run)
    assert report(interrupted).slow == report(refused).slow == 1


def test_a_bug_in_sql_shows_its_traceback_and_what_it_stopped_resumes(github, new_bot, repo):
    def rename(table, to):
        sql(bot.database, f"alter table {table} rename to {to}")

    def logged(event):
        return [json.loads(line) for line in bot.log.read_text().splitlines() if f'"event": "{event}"' in line]

    bot = new_bot().start()
    wait_for(lambda: logged("cleaned up"), "the first clean-up")
    bot.kill()
    sql(bot.database, "delete from marks")
    rename("deliveries", "hidden")  # webhooks and the clean-up need it, and the heartbeat does not
    bot.start()
    pull = repo.pull()
    run = pull.run(github_jobs(build=2))
    assert [delivery.status for delivery in bot.send(run)] == [503]
    assert not bot.get("/readyz")
    wait_for(lambda: [line for line in logged("chore failed") if line["chore"] == "clean_up"], "the clean-up to fail")

    rename("acceptances", "hidden_too")
    rename("hidden", "deliveries")
    wait_for(lambda: bot.get("/readyz"), "/readyz to recover without a webhook")
    bot.send(run)
    [failure, *_] = wait_for(lambda: logged("task failed"), "the task to fail")
    assert "Traceback" in failure["exception"] and "Traceback" in logged("webhook not stored")[0]["exception"]
    rename("hidden_too", "acceptances")
    bot.settle()
    assert report(pull).slow == 1
    sql(bot.database, "update marks set at = '2000-01-01 00:00:00'")  # the failed one's lease has run out
    wait_for(lambda: len(logged("cleaned up")) == 2, "the clean-up's next try")


@only_on("sqlite")
def test_refusals_to_start_name_their_cause(github, new_bot, database):
    first = new_bot(ALLOWED_ACCOUNTS="Acme, friends").start()
    assert "already serving" in new_bot().run("serve").stderr
    taken = new_bot(PORT=first.settings["PORT"], DATABASE_URL="sqlite:///other.db").run("serve")
    assert taken.returncode == 2 and "CI_COMPARE_PORT" in taken.stderr and "Traceback" not in taken.stderr

    runs = [github.install(account).repo().run(github_jobs()) for account in ("acme", "stranger")]
    assert [delivery.status for delivery in first.send(*runs)] == [202, 200]

    first.kill()
    sql(database, "update ci_compare_version set version_num = '9999'")
    assert "newer than this release" in first.run("serve").stderr
    unsigned = new_bot(WEBHOOK_SECRET="").run("serve")
    assert (unsigned.returncode, unsigned.stderr) == (2, "ci-compare: CI_COMPARE_WEBHOOK_SECRET is not set\n")
