"""Reports and replies that must wait for their turn to be written."""

from datetime import UTC, datetime, timedelta

import pytest

from bot.store.limits import CREATION_CREDIT
from tests.builders import github_history, github_jobs
from tests.harness import replies, report, sql, wait_for, written


@pytest.fixture(autouse=True)
def history(bot, repo):
    github_history(repo, github_jobs(), 8)
    bot.handle(repo.pull().run(github_jobs()))


def spend_creations(bot, repo, seconds):
    """As after a burst, so that the next creation has to wait this long."""
    repaid = datetime.now(UTC) + CREATION_CREDIT + timedelta(seconds=seconds)
    statement = (
        "insert into limits (installation, creations_repaid) values (:id, :repaid)"
        " on conflict (installation) do update set creations_repaid = :repaid"
    )
    sql(bot.database, statement, id=repo.installation.id, repaid=f"{repaid:%F %T.%f}")


def wait_until_queued(bot, repo, count):
    waiting = "select kind, error is not null from tasks where repository = :id and kind != 'recheck'"

    def only_reports_wait():
        found = sql(bot.database, waiting, id=repo.id)
        return len(found) >= count and set(map(tuple, found)) == {("publish", True)}

    wait_for(only_reports_wait, "the reports to be queued")


def end_the_wait(bot, repo):
    spend_creations(bot, repo, -3600)
    due_now = "update tasks set execution = '', due = created where repository = :id and kind = 'publish'"
    sql(bot.database, due_now, id=repo.id)
    bot.settle()


def test_a_waiting_report_costs_no_requests_and_is_never_posted_stale(bot, repo):
    kept, replaced, mended, muted, closed, locked = pulls = [repo.pull() for _ in range(6)]
    for pull in pulls:
        pull.author = "contributor"  # or their slowdown would be everybody's
    spend_creations(bot, repo, 600)
    bot.github.seen.clear()
    bot.send(*(pull.run(github_jobs(build=2)) for pull in pulls))
    wait_until_queued(bot, repo, len(pulls))
    assert len([seen for seen in bot.github.seen if "comments" in seen.line]) <= len(pulls)
    dues = sql(bot.database, "select due from tasks where repository = :id", id=repo.id)
    assert len({str(due)[:19] for [due] in dues}) > 1, "they would all wake at the same turn"

    replaced.push()
    mended.push()
    closed.state, locked.locked = "closed", True
    newer = replaced.run(github_jobs(docs=3, test=2), hours_ago=2), mended.run(github_jobs(), hours_ago=2)
    bot.send(*newer, bot.github.pull_changed(closed, "closed"))
    wait_until_queued(bot, repo, len(pulls))
    spend_creations(bot, repo, -3600)
    mute = muted.comment("maintainer", "/ci-compare mute")
    bot.send(mute)
    wait_for(lambda: replies(mute), "the reply")
    wait_until_queued(bot, repo, len(pulls))

    bot.github.seen.clear()
    end_the_wait(bot, repo)
    assert (report(kept).slow, report(replaced).slow, report(replaced).comment.edits) == (1, 2, 0)
    assert [len(written(pull)) for pull in (mended, muted, closed, locked)] == [0, 1, 0, 0]
    assert [seen.line.split()[0] for seen in bot.github.seen if f"/{kept.number}/" in seen.line] == ["GET", "POST"]
    silence = "select silent_because from pulls where repository = :id and number = :pull"
    assert sql(bot.database, silence, id=repo.id, pull=locked.number) == [("refused",)]
    sql(bot.database, "delete from tasks where repository = :id", id=repo.id)


def test_a_report_is_edited_without_reading_the_conversation_and_returns_if_deleted(bot, repo):
    pull = repo.pull()

    def push(hours_ago, **factors):
        pull.push()
        bot.github.seen.clear()
        bot.handle(pull.run(github_jobs(**factors), hours_ago=hours_ago))
        return [seen.line.split()[0] for seen in bot.github.seen if "comments" in seen.line]

    assert push(4, build=2) == ["GET", "POST"]
    assert push(3, build=3) == ["PATCH"]
    sql(bot.database, "update pulls set comment = null where repository = :id", id=repo.id)  # as 0.1.0 left it
    assert push(2.5, build=4) == ["GET", "PATCH"]
    bot.github.fail("PATCH", 404, message="Not Found")
    assert "POST" not in push(2, test=2) and "`test`" in report(pull).text.split("<details")[0]
    pull.comments.clear()
    push(1, build=2, test=2)
    assert report(pull).slow == 2


def test_a_maintainer_is_answered_ahead_of_a_flood_of_other_commands(bot, repo):
    noisy = [repo.pull() for _ in range(8)]
    bot.send(*(pull.comment(pull.author, "/ci-compare help") for pull in noisy for _ in range(5)))
    command = noisy[0].comment("maintainer", "/ci-compare mute")
    bot.send(command)
    wait_for(lambda: replies(command), "the reply")
    answered_before = [
        one for pull in noisy for one in written(pull) if one.comment.id < replies(command)[0].comment.id
    ]
    assert len(answered_before) < len(noisy)
    sql(bot.database, "delete from tasks where repository = :id", id=repo.id)
